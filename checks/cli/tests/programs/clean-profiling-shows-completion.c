// A profiling query succeeds only once its command is complete.
#include "case.h"

int main(void) {
    setup();
    cl_command_queue timed = clCreateCommandQueue(ctx, dev, CL_QUEUE_PROFILING_ENABLE, &err); OK(err);
    void *svm = clSVMAlloc(ctx, CL_MEM_READ_WRITE, 4096, 0);
    int zero = 0; cl_event e; cl_ulong end;
    OK(clEnqueueSVMMemFill(timed, svm, &zero, sizeof zero, 64, 0, NULL, &e));
    OK(clFlush(timed));
    while (clGetEventProfilingInfo(e, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL)) usleep(100);
    clSVMFree(ctx, svm);
    OK(clReleaseEvent(e));
    OK(clReleaseCommandQueue(timed));
    return teardown();
}
