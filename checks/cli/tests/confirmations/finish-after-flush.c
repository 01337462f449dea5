/* clFinish: it waits for a command that was flushed earlier. A race, so it is tried often. */
#include "common.h"

int main(void) {
    set_up();
    cl_mem buffer = new_buffer();
    for (int round = 0; round < 20000; round++) {
        alarm(20);
        cl_event event = enqueue_write(buffer, NULL);
        OK(clFlush(queue));
        OK(clFinish(queue));
        EXPECT(status_of(event), CL_COMPLETE);
        OK(clReleaseEvent(event));
    }
}
