/* clReleaseMemObject: a buffer is not deleted while its sub-buffer's destructor still runs. */
#include "common.h"

static atomic_int parent_rank, sub_rank;

static void CL_CALLBACK note_rank_slowly(cl_mem memory, void *slot) {
    for (volatile int spin = 0; spin < 20000000; spin++) {}
    note_rank(memory, slot);
}

int main(void) {
    set_up();
    cl_mem parent = new_buffer();
    cl_buffer_region region = {0, 64};
    cl_mem sub = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    OK(error);
    OK(clSetMemObjectDestructorCallback(parent, note_rank, &parent_rank));
    OK(clSetMemObjectDestructorCallback(sub, note_rank_slowly, &sub_rank));
    OK(clReleaseMemObject(parent));
    OK(clReleaseMemObject(sub));
    AWAIT(parent_rank && sub_rank);
    FAULT_UNLESS(sub_rank == 1, "the parent's destructor ended first");
}
