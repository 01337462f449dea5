// Rule: a command does not run unless its wait list completed. Refusing the enqueue or leaving
// the command unfinished is only printed: how the error propagates is not specified.
#include "case.h"

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    cl_event w = write_42(m, NULL), gate = new_user_event(), e = NULL;
    OK(clFinish(q));
    OK(clSetUserEventStatus(gate, -5));
    static int host;
    cl_int r = clEnqueueReadBuffer(q, m, CL_FALSE, 0, sizeof host, &host, 1, &gate, &e);
    printf("enqueue -> %d\n", r);
    if (r == CL_SUCCESS) {
        SHOW(clFlush(q));
        AWAIT(status_of(e) <= 0);
        cl_int s = status_of(e);
        printf("status=%d host=%d\n", s, host);
        RULE(s != CL_COMPLETE && host == 0,
             "a command with a failed dependency ran or reported success");
        clReleaseEvent(e);
    }
    clReleaseEvent(gate);
    clReleaseEvent(w);
    clReleaseMemObject(m); /* results now implementation-defined */
    clReleaseCommandQueue(q);
    clReleaseContext(ctx);
    return 0;
}
