/* clSetMemObjectDestructorCallback: the callback of an image made from a buffer is called. */
#include "common.h"

int main(void) {
    static atomic_int buffer_rank, image_rank;
    set_up();
    cl_mem buffer = new_buffer();
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 16, .buffer = buffer};
    cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY, &format, &shape, NULL, &error);
    OK(error);
    OK(clSetMemObjectDestructorCallback(buffer, note_rank, &buffer_rank));
    OK(clSetMemObjectDestructorCallback(image, note_rank, &image_rank));
    /* The image goes first, so it does not matter whether it keeps its buffer. */
    OK(clReleaseMemObject(image));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    AWAIT(buffer_rank && image_rank);
    FAULT_UNLESS(image_rank && buffer_rank, "ranks (0 is never): image %d, buffer %d", image_rank,
                 buffer_rank);
}
