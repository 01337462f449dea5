// Rule: a kernel holds no reference to its arguments, so the buffer dies while the kernel lives.
#include "case.h"
static atomic_int gone;

static void CL_CALLBACK on_destroy(cl_mem m, void *u) { gone++; }

int main(void) {
    setup();
    cl_kernel k = new_kernel();
    cl_mem m = new_buffer(64);
    OK(clSetMemObjectDestructorCallback(m, on_destroy, NULL));
    OK(clSetKernelArg(k, 0, sizeof m, &m));
    OK(clReleaseMemObject(m));
    AWAIT(gone);
    int before = gone;
    OK(clReleaseKernel(k));
    printf("destructor calls: %d with the kernel alive, %d after its release\n", before, gone);
    RULE(before == 1, "clSetKernelArg must not keep the buffer alive");
    return teardown();
}
