/* clSetUserEventStatus: a user event can be set only once. */
#include "common.h"

int main(void) {
    set_up();
    cl_event event = new_user_event();
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    EXPECT(clSetUserEventStatus(event, CL_COMPLETE), CL_INVALID_OPERATION);
}
