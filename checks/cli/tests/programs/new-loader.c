// Plays a loader that knows only clInitLayerWithProperties, has as many slots as its argument says,
// and unloads its layers. Through the layer it releases a context twice.
#include "case.h"
#include <CL/cl_icd.h>
#include <dlfcn.h>

static cl_context create(void *properties, cl_device_type type, void *notify, void *data,
                         cl_int *code) {
    *code = CL_SUCCESS;
    return (cl_context)&ctx;
}

static cl_int release(cl_context context) { return CL_SUCCESS; }

int main(int argc, char **argv) {
    void *target[200] = {[5] = create, [7] = release};
    cl_icd_dispatch *table;
    cl_uint length;
    void *layer = dlopen(getenv("OPENCL_LAYERS"), RTLD_NOW);
    cl_int (*init)(cl_uint, void *, cl_uint *, void *, void *) =
        dlsym(layer, "clInitLayerWithProperties");
    cl_int (*deinit)(void) = dlsym(layer, "clDeinitLayer");
    OK(init(atoi(argv[1]), target, &length, &table, NULL));
    printf("slots: %u\n", length);
    cl_context context = table->clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    table->clReleaseContext(context);
    table->clReleaseContext(context);
    OK(deinit());
    return dlclose(layer);
}
