// Legal on a device that has no SVM, where both frees do nothing. Misuse on any other.
#include "case.h"

int main(void) {
    setup();
    void *bogus = (void *)0x1000;
    clSVMFree(ctx, bogus);
    SHOW(clEnqueueSVMFree(q, 1, &bogus, NULL, NULL, 0, NULL, NULL));
    return teardown();
}
