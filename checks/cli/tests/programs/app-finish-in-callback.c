// expect: callback.no-blocking-calls
// The gate makes sure the callback is registered before the command completes.
#include "case.h"
static atomic_int done;

static void CL_CALLBACK on_complete(cl_event e, cl_int s, void *u) {
    SHOW(clFinish(q)); /* FAULT */
    done = 1;
}

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    cl_event gate = new_user_event(), e = write_42(m, gate);
    OK(clSetEventCallback(e, CL_COMPLETE, on_complete, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(q));
    while (!done) usleep(1000);
    OK(clReleaseEvent(e));
    OK(clReleaseEvent(gate));
    OK(clReleaseMemObject(m));
    return teardown();
}
