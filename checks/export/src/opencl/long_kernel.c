/* A kernel spins as many times as its global offset says. This finds a count that takes 40 ms. */
static size_t long_spins = 1 << 10;

static void time_a_kernel(void) {
    const char *source = "__kernel void spin(void) { volatile uint x = 1;"
                         " for (uint i = get_global_offset(0); i > 0; i--) x = x * 3 + 1; }";
    cl_context context = clCreateContext(properties, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    require(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "a kernel that builds");
    cl_kernel kernel = clCreateKernel(program, "spin", NULL);
    /* A slow launch is tried again: it may have compiled the kernel. */
    for (int slow = 0; slow < 2 && long_spins < 1 << 30;) {
        struct timespec from, to;
        clock_gettime(CLOCK_MONOTONIC, &from);
        clEnqueueNDRangeKernel(queue, kernel, 1, &long_spins, (size_t[]){1}, NULL, 0, NULL, NULL);
        clFinish(queue);
        clock_gettime(CLOCK_MONOTONIC, &to);
        if (to.tv_sec - from.tv_sec + (to.tv_nsec - from.tv_nsec) / 1e9 > 0.04) slow++;
        else slow = 0, long_spins *= 2;
    }
    clReleaseKernel(kernel), clReleaseProgram(program);
    clReleaseCommandQueue(queue), clReleaseContext(context);
}
