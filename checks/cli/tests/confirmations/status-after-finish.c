/* clFinish: when it returns, every earlier command is complete. A race, so it is tried often. */
#include "common.h"

int main(void) {
    set_up();
    cl_mem buffer = new_buffer();
    for (int round = 0; round < 20000; round++) {
        alarm(20);
        cl_event first = enqueue_write(buffer, NULL), second = enqueue_write(buffer, NULL);
        OK(clFinish(queue));
        EXPECT(status_of(second), CL_COMPLETE);
        EXPECT(status_of(first), CL_COMPLETE);
        OK(clReleaseEvent(first));
        OK(clReleaseEvent(second));
    }
}
