// Ends with as many buffers as its second argument says, in the way that the first says.
#include "case.h"

static atomic_int has_begun;

static void CL_CALLBACK linger(cl_event e, cl_int status, void *unused) {
    has_begun = 1;
    sleep(60);
}

static void *call_back(void *unused) {
    cl_event e = new_user_event();
    OK(clSetEventCallback(e, CL_COMPLETE, linger, NULL));
    OK(clSetUserEventStatus(e, CL_COMPLETE));
    return NULL;
}

int main(int argc, char **argv) {
    setup();
    for (int i = atoi(argv[2]); i > 0; i--) new_buffer(64);
    if (!strcmp(argv[1], "exec")) execlp("sleep", "sleep", "0.1", NULL);
    if (!strcmp(argv[1], "daemon")) {
        if (fork()) _exit(0);
        usleep(100000);
        pick_device();
        setup();
        new_buffer(64); /* DAEMON */
        teardown();
        _exit(0);
    }
    if (!strcmp(argv[1], "callback")) {
        pthread_t thread;
        pthread_create(&thread, NULL, call_back, NULL);
        while (!has_begun) usleep(1000);
        teardown();
        _exit(0);
    }
    return 0;
}
