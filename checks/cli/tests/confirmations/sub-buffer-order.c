/* clReleaseMemObject: a buffer is deleted only after its sub-buffers. */
#include "common.h"

int main(void) {
    static atomic_int parent_rank, sub_rank;
    set_up();
    cl_mem parent = new_buffer();
    cl_buffer_region region = {0, 64};
    cl_mem sub = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    OK(error);
    OK(clSetMemObjectDestructorCallback(parent, note_rank, &parent_rank));
    OK(clSetMemObjectDestructorCallback(sub, note_rank, &sub_rank));
    OK(clReleaseMemObject(parent));
    OK(clReleaseMemObject(sub));
    AWAIT(parent_rank && sub_rank);
    FAULT_UNLESS(sub_rank == 1 && parent_rank == 2, "ranks: sub-buffer %d, parent %d", sub_rank,
                 parent_rank);
}
