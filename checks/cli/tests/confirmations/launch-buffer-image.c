/* clSetKernelArg: an image made from a buffer is a valid image1d_buffer_t argument. */
#include "common.h"

int main(void) {
    const char *source = "kernel void look(read_only image1d_buffer_t image) {"
                         "    volatile uint4 pixel = read_imageui(image, 0); }";
    set_up();
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 16};
    shape.buffer = new_buffer();
    cl_mem image = clCreateImage(context, 0, &format, &shape, NULL, &error); OK(error);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error); OK(error);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "look", &error); OK(error);
    OK(clSetKernelArg(kernel, 0, sizeof image, &image));
    size_t one = 1;
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL), CL_SUCCESS);
    EXPECT(clFinish(queue), CL_SUCCESS);
}
