/* clFlush: it submits commands and does not wait for them. */
#include "common.h"

int main(void) {
    set_up();
    cl_event gate = new_user_event();
    enqueue_write(new_buffer(), &gate);
    EXPECT(clFlush(queue), CL_SUCCESS);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}
