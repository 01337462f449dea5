// A legal program, for faulty-driver.c to go wrong under.
#include "case.h"

static void CL_CALLBACK on_destroy(cl_mem m, void *unused) { puts("destroyed"); }

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    OK(clSetMemObjectDestructorCallback(m, on_destroy, NULL));
    OK(clReleaseMemObject(m));
    OK(clFlush(q)); /* FAULT */

    /* The new buffer is likely to get the address of the old one. */
    cl_mem (*create)(cl_context) = clGetExtensionFunctionAddress("clCreateBufferTENURE");
    m = create(ctx);
    read_int(m);
    OK(clReleaseMemObject(m));
    return teardown();
}
