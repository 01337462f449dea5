// No fault: a thread will set the user event, once it has computed or slept for two minutes.
#include "case.h"
#include <time.h>

static cl_event gate;

static void *open_gate(void *how) {
    for (time_t start = time(NULL); time(NULL) < start + 120;)
        if (!strcmp(how, "sleeps")) sleep(120);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    setup();
    gate = new_user_event();
    OK(clEnqueueMarkerWithWaitList(q, 1, &gate, NULL));
    pthread_create(&thread, NULL, open_gate, argv[1]);
    OK(clFinish(q));
}
