// Context, program and parent buffer are released while their children are still in use.
#include "case.h"

int main(void) {
    setup();
    cl_kernel k = new_kernel();
    cl_mem parent = new_buffer(4096);
    cl_buffer_region r = {0, 64};
    cl_mem sub = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &r, &err);
    OK(err);
    OK(clReleaseContext(ctx));
    OK(clReleaseMemObject(parent));
    OK(clSetKernelArg(k, 0, sizeof sub, &sub));
    OK(launch(k));
    RULE(read_int(sub) == 7, "children must keep working after their parents are released");
    OK(clReleaseCommandQueue(q));
    OK(clReleaseKernel(k));
    OK(clReleaseMemObject(sub));
    return 0;
}
