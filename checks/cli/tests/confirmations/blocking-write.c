/* clEnqueueWriteBuffer: a blocking write returns only once its command is complete. A race, so it is tried often. */
#include "common.h"

int main(void) {
    static const int value = 42;
    set_up();
    cl_mem buffer = new_buffer();
    for (int round = 0; round < 20000; round++) {
        cl_event write;
        alarm(20);
        OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, &write));
        cl_int status = status_of(write);
        FAULT_UNLESS(status == CL_COMPLETE, "write %d returned with its status at %d", round + 1, status);
        OK(clReleaseEvent(write));
    }
}
