// expect: leak.svm
// One allocation is used through an interior pointer and freed, and the other is forgotten.
#include "case.h"

int main(void) {
    setup();
    int *freed = clSVMAlloc(ctx, CL_MEM_READ_WRITE, 64, 0), zero = 0;
    clSVMAlloc(ctx, CL_MEM_READ_WRITE, 64, 0); /* FAULT */
    OK(clEnqueueSVMMemFill(q, freed + 4, &zero, sizeof zero, 16, 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(q, CL_TRUE, &zero, freed + 4, sizeof zero, 0, NULL, NULL));
    clSVMFree(ctx, freed);
    return teardown();
}
