// Takes the steps that its arguments name, in order.
#include "case.h"

static void use_released(void) {
    // The sub-buffer keeps the driver from freeing it.
    cl_mem whole = new_buffer(256);
    cl_buffer_region region = {0, 64};
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    size_t size;
    clReleaseMemObject(whole);
    clGetMemObjectInfo(whole, CL_MEM_SIZE, sizeof size, &size, NULL); /* use */
    clReleaseMemObject(part);
}

static void change_source(void) {
    cl_mem buffer = new_buffer(sizeof(int));
    int value = 1;
    clEnqueueWriteBuffer(q, buffer, CL_FALSE, 0, sizeof value, &value, 0, NULL, NULL);
    value = 2;
    clFinish(q); /* change */
    clReleaseMemObject(buffer);
}

static void hold(void) {
    cl_mem small;
    for (int i = 0; i < 3; i++) small = clCreateBuffer(ctx, 0, 100, NULL, NULL); /* small */
    clSVMAlloc(ctx, 0, 5000, 0);                                                 /* svm */
    clEnqueueMapBuffer(q, small, CL_TRUE, CL_MAP_READ, 8, 40, 0, NULL, NULL, NULL); /* map */
    clSVMFree(ctx, clSVMAlloc(ctx, 0, 7777, 0));
    clReleaseMemObject(new_buffer(7777));
}

static cl_command_queue other;

static void wait_unflushed(void) {
    cl_event first, second;
    other = new_queue();
    clEnqueueMarkerWithWaitList(other, 0, NULL, &first);
    clEnqueueMarkerWithWaitList(q, 1, &first, &second);
    clWaitForEvents(1, &second);
    clReleaseEvent(first);
    clReleaseEvent(second);
}

static void *flush_other(void *unused) {
    clFlush(other);
    return unused;
}

int main(int argc, char **argv) {
    setup();
    for (char **step = argv + 1; *step; step++) {
        pthread_t thread;
        if (!strcmp(*step, "use")) use_released();
        else if (!strcmp(*step, "change")) change_source();
        else if (!strcmp(*step, "wild")) clRetainEvent((cl_event)16); /* wild */
        else if (!strcmp(*step, "leak")) clCreateUserEvent(ctx, NULL); /* leak */
        else if (!strcmp(*step, "hold")) hold();
        else if (!strcmp(*step, "legal")) clFinish(q);
        else if (!strcmp(*step, "unflushed")) wait_unflushed();
        else if (!strcmp(*step, "flush")) {
            pthread_create(&thread, NULL, flush_other, NULL);
            pthread_join(thread, NULL);
        }
        else if (!strcmp(*step, "abort")) abort();
        else if (!strcmp(*step, "ignore-traps")) signal(SIGTRAP, SIG_IGN);
        else if (!strcmp(*step, "pause")) fputs("paused\n", stderr), getchar();
        else if (!strncmp(*step, "test=", 5)) setenv("PYTEST_CURRENT_TEST", *step + 5, 1);
        else if (!strcmp(*step, "many")) {
            for (char test[] = {'A', 'A', 0}; test[0] < 'A' + 11; test[0]++)
                for (test[1] = 'A'; test[1] < 'A' + 10; test[1]++)
                    setenv("PYTEST_CURRENT_TEST", test, 1), use_released(), usleep(500);
        }
        else if (!strcmp(*step, "no-test")) unsetenv("PYTEST_CURRENT_TEST");
        else fprintf(stderr, "%s\n", *step);
    }
    if (other) clReleaseCommandQueue(other);
    return teardown();
}
