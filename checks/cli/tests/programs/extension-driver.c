// A vendor's library with two platforms, which do nothing but hand out objects. Each has a USM
// allocator of its own. Both have command buffers, in the revision that the variable REVISION says.
#include "case.h"
#include <CL/cl_icd.h>

typedef struct { cl_icd_dispatch *table; } Object;
static cl_icd_dispatch table;
static Object platforms[2] = {{&table}, {&table}}, device = {&table};

static void *make(cl_int *code) {
    Object *object = malloc(64);
    object->table = &table;
    if (code) *code = CL_SUCCESS;
    return object;
}

static cl_int answer(const void *bytes, size_t size, void *value, size_t *size_out) {
    if (value) memcpy(value, bytes, size);
    if (size_out) *size_out = size;
    return CL_SUCCESS;
}

static cl_int info(Object *object, cl_uint name, size_t room, void *value, size_t *size) {
    const char *text = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "OpenCL 3.0 mock";
    int major, minor, patch;
    sscanf(getenv("REVISION"), "%d.%d.%d", &major, &minor, &patch);
    cl_name_version list[] = {{CL_MAKE_VERSION(0, 9, 6), "cl_khr_command_buffer_multi_device"},
                              {CL_MAKE_VERSION(major, minor, patch), "cl_khr_command_buffer"}};
    switch (name) {
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: return answer(list, sizeof list, value, size);
    case CL_CONTEXT_DEVICES: return answer(&(Object *){&device}, sizeof(void *), value, size);
    case CL_DEVICE_PLATFORM: return answer(&(Object *){platforms}, sizeof(void *), value, size);
    case CL_DEVICE_SVM_CAPABILITIES: return CL_INVALID_VALUE;
    default: return answer(text, strlen(text) + 1, value, size);
    }
}

static cl_int device_ids(Object *platform, cl_device_type type, cl_uint room, Object **all, cl_uint *count) {
    if (all) *all = &device;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int succeed(void) { return CL_SUCCESS; }
static void *make_of_4(void *a, void *b, void *c, cl_int *code) { return make(code); }
static void *make_of_5(void *a, void *b, void *c, void *d, cl_int *code) { return make(code); }
static void *make_of_6(void *a, void *b, void *c, void *d, void *e, cl_int *code) { return make(code); }
static void *allocate_first(void *a, void *b, void *c, void *d, cl_int *code) { return puts("first"), make(code); }
static void *allocate_second(void *a, void *b, void *c, void *d, cl_int *code) { return puts("second"), make(code); }

static cl_int enqueue_buffer(cl_uint queues, void *list, void *buffer, cl_uint waits, void *after, void **event) {
    if (event) *event = make(NULL);
    return CL_SUCCESS;
}

/* Half of its arguments come on the stack. */
static cl_int fill(void *buffer, void *queue, void *properties, void *memory, const int *pattern, size_t width,
                   size_t offset, size_t size, cl_uint waits, void *after, cl_uint *point, void *handle) {
    *point = *pattern + size;
    return CL_SUCCESS;
}

static void *find_function(Object *platform, const char *name) {
    if (!strcmp(name, "clHostMemAllocINTEL")) return platform == platforms ? allocate_first : allocate_second;
    if (!strcmp(name, "clCreateCommandBufferKHR") || !strcmp(name, "clCreateProgramWithILKHR")) return make_of_4;
    if (!strcmp(name, "clEnqueueCommandBufferKHR")) return enqueue_buffer;
    if (!strcmp(name, "clCommandFillBufferKHR")) return fill;
    return succeed;
}

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *all, cl_uint *count) {
    table.clGetPlatformInfo = (void *)info;
    table.clGetDeviceInfo = (void *)info;
    table.clGetContextInfo = (void *)info;
    table.clGetDeviceIDs = (void *)device_ids;
    table.clCreateContext = (void *)make_of_6;
    table.clCreateCommandQueue = (void *)make_of_4;
    table.clCreateBuffer = (void *)make_of_5;
    table.clReleaseContext = (void *)succeed;
    table.clReleaseCommandQueue = table.clFinish = (void *)succeed;
    table.clReleaseMemObject = (void *)succeed;
    table.clReleaseProgram = (void *)succeed;
    table.clReleaseEvent = (void *)succeed;
    table.clGetExtensionFunctionAddressForPlatform = (void *)find_function;
    for (cl_uint n = 0; all && n < room && n < 2; n++) all[n] = (cl_platform_id)&platforms[n];
    if (count) *count = 2;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    return !strcmp(name, "clIcdGetPlatformIDsKHR") ? (void *)clIcdGetPlatformIDsKHR
           : !strcmp(name, "clGetPlatformInfo")    ? (void *)info
                                                   : NULL;
}
