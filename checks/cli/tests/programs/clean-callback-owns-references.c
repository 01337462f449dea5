// The last releases of an event and a buffer are made by the event's own callback, maybe
// on a driver thread and maybe after clFinish returns. Neither is a blocking call.
#include "case.h"
static atomic_int done;

static void CL_CALLBACK on_complete(cl_event e, cl_int s, void *m) {
    OK(clReleaseMemObject(m));
    OK(clReleaseEvent(e));
    done = 1;
}

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    cl_event gate = new_user_event(), e = write_42(m, gate);
    OK(clSetEventCallback(e, CL_COMPLETE, on_complete, m));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(q));
    AWAIT(done);
    RULE(done, "the completion callback must run");
    OK(clReleaseEvent(gate));
    return teardown();
}
