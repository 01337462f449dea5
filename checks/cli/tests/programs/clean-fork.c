// Parent and child each release their own copy of a buffer, and the child leaves the rest.
// unchecked: a handle of unknown origin
#include "case.h"

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    pid_t child = fork();
    OK(clReleaseMemObject(m));
    if (child == 0) _exit(0);
    int status;
    wait(&status);
    printf("child: %d\n", status);
    return teardown();
}
