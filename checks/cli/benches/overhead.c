/* Cheap OpenCL calls in a tight loop, on the first device of the first platform.
 *
 *     overhead retain|buffer|marker THREADS ITERATIONS
 *
 * An iteration is two calls, and the marker loop adds a clFinish after every 64. The threads share
 * a context, and each has a queue and a buffer of its own. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 64 };

static cl_device_id device;
static cl_context context;
static long iterations;
static void (*iterate)(cl_command_queue, cl_mem, long);

static void check(cl_int code) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "overhead: a call returned %d\n", code);
        exit(1);
    }
}

static cl_mem new_buffer(void) {
    cl_int code;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, &code);
    check(code);
    return buffer;
}

static void retain(cl_command_queue queue, cl_mem own, long round) {
    check(clRetainMemObject(own));
    check(clReleaseMemObject(own));
}

static void buffer(cl_command_queue queue, cl_mem own, long round) {
    check(clReleaseMemObject(new_buffer()));
}

static void marker(cl_command_queue queue, cl_mem own, long round) {
    cl_event event;
    check(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    check(clReleaseEvent(event));
    if (round % 64 == 63) check(clFinish(queue));
}

static void *work(void *unused) {
    cl_int code;
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
    check(code);
    cl_mem own = new_buffer();
    for (long round = 0; round < iterations; round++) iterate(queue, own, round);
    check(clFinish(queue));
    check(clReleaseMemObject(own));
    check(clReleaseCommandQueue(queue));
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    if (!strcmp(argv[1], "retain")) iterate = retain;
    if (!strcmp(argv[1], "buffer")) iterate = buffer;
    if (!strcmp(argv[1], "marker")) iterate = marker;
    int count = atoi(argv[2]);
    iterations = atol(argv[3]);
    if (!iterate || count < 1 || count > MAX_THREADS) return 2;

    cl_int code;
    cl_platform_id platform;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code);

    pthread_t threads[MAX_THREADS];
    for (int i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, work, NULL)) return 1;
    }
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    check(clReleaseContext(context));
    return 0;
}
