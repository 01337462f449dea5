// expect: handle.use-after-release
// The sub-buffer keeps the parent in being, so the driver does not notice.
#include "case.h"

int main(void) {
    setup();
    cl_buffer_region r = {0, 64};
    cl_mem m = new_buffer(4096); /* CREATED */
    cl_mem sub = clCreateSubBuffer(m, 0, CL_BUFFER_CREATE_TYPE_REGION, &r, NULL);
    OK(clReleaseMemObject(m)); /* RELEASED */
    SHOW(clEnqueueMigrateMemObjects(q, 1, &m, 0, 0, NULL, NULL)); /* FAULT */
    OK(clFinish(q));
    OK(clReleaseMemObject(sub));
    return teardown();
}
