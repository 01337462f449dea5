/* clSetEventCallback: every callback is called, and is passed the status that it asked for. */
#include "common.h"

int main(void) {
    static atomic_int status = NOT_CALLED;
    set_up();
    cl_event event = enqueue_write(new_buffer(), NULL);
    OK(clFinish(queue));
    OK(clSetEventCallback(event, CL_SUBMITTED, note_status, &status));
    OK(clReleaseEvent(event));
    AWAIT(status != NOT_CALLED);
    FAULT_UNLESS(status != NOT_CALLED, "the callback was never called");
    FAULT_UNLESS(status == CL_SUBMITTED || !has_version(2, 0), "it was passed %d", status);
}
