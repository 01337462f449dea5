// pocl: callback.on-failure
// rusticl: callback.on-failure
// Rule: a CL_COMPLETE callback also runs, once, with a negative status, on abnormal termination.
#include "case.h"
static atomic_int calls, got;

static void CL_CALLBACK on_complete(cl_event e, cl_int s, void *u) {
    got = s;
    calls++;
}

int main(void) {
    setup();
    cl_event e = new_user_event();
    OK(clSetEventCallback(e, CL_COMPLETE, on_complete, NULL));
    OK(clSetUserEventStatus(e, -5));
    AWAIT(calls);
    printf("before release: calls=%d status=%d\n", calls, got);
    OK(clReleaseEvent(e));
    AWAIT(calls);
    printf("after release: calls=%d status=%d\n", calls, got);
    RULE(calls == 1, "the callback must run exactly once");
    RULE(got < 0, "the callback must receive the error");
    return teardown();
}
