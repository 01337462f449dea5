// The last releases come from an exit handler that runs late, and from a destructor after it.
#include "case.h"
static cl_mem m;

static void release_buffer(void) { OK(clReleaseMemObject(m)); }

__attribute__((destructor)) static void release_the_rest(void) { teardown(); }

int main(void) {
    atexit(release_buffer);
    setup();
    m = new_buffer(64);
    return 0;
}
