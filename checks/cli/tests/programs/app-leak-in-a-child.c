// expect: leak.reference
// The fault is in a child process, whose handles have the same addresses as those of its parent.
#include "case.h"

int main(int argc, char **argv) {
    setup();
    if (argc > 1) {
        new_buffer(64); /* FAULT */
        return teardown();
    }
    cl_mem m = new_buffer(64);
    if (fork() == 0) execl(argv[0], argv[0], "child", NULL);
    wait(NULL);
    OK(clReleaseMemObject(m));
    return teardown();
}
