// A thread will set the user event, once it has passed two minutes as the argument says.
#include "case.h"
#include <poll.h>
#include <semaphore.h>
#include <time.h>

static cl_event gate;

static void *open_gate(void *how) {
    sem_t never;
    sem_init(&never, 0, 0);
    for (struct timespec end = {time(NULL) + 120}; time(NULL) < end.tv_sec;) {
        if (!strcmp(how, "sleeps")) sleep(120);
        if (!strcmp(how, "polls")) poll(NULL, 0, 120000);
        if (!strcmp(how, "waits")) sem_timedwait(&never, &end);
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    setup();
    gate = new_user_event();
    OK(clEnqueueMarkerWithWaitList(q, 1, &gate, NULL));
    if (strcmp(argv[1], "never")) pthread_create(&thread, NULL, open_gate, argv[1]);
    OK(clFinish(q));
}
