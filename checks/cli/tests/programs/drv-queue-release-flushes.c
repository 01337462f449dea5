// Rule: clReleaseCommandQueue flushes, and an event outlives the application's hold on its queue.
// The status is polled because waiting on the event would itself flush.
#include "case.h"

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    cl_event e = write_42(m, NULL);
    OK(clReleaseCommandQueue(q));
    AWAIT(status_of(e) <= 0);
    printf("status after queue release: %d\n", status_of(e));
    RULE(status_of(e) == CL_COMPLETE, "releasing a queue must flush its commands");
    OK(clWaitForEvents(1, &e));
    OK(clReleaseEvent(e));
    OK(clReleaseMemObject(m));
    OK(clReleaseContext(ctx));
    return 0;
}
