// oclgrind: buffer.outlives-sub-buffers
// Rules: a parent buffer is not deleted before its sub-buffers; an object's destructor
// callbacks run newest first. Parent callbacks are a, b and the sub-buffer's x, y: want "yxba".
#include "case.h"
static char order[16];
static atomic_int slot, calls;

static void CL_CALLBACK note(cl_mem m, void *tag) {
    order[slot++ & 7] = *(char *)tag;
    calls++;
}

int main(void) {
    setup();
    cl_mem parent = new_buffer(4096);
    cl_buffer_region r = {0, 64};
    cl_mem sub = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &r, &err);
    OK(err);
    OK(clSetMemObjectDestructorCallback(parent, note, "a"));
    OK(clSetMemObjectDestructorCallback(parent, note, "b"));
    OK(clSetMemObjectDestructorCallback(sub, note, "x"));
    OK(clSetMemObjectDestructorCallback(sub, note, "y"));
    OK(clReleaseMemObject(parent));
    usleep(50000);
    RULE(calls == 0, "the parent was destroyed while its sub-buffer was held");
    OK(clReleaseMemObject(sub));
    AWAIT(calls >= 4);
    printf("order: %s\n", order);
    RULE(!strcmp(order, "yxba"),
         "want the sub-buffer's callbacks, then the parent's, each newest first");
    return teardown();
}
