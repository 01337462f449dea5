/* clEnqueueReadImage: a valid memory object that is no image is refused. */
#include "common.h"

int main(void) {
    static char pixel[16];
    size_t origin[] = {0, 0, 0}, region[] = {1, 1, 1};
    set_up();
    cl_mem buffer = new_buffer();
    error = clEnqueueReadImage(queue, buffer, CL_FALSE, origin, region, 0, 0, pixel, 0, NULL, NULL);
    /* The region cannot fit something that is no image, so either listed code will do. */
    FAULT_UNLESS(error == CL_INVALID_MEM_OBJECT || error == CL_INVALID_VALUE, "it gave %d", error);
}
