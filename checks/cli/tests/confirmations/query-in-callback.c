/* clSetEventCallback: a callback may make a call that does not block, such as a query. */
#include "common.h"

static atomic_int answered;

static void CL_CALLBACK query(cl_event event, cl_int status, void *unused) {
    status_of(event);
    answered = 1;
}

int main(void) {
    set_up();
    cl_event gate = new_user_event();
    cl_event event = enqueue_write(new_buffer(), &gate);
    OK(clSetEventCallback(event, CL_COMPLETE, query, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    AWAIT(answered);
    FAULT_UNLESS(answered, "the query did not return");
}
