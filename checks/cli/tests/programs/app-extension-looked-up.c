// expect: svm.free-after-commands
// An extension function that is looked up and never called hides nothing.
#include "case.h"

int main(void) {
    setup();
    cl_platform_id p;
    OK(clGetPlatformIDs(1, &p, NULL));
    clGetExtensionFunctionAddressForPlatform(p, "clCreateProgramWithILKHR");
    void *svm = clSVMAlloc(ctx, CL_MEM_READ_WRITE, 4096, 0);
    int zero = 0;
    OK(clEnqueueSVMMemFill(q, svm, &zero, sizeof zero, 64, 0, NULL, NULL));
    OK(clFlush(q));
    usleep(100000);
    clSVMFree(ctx, svm); /* FAULT */
    OK(clFinish(q));
    return teardown();
}
