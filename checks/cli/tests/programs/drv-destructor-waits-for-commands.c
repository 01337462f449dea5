// Rule: a buffer is not destroyed before the commands using it finish. The destructor reuses
// the host memory, as it may; a copy that sees that shows the callback came early.
#include "case.h"

enum { N = 16 << 20 };

static atomic_int gone;

static void CL_CALLBACK on_destroy(cl_mem m, void *host) {
    ((int *)host)[N / 4 - 1] = -1;
    gone++;
}

int main(void) {
    setup();
    int *host = aligned_alloc(4096, N), last = 0;
    memset(host, 0, N);
    host[N / 4 - 1] = 42;
    cl_mem src = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, N, host, &err);
    OK(err);
    cl_mem dst = new_buffer(N);
    OK(clSetMemObjectDestructorCallback(src, on_destroy, host));
    for (int i = 0; i < 4; i++) OK(clEnqueueCopyBuffer(q, src, dst, 0, 0, N, 0, NULL, NULL));
    OK(clReleaseMemObject(src));
    int at_release = gone;
    OK(clEnqueueReadBuffer(q, dst, CL_TRUE, N - 4, 4, &last, 0, NULL, NULL));
    OK(clFinish(q));
    int at_finish = gone;
    OK(clReleaseMemObject(dst));
    teardown();
    AWAIT(gone);
    printf("destructor calls: %d at release, %d at finish, %d at end; copied %d\n", at_release,
           at_finish, gone, last);
    RULE(last == 42, "the destructor ran before the copy");
    RULE(gone == 1, "the destructor must run exactly once");
    free(host);
    return 0;
}
