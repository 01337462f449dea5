/* Shared by every program here. README.md gives the exit statuses. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* _exit, since a driver in this state may hang or crash on the way out and hide the verdict. */
#define STOP(status, ...) do { printf(__VA_ARGS__); puts(""); _exit(status); } while (0)
#define FAULT_UNLESS(holds, ...) do { if (!(holds)) STOP(1, "FAULT: " __VA_ARGS__); } while (0)
#define NEEDS(feature, name) do { if (!(feature)) STOP(77, "unsupported: needs " name); } while (0)

/* A call that only sets the stage. */
#define OK(call) do { cl_int code_ = (call); \
    if (code_) STOP(2, "line %d: unexpected error %d", __LINE__, code_); } while (0)

/* The call under test. */
#define EXPECT(call, wanted) do { cl_int code_ = (call); \
    FAULT_UNLESS(code_ == (wanted), "line %d gave %d, not " #wanted, __LINE__, code_); } while (0)

/* The standard sets no deadline, so "never" means "not within five seconds". */
#define AWAIT(condition) for (int ms_ = 0; ms_ < 5000 && !(condition); ms_++) usleep(1000)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int error;

static inline void report_hang(int signal) {
    static const char text[] = "FAULT: still blocked after 20 seconds\n";
    (void)signal;
    _exit(write(STDOUT_FILENO, text, sizeof text - 1) < 0 ? 2 : 1);
}

/* Makes a context and an in-order queue on the first device of the first platform. */
static inline void set_up(void) {
    cl_platform_id platform;
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGALRM, report_hang);
    alarm(20);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &error); OK(error);
    queue = clCreateCommandQueue(context, device, 0, &error); OK(error);
}

static inline int has_version(int major, int minor) {
    char text[1024];
    int its_major = 0, its_minor = 0;
    OK(clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof text, text, NULL));
    sscanf(text, "OpenCL %d.%d", &its_major, &its_minor);
    return its_major > major || (its_major == major && its_minor >= minor);
}

static inline cl_mem new_buffer(void) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, &error); OK(error);
    return buffer;
}

static inline cl_event new_user_event(void) {
    cl_event event = clCreateUserEvent(context, &error); OK(error);
    return event;
}

/* A sub-device with one compute unit. */
static inline cl_device_id new_sub_device(void) {
    cl_device_partition_property one[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    cl_device_id part;
    cl_uint most;
    OK(clGetDeviceInfo(device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES, sizeof most, &most, NULL));
    NEEDS(most > 1, "sub-devices");
    OK(clCreateSubDevices(device, one, 1, &part, NULL));
    return part;
}

/* A built program whose kernel `store` takes one buffer. */
static inline cl_program new_program(void) {
    const char *source = "kernel void store(global int *to) { *to = 7; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error); OK(error);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

static inline cl_kernel new_kernel(cl_program program) {
    cl_kernel kernel = clCreateKernel(program, "store", &error); OK(error);
    return kernel;
}

/* Enqueues a write that does not block. `after` is NULL or points to one event to wait for. */
static inline cl_int try_write(cl_mem buffer, const cl_event *after, cl_event *event) {
    static const int value = 42;
    return clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof value, &value, after != NULL,
                                after, event);
}

static inline cl_event enqueue_write(cl_mem buffer, const cl_event *after) {
    cl_event event;
    OK(try_write(buffer, after, &event));
    return event;
}

static inline cl_int status_of(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

/* An event callback that stores its status argument in an atomic_int. */
enum { NOT_CALLED = 99 };
static inline void CL_CALLBACK note_status(cl_event event, cl_int status, void *slot) {
    (void)event;
    *(atomic_int *)slot = status;
}

/* A destructor callback that stores its rank, from 1, in an atomic_int. */
static inline void CL_CALLBACK note_rank(cl_mem memory, void *slot) {
    static atomic_int calls;
    (void)memory;
    *(atomic_int *)slot = ++calls;
}
