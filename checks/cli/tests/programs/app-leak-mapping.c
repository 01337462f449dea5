// expect: leak.mapping
// A buffer is released while it is still mapped.
#include "case.h"

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    clEnqueueMapBuffer(q, m, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL, NULL); /* FAULT */
    OK(clReleaseMemObject(m));
    return teardown();
}
