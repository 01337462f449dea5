// On every platform, uses the extension that its first argument names, and makes the mistake that
// its second names. Few systems have headers that are new enough, so it gives the types itself.
#include "case.h"

static cl_platform_id platform;
static const char *mistake;

static int makes(const char *name) { return !strcmp(mistake, name); }

static void *find(const char *name) {
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function) exit(77);
    return function;
}

#define FIND(result, name, ...) result (*name)(__VA_ARGS__) = find(#name)

static void use_usm(void) {
    FIND(char *, clHostMemAllocINTEL, cl_context, void *, size_t, cl_uint, cl_int *);
    FIND(cl_int, clEnqueueMemFillINTEL, cl_command_queue, void *, void *, size_t, size_t, cl_uint, void *, void *);
    FIND(cl_int, clMemFreeINTEL, cl_context, void *);
    FIND(cl_int, clMemBlockingFreeINTEL, cl_context, void *);
    char *memory = clHostMemAllocINTEL(ctx, NULL, 64, 0, &err);
    OK(err);
    OK(clEnqueueMemFillINTEL(q, memory + 16, &(int){7}, sizeof(int), 16, 0, NULL, NULL));
    if (makes("no-wait") || makes("blocking-free")) usleep(100000);
    else OK(clFinish(q));
    if (makes("blocking-free")) OK(clMemBlockingFreeINTEL(ctx, memory));
    else if (!makes("leak")) OK(clMemFreeINTEL(ctx, memory));
    OK(clMemFreeINTEL(ctx, NULL));
    OK(clFinish(q));
}

static void use_command_buffer(void) {
    FIND(void *, clCreateCommandBufferKHR, cl_uint, cl_command_queue *, void *, cl_int *);
    FIND(cl_int, clCommandFillBufferKHR, void *, void *, void *, cl_mem, void *, size_t, size_t, size_t, cl_uint,
         void *, cl_uint *, void *);
    FIND(cl_int, clFinalizeCommandBufferKHR, void *);
    FIND(cl_int, clEnqueueCommandBufferKHR, cl_uint, void *, void *, cl_uint, void *, cl_event *);
    FIND(cl_int, clReleaseCommandBufferKHR, void *);
    cl_mem buffer = new_buffer(64);
    cl_uint point = 0;
    cl_event event;
    void *commands = clCreateCommandBufferKHR(1, &q, NULL, &err);
    OK(err);
    if (makes("early-release")) OK(clReleaseMemObject(buffer));
    OK(clCommandFillBufferKHR(commands, NULL, NULL, buffer, &(int){7}, sizeof(int), 0, 16, 0, NULL, &point, NULL));
    printf("point %u\n", point);
    if (!makes("early-release")) OK(clReleaseMemObject(buffer));
    OK(clFinalizeCommandBufferKHR(commands));
    OK(clEnqueueCommandBufferKHR(0, NULL, commands, 0, NULL, &event));
    OK(clFinish(q));
    if (!makes("leaked-event")) OK(clReleaseEvent(event));
    if (!makes("leak")) OK(clReleaseCommandBufferKHR(commands));
}

static void use_il(void) {
    /* SPIR-V with nothing but its capabilities and memory model. */
    static const cl_uint il[] = {0x07230203, 0x10000, 0, 1, 0, 0x20011, 4, 0x20011, 5, 0x20011, 6, 0x3000e, 2, 2};
    FIND(cl_program, clCreateProgramWithILKHR, cl_context, const void *, size_t, cl_int *);
    cl_program program = clCreateProgramWithILKHR(ctx, il, sizeof il, &err);
    OK(err);
    if (!makes("leak")) OK(clReleaseProgram(program));
}

static void use_untracked(void) {
    FIND(cl_int, clSetContentSizeBufferPoCL, cl_mem, cl_mem);
    cl_mem buffer = new_buffer(64), size = new_buffer(8);
    OK(clSetContentSizeBufferPoCL(buffer, size));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseMemObject(size));
}

int main(int argc, char **argv) {
    cl_platform_id all[8];
    cl_uint count;
    mistake = argv[2];
    setvbuf(stdout, NULL, _IONBF, 0);
    OK(clGetPlatformIDs(8, all, &count));
    for (cl_uint n = 0; n < count && n < 8; n++) {
        OK(clGetDeviceIDs(platform = all[n], CL_DEVICE_TYPE_ALL, 1, &dev, NULL));
        setup();
        if (!strcmp(argv[1], "usm")) use_usm();
        if (!strcmp(argv[1], "commands")) use_command_buffer();
        if (!strcmp(argv[1], "il")) use_il();
        if (!strcmp(argv[1], "untracked")) use_untracked();
        teardown();
    }
    return 0;
}
