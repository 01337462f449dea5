// A later native kernel of the in-order queue has run, so the fill has ended.
#include "case.h"

static atomic_int reached;
static void CL_CALLBACK tell_host(void *unused) { reached = 1; }
int main(void) {
    setup();
    void *svm = clSVMAlloc(ctx, CL_MEM_READ_WRITE, 4096, 0);
    int zero = 0;
    OK(clEnqueueSVMMemFill(q, svm, &zero, sizeof zero, 64, 0, NULL, NULL));
    OK(clEnqueueNativeKernel(q, tell_host, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    OK(clFlush(q));
    while (!reached) usleep(100);
    clSVMFree(ctx, svm);
    OK(clFinish(q));
    return teardown();
}
