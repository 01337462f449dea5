/* clEnqueueUnmapMemObject: it takes any pointer that a map returned, and can wait for that map. */
#include "common.h"

int main(void) {
    set_up();
    cl_mem buffer = new_buffer();
    cl_event mapped;
    void *pointer =
        clEnqueueMapBuffer(queue, buffer, CL_FALSE, CL_MAP_READ, 0, 64, 0, NULL, &mapped, &error);
    OK(error);
    EXPECT(clEnqueueUnmapMemObject(queue, buffer, pointer, 1, &mapped, NULL), CL_SUCCESS);
    OK(clFinish(queue));
}
