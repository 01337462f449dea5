/* clSetEventCallback: a callback registered on an event that has failed is passed an error. */
#include "common.h"

int main(void) {
    static atomic_int status = NOT_CALLED;
    set_up();
    cl_event event = new_user_event();
    OK(clSetUserEventStatus(event, -5));
    OK(clSetEventCallback(event, CL_COMPLETE, note_status, &status));
    OK(clReleaseEvent(event));
    AWAIT(status != NOT_CALLED);
    FAULT_UNLESS(status != NOT_CALLED, "the callback was never called");
    FAULT_UNLESS(status < 0, "the callback was passed %d", status);
}
