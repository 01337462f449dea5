// expect: kernel.argument-released
// clSetKernelArg takes no reference. The dead handle is not a parameter of the faulty call.
#include "case.h"

int main(void) {
    setup();
    cl_kernel k = new_kernel();
    cl_mem m = new_buffer(64); /* CREATED */
    OK(clSetKernelArg(k, 0, sizeof m, &m));
    OK(clReleaseMemObject(m)); /* RELEASED */
    SHOW(launch(k)); /* FAULT */
    SHOW(clFinish(q));
    OK(clReleaseKernel(k));
    return teardown();
}
