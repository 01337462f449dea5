// expect: svm.free-after-commands
// A native kernel says nothing of the commands behind it.
#include "case.h"

static atomic_int reached;
static void CL_CALLBACK tell_host(void *unused) { reached = 1; }

int main(void) {
    setup();
    void *svm = clSVMAlloc(ctx, CL_MEM_READ_WRITE, 4096, 0);
    int zero = 0;
    OK(clEnqueueNativeKernel(q, tell_host, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    OK(clEnqueueSVMMemFill(q, svm, &zero, sizeof zero, 64, 0, NULL, NULL));
    OK(clFlush(q));
    while (!reached) usleep(100);
    usleep(100000);
    clSVMFree(ctx, svm); /* FAULT */
    OK(clFinish(q));
    return teardown();
}
