// expect: user-event.never-set
// The last reference to a user event goes while a command waits on it. The teardown then
// runs with that command still blocked: a consequence, not a second finding.
#include "case.h"

int main(void) {
    setup();
    cl_event gate = new_user_event();
    OK(clEnqueueMarkerWithWaitList(q, 1, &gate, NULL));
    SHOW(clReleaseEvent(gate)); /* FAULT: no clSetUserEventStatus first */
    return teardown();
}
