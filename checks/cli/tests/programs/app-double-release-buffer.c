// expect: handle.double-release
// Released once by hand and once more by its owning wrapper.
#include "case.h"

int main(void) {
    setup();
    cl_mem m = new_buffer(64); /* CREATED */
    OK(clReleaseMemObject(m)); /* RELEASED */
    SHOW(clReleaseMemObject(m)); /* FAULT */
    return teardown();
}
