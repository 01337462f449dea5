// expect: handle.use-after-release
// A released buffer becomes a kernel's argument, some 90,000 calls later.
#include "case.h"

int main(void) {
    setup();
    cl_kernel k = new_kernel();
    cl_mem m = new_buffer(64);
    OK(clReleaseMemObject(m));
    for (int i = 0; i < 30000; i++) {
        cl_event e = new_user_event();
        OK(clSetUserEventStatus(e, CL_COMPLETE));
        OK(clReleaseEvent(e));
    }
    SHOW(clSetKernelArg(k, 0, sizeof m, &m)); /* FAULT */
    OK(clReleaseKernel(k));
    return teardown();
}
