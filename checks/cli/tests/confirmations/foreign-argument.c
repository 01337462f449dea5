/* clSetKernelArg: from OpenCL 3.1, a buffer of another context gives CL_INVALID_CONTEXT. */
#include "common.h"

int main(void) {
    set_up();
    NEEDS(has_version(3, 1), "OpenCL 3.1");
    cl_kernel kernel = new_kernel(new_program());
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &error); OK(error);
    cl_mem foreign = new_buffer();
    EXPECT(clSetKernelArg(kernel, 0, sizeof foreign, &foreign), CL_INVALID_CONTEXT);
}
