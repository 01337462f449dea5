/* Commands that use memory, in a loop, on the first device of the first platform.
 *
 *     traffic launches|callbacks|transfers THREADS TURNS
 *
 * The threads share a context. Each has a queue, a kernel and buffers of its own, and picks a buffer
 * at random for each turn. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 64, BUFFERS = 16 };

struct worker {
    cl_command_queue queue;
    cl_kernel kernel;
    char *source, *destination;
};

static cl_device_id device;
static cl_context context;
static cl_program program;
static long turns;
static size_t size = 256;
static void (*take_turn)(struct worker *, cl_mem, long);
static atomic_long outstanding;

static void check(cl_int code) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "traffic: a call returned %d\n", code);
        exit(1);
    }
}

/* A launch, and a blocking read of its result. */
static void launches(struct worker *own, cl_mem buffer, long turn) {
    size_t one = 1;
    cl_event event;
    check(clSetKernelArg(own->kernel, 0, sizeof buffer, &buffer));
    check(clEnqueueNDRangeKernel(own->queue, own->kernel, 1, NULL, &one, NULL, 0, NULL, &event));
    check(clEnqueueReadBuffer(own->queue, buffer, CL_TRUE, 0, size, own->destination, 1, &event, NULL));
    check(clReleaseEvent(event));
}

static void CL_CALLBACK release(cl_event event, cl_int status, void *unused) {
    check(clReleaseEvent(event));
    outstanding--;
}

/* A write whose callback releases its event, with a clFinish after every 256. */
static void callbacks(struct worker *own, cl_mem buffer, long turn) {
    cl_event event;
    check(clEnqueueWriteBuffer(own->queue, buffer, CL_FALSE, 0, size, own->source, 0, NULL, &event));
    outstanding++;
    check(clSetEventCallback(event, CL_COMPLETE, release, NULL));
    if (turn % 256 == 255) check(clFinish(own->queue));
}

/* A write and a read of 4 MiB, and a clFinish. */
static void transfers(struct worker *own, cl_mem buffer, long turn) {
    check(clEnqueueWriteBuffer(own->queue, buffer, CL_FALSE, 0, size, own->source, 0, NULL, NULL));
    check(clEnqueueReadBuffer(own->queue, buffer, CL_FALSE, 0, size, own->destination, 0, NULL, NULL));
    check(clFinish(own->queue));
}

static void *work(void *unused) {
    cl_int code;
    struct worker own = {.source = calloc(1, size), .destination = calloc(1, size)};
    own.queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
    check(code);
    own.kernel = clCreateKernel(program, "touch", &code);
    check(code);
    cl_mem buffers[BUFFERS];
    for (int i = 0; i < BUFFERS; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &code);
        check(code);
    }
    unsigned seed = 1;
    for (long turn = 0; turn < turns; turn++) take_turn(&own, buffers[rand_r(&seed) % BUFFERS], turn);
    check(clFinish(own.queue));
    for (int i = 0; i < BUFFERS; i++) check(clReleaseMemObject(buffers[i]));
    check(clReleaseKernel(own.kernel));
    check(clReleaseCommandQueue(own.queue));
    free(own.source);
    free(own.destination);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    if (!strcmp(argv[1], "launches")) take_turn = launches;
    if (!strcmp(argv[1], "callbacks")) take_turn = callbacks;
    if (!strcmp(argv[1], "transfers")) take_turn = transfers, size = 4 << 20;
    int count = atoi(argv[2]);
    turns = atol(argv[3]);
    if (!take_turn || count < 1 || count > MAX_THREADS) return 2;

    cl_int code;
    cl_platform_id platform;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code);
    const char *source = "kernel void touch(global int *data) { data[0]++; }";
    program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    check(code);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));

    pthread_t threads[MAX_THREADS];
    for (int i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, work, NULL)) return 1;
    }
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    while (outstanding) usleep(1000);
    check(clReleaseProgram(program));
    check(clReleaseContext(context));
    return 0;
}
