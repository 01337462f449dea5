/* clEnqueueMarkerWithWaitList: with no wait list, it waits for every earlier command. */
#include "common.h"

int main(void) {
    set_up();
    queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &error);
    NEEDS(error == CL_SUCCESS, "out-of-order queues");
    cl_event earlier = enqueue_write(new_buffer(), NULL), marker;
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    OK(clWaitForEvents(1, &marker));
    EXPECT(status_of(earlier), CL_COMPLETE);
}
