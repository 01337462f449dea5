// Tens of thousands of other callbacks come between the first buffer's and the last call.
#include "case.h"

static void CL_CALLBACK count(cl_mem m, void *name) {
    if (name == &ctx) puts("the first");
}

int main(void) {
    setup();
    for (size_t i = 0; i < 20000; i++) {
        cl_mem m = new_buffer(64);
        OK(clSetMemObjectDestructorCallback(m, count, i ? (void *)i : &ctx));
        OK(clReleaseMemObject(m));
    }
    OK(clFlush(q));
    return teardown();
}
