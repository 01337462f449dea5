// To a buffer, another context's SVM is host memory like any other.
#include "case.h"

int main(void) {
    setup();
    void *svm = clSVMAlloc(ctx, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 4096, 0);
    cl_context other = clCreateContext(NULL, 1, &dev, NULL, NULL, &err); OK(err);
    cl_mem m = clCreateBuffer(other, CL_MEM_USE_HOST_PTR, 4096, svm, &err); OK(err);
    OK(clReleaseMemObject(m));
    OK(clReleaseContext(other));
    clSVMFree(ctx, svm);
    return teardown();
}
