// Four threads share a context and a buffer, and make enough calls to go round the ring.
#include "case.h"
static cl_mem shared;
static atomic_int destroyed;

static void CL_CALLBACK on_destroy(cl_mem m, void *unused) { destroyed++; }

static void *work(void *unused) {
    cl_command_queue own = clCreateCommandQueue(ctx, dev, 0, NULL);
    for (int i = 0; i < 5000; i++) {
        cl_event e;
        cl_mem m = clCreateBuffer(ctx, CL_MEM_READ_WRITE, 64, NULL, NULL);
        OK(clSetMemObjectDestructorCallback(m, on_destroy, NULL));
        OK(clRetainMemObject(shared));
        OK(clEnqueueMarkerWithWaitList(own, 0, NULL, &e));
        if (i % 50 == 49) OK(clWaitForEvents(1, &e));
        OK(clReleaseEvent(e));
        OK(clReleaseMemObject(shared));
        OK(clReleaseMemObject(m));
    }
    OK(clReleaseCommandQueue(own));
    return NULL;
}

int main(void) {
    pthread_t threads[4];
    setup();
    shared = new_buffer(64);
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    OK(clReleaseMemObject(shared));
    AWAIT(destroyed == 4 * 5000);
    printf("destroyed: %d\n", destroyed);
    return teardown();
}
