/* clBuildProgram: whether or not a released kernel prevents a rebuild, its launch survives. */
#include "common.h"

int main(void) {
    set_up();
    cl_program program = new_program();
    cl_kernel kernel = new_kernel(program);
    cl_mem buffer = new_buffer();
    size_t one = 1;
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    OK(clReleaseKernel(kernel));
    cl_int rebuilt = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    if (rebuilt != CL_INVALID_OPERATION) OK(rebuilt);
    EXPECT(clFinish(queue), CL_SUCCESS);
}
