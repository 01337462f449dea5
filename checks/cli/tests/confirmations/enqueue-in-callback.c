/* clSetEventCallback: a callback may enqueue and flush, even while a thread is in clFinish. */
#include "common.h"

static atomic_int flushed;

static void CL_CALLBACK enqueue_more(cl_event event, cl_int status, void *buffer) {
    enqueue_write(buffer, NULL);
    OK(clFlush(queue));
    flushed = 1;
}

int main(void) {
    set_up();
    cl_mem buffer = new_buffer();
    cl_event gate = new_user_event();
    OK(clSetEventCallback(enqueue_write(buffer, &gate), CL_COMPLETE, enqueue_more, buffer));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    AWAIT(flushed);
    FAULT_UNLESS(flushed, "the callback did not return");
}
