// Two threads wait for work behind a user event that nobody sets.
#include "case.h"

static void *finish(void *unused) {
    clFinish(q);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    setup();
    cl_event gate = new_user_event(), e = write_42(new_buffer(64), gate);
    pthread_create(&thread, NULL, finish, NULL);
    clWaitForEvents(1, &e);
}
