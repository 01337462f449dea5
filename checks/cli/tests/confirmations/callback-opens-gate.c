/* clSetEventCallback: a callback comes although a later command waits for the event that it sets. */
#include "common.h"

static void CL_CALLBACK open_gate(cl_event event, cl_int status, void *gate) {
    puts("the callback runs");
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

int main(void) {
    set_up();
    cl_event ready = new_user_event(), gate = new_user_event();
    OK(clSetEventCallback(enqueue_write(new_buffer(), &ready), CL_COMPLETE, open_gate, gate));
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    OK(clSetUserEventStatus(ready, CL_COMPLETE));
    EXPECT(clFinish(queue), CL_SUCCESS);
}
