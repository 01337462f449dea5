// hangs: rusticl oclgrind
// rusticl: callback.despite-later-commands
// Disputed: a callback may set a user event that a later command on the same queue waits for.
// A driver that reads it otherwise hangs. (Host functions in a stream are built this way.)
#include "case.h"
static atomic_int calls;

static void CL_CALLBACK open_gate(cl_event e, cl_int s, void *gate) {
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    calls++;
}

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    cl_event start = new_user_event(), gate[2], e[3];
    e[0] = write_42(m, start);
    for (int i = 0; i < 2; i++) {
        gate[i] = new_user_event();
        OK(clSetEventCallback(e[i], CL_COMPLETE, open_gate, gate[i]));
        OK(clEnqueueBarrierWithWaitList(q, 1, &gate[i], &e[i + 1]));
    }
    OK(clSetUserEventStatus(start, CL_COMPLETE));
    OK(clFinish(q));
    AWAIT(calls == 2);
    printf("calls=%d\n", calls);
    RULE(calls == 2 && read_int(m) == 42, "both callbacks must run and the queue must stay usable");
    for (int i = 0; i < 3; i++) {
        OK(clReleaseEvent(e[i]));
        OK(clReleaseEvent(i < 2 ? gate[i] : start));
    }
    OK(clReleaseMemObject(m));
    return teardown();
}
