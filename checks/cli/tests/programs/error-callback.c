// The context's error callback is passed what the driver passed. Oclgrind loses the user data.
#include "case.h"

static void CL_CALLBACK on_error(const char *text, const void *details, size_t size, void *data) {
    printf("told, with %s\n", data ? (const char *)data : "no data");
}

int main(void) {
    pick_device();
    ctx = clCreateContext(NULL, 1, &dev, on_error, "data", &err);
    OK(err);
    q = new_queue();
    for (int i = 0; i < 2; i++) clCreateBuffer(ctx, CL_MEM_READ_WRITE, 0, NULL, &err);
    return teardown();
}
