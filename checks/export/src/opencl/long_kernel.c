/* A kernel spins as many times as its global offset says. This finds a count that takes LONG_MS. */
static size_t long_spins = FEWEST_SPINS;

static void time_a_kernel(void) {
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_context context = clCreateContext(properties, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &timed_source, NULL, NULL);
    require(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "a kernel that builds");
    cl_kernel kernel = clCreateKernel(program, timed_name, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    /* A slow launch is tried again: it may have compiled the kernel. */
    for (int slow = 0; slow < 2 && long_spins <= MOST_SPINS;) {
        struct timespec from, to;
        size_t one = 1;
        clock_gettime(CLOCK_MONOTONIC, &from);
        int code = clEnqueueNDRangeKernel(queue, kernel, 1, &long_spins, &one, NULL, 0, NULL, NULL);
        require(!code && !clFinish(queue), "a kernel that runs");
        clock_gettime(CLOCK_MONOTONIC, &to);
        if ((to.tv_sec - from.tv_sec) * 1e3 + (to.tv_nsec - from.tv_nsec) / 1e6 >= LONG_MS) slow++;
        else slow = 0, long_spins *= 2;
    }
    if (long_spins > MOST_SPINS) long_spins = UNTIMED_SPINS; /* A large count is never used on trust. */
    clReleaseKernel(kernel), clReleaseMemObject(buffer), clReleaseProgram(program);
    clReleaseCommandQueue(queue), clReleaseContext(context);
}
