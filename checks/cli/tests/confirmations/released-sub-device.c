/* clReleaseDevice: a sub-device lasts until its queues are released. */
#include "common.h"
#include <malloc.h>

int main(void) {
    /* glibc overwrites what is freed, so that a use after free does not pass by luck. */
    mallopt(M_PERTURB, 0xA5);
    set_up();
    cl_device_id part = new_sub_device();
    context = clCreateContext(NULL, 1, &part, NULL, NULL, &error); OK(error);
    queue = clCreateCommandQueue(context, part, 0, &error); OK(error);
    cl_mem buffer = new_buffer();
    OK(clReleaseDevice(part));
    EXPECT(try_write(buffer, NULL, NULL), CL_SUCCESS);
    EXPECT(clFinish(queue), CL_SUCCESS);
    EXPECT(clReleaseMemObject(buffer), CL_SUCCESS);
    EXPECT(clReleaseContext(context), CL_SUCCESS);
    EXPECT(clReleaseCommandQueue(queue), CL_SUCCESS);
}
