// The driver that REAL_DRIVER names, except that it crashes when a user event is set. With LATE_LISTS
// it does so only if the list of a waiting migration has changed by then. A layer could not play
// this part, since chaos lies beneath the layers.
#include "case.h"
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <sys/mman.h>

static void *real(const char *name) { return dlsym(dlopen(getenv("REAL_DRIVER"), RTLD_LAZY), name); }

static cl_icd_dispatch next;
static const cl_mem *migrating;
static cl_mem first;

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *list,
                      cl_mem_migration_flags flags, cl_uint waits, const cl_event *after, cl_event *event) {
    if (waits) migrating = list, first = *list;
    return next.clEnqueueMigrateMemObjects(queue, count, list, flags, waits, after, event);
}

static cl_int set_status(cl_event event, cl_int status) {
    if (!getenv("LATE_LISTS") || (migrating && *migrating != first)) abort();
    migrating = NULL;
    return next.clSetUserEventStatus(event, status);
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count);

void *clGetExtensionFunctionAddress(const char *name) {
    void *(*find)(const char *) = real("clGetExtensionFunctionAddress");
    return strcmp(name, "clIcdGetPlatformIDsKHR") ? find(name) : list_platforms;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    void *(*find)(const char *) = real("clGetExtensionFunctionAddress");
    cl_int code = ((typeof(list_platforms) *)find("clIcdGetPlatformIDsKHR"))(room, platforms, count);
    if (!code && platforms && !next.clFinish) {
        cl_icd_dispatch *table = *(cl_icd_dispatch **)platforms[0];
        size_t start = (size_t)table & -getpagesize();
        mprotect((void *)start, (size_t)(table + 1) - start, PROT_READ | PROT_WRITE);
        next = *table;
        table->clSetUserEventStatus = set_status;
        table->clEnqueueMigrateMemObjects = migrate;
    }
    return code;
}
