/* clSetUserEventStatus: the event of a command is refused with CL_INVALID_EVENT. */
#include "common.h"

int main(void) {
    set_up();
    cl_event event = enqueue_write(new_buffer(), NULL);
    OK(clFinish(queue));
    EXPECT(clSetUserEventStatus(event, CL_COMPLETE), CL_INVALID_EVENT);
}
