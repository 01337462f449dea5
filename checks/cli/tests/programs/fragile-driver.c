// The driver that REAL_DRIVER names, except that it crashes when a user event is set. A layer could
// not play this part, since chaos lies beneath the layers.
#include "case.h"
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <sys/mman.h>

static void *real(const char *name) { return dlsym(dlopen(getenv("REAL_DRIVER"), RTLD_LAZY), name); }

static cl_int crash(cl_event event, cl_int status) { abort(); }

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count);

void *clGetExtensionFunctionAddress(const char *name) {
    void *(*find)(const char *) = real("clGetExtensionFunctionAddress");
    return strcmp(name, "clIcdGetPlatformIDsKHR") ? find(name) : list_platforms;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    void *(*find)(const char *) = real("clGetExtensionFunctionAddress");
    cl_int code = ((typeof(list_platforms) *)find("clIcdGetPlatformIDsKHR"))(room, platforms, count);
    if (!code && platforms) {
        void **slot = (void **)&(*(cl_icd_dispatch **)platforms[0])->clSetUserEventStatus;
        size_t page = getpagesize();
        mprotect((void *)((size_t)slot & -page), page, PROT_READ | PROT_WRITE);
        *slot = crash;
    }
    return code;
}
