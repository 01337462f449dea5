// Leaks a buffer, then ends as its argument says.
#include "case.h"

static void *crash(void *unused) {
    usleep(100000);
    return *(void *volatile *)NULL;
}

int main(int argc, char **argv) {
    setup();
    new_buffer(64);
    teardown();
    if (!strcmp(argv[1], "_exit")) _exit(0);
    if (!strcmp(argv[1], "kill")) raise(SIGKILL);
    if (!strcmp(argv[1], "term")) raise(SIGTERM);
    if (!strcmp(argv[1], "abort")) abort();
    if (!strcmp(argv[1], "crash")) crash(NULL);
    if (!strcmp(argv[1], "exec")) execl(argv[0], argv[0], "7", NULL);
    if (!strcmp(argv[1], "wild-list")) SHOW(clEnqueueMarkerWithWaitList(NULL, 3, (void *)24, NULL));
    if (!strcmp(argv[1], "crash-beside-a-call")) {
        pthread_t thread;
        setup();
        pthread_create(&thread, NULL, crash, NULL);
        clFlush(q);
    }
    return atoi(argv[1]);
}
