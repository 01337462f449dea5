/* clSetEventCallback: a CL_COMPLETE callback is called, with an error, when its event fails. */
#include "common.h"

int main(void) {
    static atomic_int status = NOT_CALLED;
    set_up();
    cl_event event = new_user_event();
    OK(clSetEventCallback(event, CL_COMPLETE, note_status, &status));
    OK(clSetUserEventStatus(event, -5));
    OK(clReleaseEvent(event));
    AWAIT(status != NOT_CALLED);
    FAULT_UNLESS(status != NOT_CALLED, "the callback was never called");
    FAULT_UNLESS(status < 0, "the callback was passed %d", status);
}
