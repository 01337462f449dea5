// expect: leak.reference
// The event linking two commands is never released. A driver may keep the queue
// and context alive because of it; the one finding is the event.
#include "case.h"

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    cl_event first = write_42(m, NULL); /* FAULT: never released */
    cl_event second = write_42(m, first);
    OK(clWaitForEvents(1, &second));
    OK(clReleaseEvent(second));
    OK(clReleaseMemObject(m));
    return teardown();
}
