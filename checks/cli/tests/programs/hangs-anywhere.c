// Hangs where the argument says, beside threads that make no call.
#include "case.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Only its frame pointer leads to its caller, and pause() does not save that.
static void doze(void) {
    volatile char room[500] = {0};
    pause(); /* DOZE */
}

static void *idle(void *unused) {
    for (;;) doze(); /* IDLE */
}

static void *spin(void *unused) {
    for (volatile int turns = 0;; turns++) {} /* SPIN */
}

static void on_free(cl_mem buffer, void *unused) {
    pthread_mutex_lock(&lock); /* STUCK */
}

static void on_signal(int number) {
    char room[300];
    puts(strcpy(room, "hanging"));
    sleep(120); /* HANDLER */
}

static void at_exit(void) {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1); /* EXIT */
}

int main(int argc, char **argv) {
    pthread_t thread;
    setup();
    for (int i = 0; i < 3; i++) pthread_create(&thread, NULL, idle, NULL);
    if (!strcmp(argv[1], "exit")) return atexit(at_exit);

    pthread_create(&thread, NULL, spin, NULL);
    cl_mem buffer = new_buffer(64);
    OK(clSetMemObjectDestructorCallback(buffer, on_free, NULL)); /* REGISTRATION */
    pthread_mutex_lock(&lock);
    OK(clReleaseMemObject(buffer)); /* RELEASE */
}
