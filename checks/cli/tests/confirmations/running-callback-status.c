/* clSetEventCallback: a CL_RUNNING callback on a user event, if called, is passed CL_RUNNING. */
#include "common.h"

int main(void) {
    static atomic_int status = NOT_CALLED;
    set_up();
    NEEDS(has_version(2, 0), "OpenCL 2.0");
    cl_event event = new_user_event();
    OK(clSetEventCallback(event, CL_RUNNING, note_status, &status));
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    AWAIT(status != NOT_CALLED);
    FAULT_UNLESS(status == NOT_CALLED || status == CL_RUNNING, "it was passed %d", status);
}
