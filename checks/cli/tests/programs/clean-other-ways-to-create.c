// Objects come several at a time, from a device type, and through the linker.
#include "case.h"

static void CL_CALLBACK on_linked(cl_program p, void *linked) { *(cl_program *)linked = p; }

int main(void) {
    ctx = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    OK(clGetContextInfo(ctx, CL_CONTEXT_DEVICES, sizeof dev, &dev, NULL));
    q = clCreateCommandQueueWithProperties(ctx, dev, NULL, NULL);

    const char *source = "kernel void one(ulong n) {} kernel void two(local int *p) {}";
    cl_program part = clCreateProgramWithSource(ctx, 1, &source, NULL, NULL), called_back = NULL;
    OK(clCompileProgram(part, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    cl_program whole = clLinkProgram(ctx, 0, NULL, "", 1, &part, on_linked, &called_back, NULL);
    AWAIT(called_back);
    printf("called back with the program: %d\n", called_back == whole);

    cl_kernel kernels[3];
    OK(clCreateKernelsInProgram(whole, 3, kernels, NULL));
    for (int i = 0; i < 2; i++) {
        cl_ulong no_handle = 0x12345678;
        SHOW(clSetKernelArg(kernels[i], 0, sizeof no_handle, &no_handle));
        OK(clReleaseKernel(kernels[i]));
    }
    OK(clReleaseProgram(part));
    OK(clReleaseProgram(whole));
    return teardown();
}
