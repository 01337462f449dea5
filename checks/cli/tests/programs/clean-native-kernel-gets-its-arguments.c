// A native kernel gets its own bytes, with a pointer in place of its buffer, or NULL for none.
#include "case.h"

struct arguments {
    int addend;
    void *buffer;
};

static void CL_CALLBACK add(void *block) {
    struct arguments *given = block;
    *(int *)given->buffer += given->addend;
}

static void CL_CALLBACK show(void *block) { printf("no arguments: %p\n", block); }

int main(void) {
    setup();
    cl_mem m = new_buffer(64);
    OK(clReleaseEvent(write_42(m, NULL)));
    struct arguments own = {8, m};
    const void *place = &own.buffer;
    OK(clEnqueueNativeKernel(q, add, &own, sizeof own, 1, &m, &place, 0, NULL, NULL));
    own.addend = 0;
    RULE(read_int(m) == 50, "the kernel adds to the buffer");
    OK(clEnqueueNativeKernel(q, show, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    OK(clFinish(q));
    SHOW(clEnqueueNativeKernel(q, show, NULL, 8, 0, NULL, NULL, 0, NULL, NULL));
    SHOW(clEnqueueNativeKernel(q, NULL, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    OK(clReleaseMemObject(m));
    return teardown();
}
