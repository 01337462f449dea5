/* clCreateSubBuffer: a sub-buffer cannot be made from a sub-buffer. */
#include "common.h"

int main(void) {
    set_up();
    cl_buffer_region region = {0, 64};
    cl_mem sub = clCreateSubBuffer(new_buffer(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    OK(error);
    clCreateSubBuffer(sub, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    EXPECT(error, CL_INVALID_MEM_OBJECT);
}
