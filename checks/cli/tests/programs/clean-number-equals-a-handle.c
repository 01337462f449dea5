// The kernel's parameter is a ulong, whatever address its value may be.
#include "case.h"

int main(void) {
    setup();
    const char *source = "kernel void tagged(ulong tag) {}";
    cl_program p = clCreateProgramWithSource(ctx, 1, &source, NULL, &err); OK(err);
    OK(clBuildProgram(p, 1, &dev, "", NULL, NULL));
    cl_kernel k = clCreateKernel(p, "tagged", &err); OK(err);
    cl_mem m = new_buffer(64);
    cl_ulong tag = (cl_ulong)m;
    OK(clReleaseMemObject(m));
    OK(clSetKernelArg(k, 0, sizeof tag, &tag));
    OK(launch(k));
    OK(clFinish(q));
    OK(clReleaseKernel(k));
    OK(clReleaseProgram(p));
    return teardown();
}
