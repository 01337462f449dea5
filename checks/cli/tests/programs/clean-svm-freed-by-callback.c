// The function that frees SVM calls OpenCL itself, on whichever thread the driver picks.
#include "case.h"

static void CL_CALLBACK free_all(cl_command_queue queue, cl_uint n, void *pointers[],
                                 void *unused) {
    for (cl_uint i = 0; i < n; i++) clSVMFree(ctx, pointers[i]);
}

int main(void) {
    setup();
    int zero = 0;
    void *svm = clSVMAlloc(ctx, CL_MEM_READ_WRITE, 64, 0);
    OK(clEnqueueSVMMemFill(q, svm, &zero, sizeof zero, 64, 0, NULL, NULL));
    OK(clEnqueueSVMFree(q, 1, &svm, free_all, NULL, 0, NULL, NULL));
    OK(clFinish(q));
    return teardown();
}
