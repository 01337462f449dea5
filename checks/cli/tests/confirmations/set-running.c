/* clSetUserEventStatus: the status must be CL_COMPLETE or negative. */
#include "common.h"

int main(void) {
    set_up();
    EXPECT(clSetUserEventStatus(new_user_event(), CL_RUNNING), CL_INVALID_VALUE);
}
