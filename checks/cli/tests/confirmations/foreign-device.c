/* clCreateCommandQueue: a device that the context does not have is refused. */
#include "common.h"

int main(void) {
    set_up();
    cl_device_id ours = new_sub_device(), theirs = new_sub_device();
    NEEDS(ours != theirs, "two distinct sub-devices");
    cl_context narrow = clCreateContext(NULL, 1, &ours, NULL, NULL, &error); OK(error);
    clCreateCommandQueue(narrow, theirs, 0, &error);
    EXPECT(error, CL_INVALID_DEVICE);
}
