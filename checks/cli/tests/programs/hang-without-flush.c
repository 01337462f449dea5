// The program waits for a callback, and nothing makes the driver start its command.
#include "case.h"
static pthread_barrier_t done;

static void CL_CALLBACK on_complete(cl_event e, cl_int status, void *unused) {
    pthread_barrier_wait(&done);
}

int main(void) {
    setup();
    pthread_barrier_init(&done, NULL, 2);
    cl_event e = write_42(new_buffer(64), NULL);
    OK(clSetEventCallback(e, CL_COMPLETE, on_complete, NULL));
    pthread_barrier_wait(&done);
}
