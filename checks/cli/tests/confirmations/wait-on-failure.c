/* clWaitForEvents: an event with a negative status makes the wait fail. */
#include "common.h"

int main(void) {
    set_up();
    cl_event events[] = {new_user_event(), new_user_event()};
    OK(clSetUserEventStatus(events[0], CL_COMPLETE));
    OK(clSetUserEventStatus(events[1], CL_OUT_OF_RESOURCES));
    EXPECT(clWaitForEvents(2, events), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}
