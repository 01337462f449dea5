/* clEnqueueUnmapMemObject: a pointer that was mapped from another buffer is refused. */
#include "common.h"

int main(void) {
    set_up();
    cl_mem buffer = new_buffer(), other = new_buffer();
    void *pointer =
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL, &error);
    OK(error);
    EXPECT(clEnqueueUnmapMemObject(queue, other, pointer, 0, NULL, NULL), CL_INVALID_VALUE);
}
