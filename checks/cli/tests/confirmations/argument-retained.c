/* clSetKernelArg: a kernel holds no reference to its arguments. */
#include "common.h"

int main(void) {
    static atomic_int destroyed;
    set_up();
    cl_kernel kernel = new_kernel(new_program());
    cl_mem buffer = new_buffer();
    OK(clSetMemObjectDestructorCallback(buffer, note_rank, &destroyed));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clReleaseMemObject(buffer));
    AWAIT(destroyed);
    FAULT_UNLESS(destroyed, "the buffer lives on while the kernel does");
}
