// expect: user-event.release-while-gated
// A buffer is released while its command waits for a user event that is not yet set.
#include "case.h"

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    cl_event gate = new_user_event(), e = write_42(m, gate);
    SHOW(clReleaseMemObject(m)); /* FAULT */
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(q));
    OK(clReleaseEvent(e));
    OK(clReleaseEvent(gate));
    return teardown();
}
