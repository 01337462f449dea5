/* clEnqueueWriteBuffer: a buffer or an event of another context is refused. */
#include "common.h"

int main(void) {
    set_up();
    cl_mem ours = new_buffer();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &error); OK(error);
    cl_mem buffer = new_buffer();
    cl_event event = new_user_event();
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    cl_int with_buffer = try_write(buffer, NULL, NULL), with_event = try_write(ours, &event, NULL);
    FAULT_UNLESS(with_buffer == CL_INVALID_CONTEXT && with_event == CL_INVALID_CONTEXT,
                 "the buffer gave %d and the event %d", with_buffer, with_event);
}
