// Calls that the driver must refuse, and outputs that the program does not want. It prints every
// result, and all else that the layer might disturb.
#include "case.h"

static void show_surroundings(void) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal < 32; signal++) {
        struct sigaction action;
        sigaction(signal, NULL, &action);
        int how = action.sa_handler == SIG_DFL ? 0 : action.sa_handler == SIG_IGN ? 1 : 2;
        printf("%d%d ", how, sigismember(&blocked, signal));
    }
    printf("\nfirst free descriptor: %d\n", dup(0));
}

int main(void) {
    show_surroundings();
    setup();
    cl_mem m = clCreateBuffer(ctx, CL_MEM_READ_WRITE, 64, NULL, NULL);
    cl_event untouched = (cl_event)7;
    cl_uint count = 99;
    char small;

    SHOW(clCreateBuffer(ctx, CL_MEM_READ_WRITE, 0, NULL, NULL) == NULL);
    SHOW((clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, 64, NULL, &err), err));
    SHOW((clCreateBuffer(NULL, CL_MEM_READ_WRITE, 64, NULL, &err), err));
    SHOW((clCreateImage(ctx, CL_MEM_READ_WRITE, NULL, NULL, NULL, &err), err));
    SHOW((clCreateContext(NULL, 1, NULL, NULL, NULL, &err), err));
    SHOW((clCreateContext(NULL, 1, &dev, NULL, &count, &err), err));
    SHOW(clGetPlatformIDs(0, NULL, NULL));
    SHOW(clRetainMemObject(NULL));
    SHOW(clWaitForEvents(1, NULL));
    SHOW(clWaitForEvents(0, &untouched));
    SHOW(clEnqueueMarkerWithWaitList(q, 2, NULL, &untouched));
    SHOW(clEnqueueReadBuffer(q, m, CL_TRUE, 64, 1, &small, 0, NULL, &untouched));
    SHOW(untouched == (cl_event)7);
    SHOW(clSetMemObjectDestructorCallback(m, NULL, NULL));
    SHOW(clGetMemObjectInfo(m, CL_MEM_REFERENCE_COUNT, 1, &small, NULL));
    SHOW(clGetMemObjectInfo(m, CL_MEM_CONTEXT, 0, NULL, NULL));
    SHOW(clGetMemObjectInfo(m, 0, sizeof count, &count, NULL));
    SHOW((clGetMemObjectInfo(m, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL), count));
    SHOW((errno = 42, clRetainMemObject(m), clReleaseMemObject(m), errno));
    show_surroundings();
    OK(clReleaseMemObject(m));
    return teardown();
}
