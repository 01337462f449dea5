// Makes as many contexts as its argument says, each with an error callback and a destructor.
#include "case.h"

static void CL_CALLBACK on_error(const char *text, const void *details, size_t size, void *data) {
    printf("%s, with %s\n", text, (const char *)data);
}

static void CL_CALLBACK on_deletion(cl_context context, void *data) { puts("destroyed"); }

int main(int argc, char **argv) {
    pick_device();
    for (int left = atoi(argv[1]); left > 0; left--) {
        ctx = clCreateContext(NULL, 1, &dev, on_error, "data", &err);
        OK(err);
        OK(clSetContextDestructorCallback(ctx, on_deletion, NULL));
        OK(clReleaseContext(ctx));
    }
    return 0;
}
