// pocl: callback.on-failure
// rusticl: callback.on-failure
// A user event that is set to an error calls back, and the program waits long enough to tell.
#include "case.h"

static atomic_int called;
static void CL_CALLBACK told(cl_event e, cl_int status, void *unused) { called = 1; }
int main(void) {
    setup();
    cl_event e = new_user_event();
    OK(clSetEventCallback(e, CL_COMPLETE, told, NULL));
    OK(clSetUserEventStatus(e, -30));
    AWAIT(called);
    OK(clReleaseEvent(e));
    return teardown() || !called;
}
