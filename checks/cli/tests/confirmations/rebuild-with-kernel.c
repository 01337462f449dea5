/* clBuildProgram: a program that has a kernel cannot be built again. */
#include "common.h"

int main(void) {
    set_up();
    cl_program program = new_program();
    new_kernel(program);
    EXPECT(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);
}
