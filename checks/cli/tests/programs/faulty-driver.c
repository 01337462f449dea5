// A layer that sits below Tenure's and so passes for the driver. It offers an extension function,
// and goes wrong as the variable FAULT says.
#include "case.h"
#include <CL/cl_layer.h>
typedef void(CL_CALLBACK *destructor)(cl_mem, void *);
typedef void(CL_CALLBACK *on_event)(cl_event, cl_int, void *);
static cl_icd_dispatch next, table;

static destructor first_callback;
static void *first_data;

static int has_fault(const char *name) { return getenv("FAULT") && !strcmp(getenv("FAULT"), name); }

static cl_int flush(cl_command_queue queue) {
    puts("the other layer was called");
    if (has_fault("crash")) abort();
    if (has_fault("again")) first_callback(NULL, first_data);
    while (has_fault("busy")) continue;
    if (has_fault("hang")) {
        for (unsigned left = 120; left > 0;) left = sleep(left);
        puts("nobody ended the hang");
    }
    return next.clFlush(queue);
}

static cl_int set_destructor(cl_mem m, destructor callback, void *data) {
    if (!first_callback) first_callback = callback, first_data = data;
    if (has_fault("twice")) next.clSetMemObjectDestructorCallback(m, callback, data);
    return next.clSetMemObjectDestructorCallback(m, callback, data);
}

typedef void(CL_CALLBACK *on_error)(const char *, const void *, size_t, void *);
static on_error report;
static void *report_data;

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices, on_error callback, void *data,
                                 cl_int *code) {
    report = callback, report_data = data;
    return next.clCreateContext(properties, count, devices, callback, data, code);
}

static cl_int release_context(cl_context context) {
    if (has_fault("late-error")) report("in time", NULL, 0, report_data);
    cl_int code = next.clReleaseContext(context);
    if (has_fault("late-error")) report("too late", NULL, 0, report_data);
    return code;
}

/* No fault: a command need not start before a flush, and so its callback need not come. */
static cl_int set_callback(cl_event e, cl_int status, on_event callback, void *data) {
    return has_fault("lazy") ? CL_SUCCESS : next.clSetEventCallback(e, status, callback, data);
}

static cl_mem create_unseen(cl_context context) {
    return next.clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL);
}

static void *find_function(const char *name) {
    return strcmp(name, "clCreateBufferTENURE") ? NULL : create_unseen;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_out) {
    if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (size_out) *size_out = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint length, const cl_icd_dispatch *target, cl_uint *length_out,
                   const cl_icd_dispatch **table_out) {
    size_t size = length * sizeof(void *) < sizeof next ? length * sizeof(void *) : sizeof next;
    memcpy(&next, target, size);
    table = next;
    table.clFlush = flush;
    table.clCreateContext = create_context;
    table.clReleaseContext = release_context;
    table.clSetMemObjectDestructorCallback = set_destructor;
    table.clSetEventCallback = set_callback;
    table.clGetExtensionFunctionAddress = find_function;
    *length_out = size / sizeof(void *);
    *table_out = &table;
    return CL_SUCCESS;
}
