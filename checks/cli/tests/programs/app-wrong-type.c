// expect: handle.wrong-type
// An event is passed for a buffer.
#include "case.h"

int main(void) {
    setup();
    cl_event e = new_user_event(); /* CREATED */
    OK(clSetUserEventStatus(e, CL_COMPLETE));
    SHOW(clRetainMemObject((cl_mem)e)); /* FAULT */
    OK(clReleaseEvent(e));
    return teardown();
}
