/* clEnqueueReadImage: a valid memory object that is no image is refused. */
#include "common.h"

int main(void) {
    static char pixel[16];
    size_t origin[] = {0, 0, 0}, region[] = {1, 1, 1};
    set_up();
    cl_mem buffer = new_buffer();
    EXPECT(clEnqueueReadImage(queue, buffer, CL_FALSE, origin, region, 0, 0, pixel, 0, NULL, NULL),
           CL_INVALID_MEM_OBJECT);
}
