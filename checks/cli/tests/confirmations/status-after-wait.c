/* Execution Model: commands of an in-order queue complete in order. A race, so tried often. */
#include "common.h"

int main(void) {
    set_up();
    cl_mem buffer = new_buffer();
    for (int round = 0; round < 20000; round++) {
        alarm(20);
        cl_event first = enqueue_write(buffer, NULL), second = enqueue_write(buffer, NULL);
        OK(clWaitForEvents(1, &second));
        EXPECT(status_of(first), CL_COMPLETE);
        OK(clReleaseEvent(first));
        OK(clReleaseEvent(second));
    }
}
