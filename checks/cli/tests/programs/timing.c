/* Bugs that leave no trace in the calls, and legal programs that chaos must not harm: `timing CASE`.
   A comment in a case names a seed and the rule of its one finding, on the line where that shows.
   With `once`, one run finds it. `other` marks the other party. A case with no comment is legal. */
#define _GNU_SOURCE
#include "case.h"
#include <assert.h>
#include <dlfcn.h>
#include <sys/resource.h>

#define NO_EVENTS 0, NULL, NULL
/* Exported, so that `main` finds it by its name. */
#define CASE(name) void name(void)
#define EXPECT(holds) RULE(holds, #holds)

static cl_command_queue other;
static cl_mem m, n;
static atomic_int flag;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t raised = PTHREAD_COND_INITIALIZER;

static void raise_flag(void) {
    pthread_mutex_lock(&lock);
    flag++;
    pthread_cond_broadcast(&raised);
    pthread_mutex_unlock(&lock);
}

static void await_flag(int count) {
    pthread_mutex_lock(&lock);
    while (flag < count) pthread_cond_wait(&raised, &lock);
    pthread_mutex_unlock(&lock);
}

static void on_event(cl_event event, cl_int status, void *data) { raise_flag(); }
static void on_deletion(cl_mem memory, void *data) { raise_flag(); }
static void on_build(cl_program program, void *data) { raise_flag(); }

static cl_int fill(cl_command_queue queue, cl_mem memory, int value, cl_event *event) {
    return clEnqueueFillBuffer(queue, memory, &value, sizeof value, 0, 64, 0, NULL, event);
}

static cl_program new_program(void) {
    const char *source = "kernel void seven(global int *p) { *p = 7; }";
    return clCreateProgramWithSource(ctx, 1, &source, NULL, NULL);
}

/* ---- Bugs ---- */

CASE(destination_read_after_a_sleep) {
    int value = 0;
    OK(fill(q, m, 5, NULL) || clFinish(q));
    OK(clEnqueueReadBuffer(q, m, CL_FALSE, 0, 4, &value, NO_EVENTS)); /* 0 host.in-use */
    OK(clFlush(q));
    usleep(100000);
    int seen = value;
    OK(clFinish(q)); /* other */
    EXPECT(seen == 5);
}

CASE(wrong_number_is_only_printed) {
    int value = 0;
    OK(fill(q, m, 5, NULL) || clFinish(q));
    OK(clEnqueueReadBuffer(q, m, CL_FALSE, 0, 4, &value, NO_EVENTS)); /* 0 host.in-use */
    OK(clFlush(q) || usleep(20000));
    printf("sum %d\nat %ld\n", value, (long)getpid());
    OK(clFinish(q));
}

CASE(wrong_result_is_only_printed) {
    static int values[1 << 20];
    cl_mem large = new_buffer(sizeof values);
    OK(clEnqueueFillBuffer(q, large, &(int){5}, 4, 0, sizeof values, NO_EVENTS));
    OK(clEnqueueReadBuffer(q, large, CL_FALSE, 0, sizeof values, values, NO_EVENTS)); /* 0 host.in-use */
    printf("process %d: %s\n", getpid(), values[(1 << 20) - 1] == 5 ? "right" : "wrong");
    OK(clFinish(q) || clReleaseMemObject(large));
}

static void set_flag(void *arguments) { flag = 1; }

CASE(other_queue_assumed_done) {
    OK(clEnqueueNativeKernel(other, set_flag, NULL, 0, 0, NULL, NULL, NO_EVENTS)); /* 0 timing.late-command */
    OK(clFlush(other) || fill(q, m, 1, NULL) || clFinish(q));
    usleep(100000);
    int seen = flag;
    OK(clFinish(other));
    EXPECT(seen);
}

CASE(callback_assumed_after_finish) {
    cl_event event = write_42(m, NULL);
    OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL)); /* 0 timing.late-callback */
    OK(clFinish(q)); /* other */
    usleep(100000);
    assert(flag);
    OK(clReleaseEvent(event));
}

CASE(destructor_assumed_after_release) {
    cl_mem memory = new_buffer(64);
    OK(clSetMemObjectDestructorCallback(memory, on_deletion, NULL)); /* 0 timing.late-callback */
    OK(clReleaseMemObject(memory)); /* other */
    usleep(100000);
    EXPECT(flag);
}

CASE(build_assumed_done) {
    cl_program program = new_program();
    OK(clBuildProgram(program, 1, &dev, "", on_build, NULL)); /* 0 timing.late-callback */
    cl_kernel kernel = clCreateKernel(program, "seven", &err); /* other */
    OK(err || clReleaseKernel(kernel) || clReleaseProgram(program));
}

CASE(lock_held_across_registration) {
    cl_event event = write_42(m, NULL);
    pthread_mutex_lock(&lock);
    OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL)); /* 1 timing.inline-callback once */
    pthread_mutex_unlock(&lock);
    OK(clFinish(q) || clReleaseEvent(event));
    await_flag(1);
}

CASE(lock_held_across_a_later_call) {
    cl_event gate = new_user_event();
    OK(clSetEventCallback(gate, CL_COMPLETE, on_event, NULL)); /* 2 timing.inline-callback once */
    pthread_mutex_lock(&lock);
    OK(clSetUserEventStatus(gate, CL_COMPLETE)); /* other */
    pthread_mutex_unlock(&lock);
    await_flag(1);
    OK(clReleaseEvent(gate));
}

CASE(lock_held_across_release) {
    cl_mem memory = new_buffer(64);
    OK(clSetMemObjectDestructorCallback(memory, on_deletion, NULL)); /* 1 timing.inline-callback once */
    pthread_mutex_lock(&lock);
    OK(clReleaseMemObject(memory)); /* other */
    pthread_mutex_unlock(&lock);
    await_flag(1);
}

CASE(poll_without_flush) {
    cl_event event = write_42(m, NULL);
    cl_int status = CL_QUEUED;
    while (status > CL_COMPLETE && !usleep(1000))
        OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL)); /* 0 flush.missing once */
    OK(clReleaseEvent(event));
}

CASE(callback_awaited_without_flush) {
    cl_event event;
    OK(clEnqueueMarkerWithWaitList(q, 0, NULL, &event)); /* 0 flush.missing once */
    OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL));
    await_flag(1);
    OK(clFinish(q) || clReleaseEvent(event));
}

CASE(stale_buffer) {
    cl_mem old = new_buffer(64);
    OK(clReleaseMemObject(old));
    cl_mem new = new_buffer(64);
    EXPECT(clRetainMemObject(old) == CL_INVALID_MEM_OBJECT); /* 0 handle.use-after-release once */
    OK(clReleaseMemObject(new));
}

CASE(stale_buffer_with_a_destructor) {
    cl_mem old = new_buffer(64);
    OK(clSetMemObjectDestructorCallback(old, on_deletion, NULL) || clReleaseMemObject(old));
    await_flag(1);
    usleep(10000);
    cl_mem new = new_buffer(64);
    EXPECT(clReleaseMemObject(old) == CL_INVALID_MEM_OBJECT); /* 0 handle.double-release once */
    OK(clReleaseMemObject(new));
}

CASE(stale_argument) {
    static _Alignas(4096) int under[1024];
    cl_kernel kernel = new_kernel();
    cl_mem old = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, sizeof under, under, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof old, &old) || clReleaseMemObject(old));
    cl_int code = clEnqueueTask(q, kernel, NO_EVENTS); /* 0 kernel.argument-released once */
    EXPECT(code == CL_INVALID_KERNEL_ARGS);
    OK(clReleaseKernel(kernel));
}

CASE(stale_event) {
    cl_event old = write_42(m, NULL);
    OK(clFinish(q) || clReleaseEvent(old));
    cl_event new = write_42(m, NULL);
    EXPECT(clWaitForEvents(1, &old) == CL_INVALID_EVENT); /* 0 handle.use-after-release once */
    OK(clFinish(q) || clReleaseEvent(new));
}

CASE(source_changed_between_samples) {
    static char source[1 << 22];
    cl_mem large = new_buffer(sizeof source);
    OK(clEnqueueWriteBuffer(q, large, CL_FALSE, 0, sizeof source, source, NO_EVENTS)); /* other */
    source[10000] = 1;
    OK(clFinish(q)); /* 0 host.in-use once */
    OK(clReleaseMemObject(large));
}

/* ---- Legal ---- */

CASE(destination_is_spared_while_it_is_needed) {
    static _Alignas(4096) int under[1024];
    int both = 3, gaps[4] = {1, 1, 1, 1}, chained = 0;
    OK(fill(q, n, 9, NULL) || clEnqueueWriteBuffer(q, m, CL_FALSE, 0, 4, &both, NO_EVENTS));
    OK(clEnqueueReadBuffer(q, n, CL_FALSE, 0, 4, &both, NO_EVENTS));
    OK(clEnqueueReadBuffer(q, n, CL_FALSE, 0, 4, &chained, NO_EVENTS));
    OK(clEnqueueWriteBuffer(q, m, CL_FALSE, 4, 4, &chained, NO_EVENTS));
    size_t zero[3] = {0}, rows[3] = {4, 2, 1};
    OK(clEnqueueReadBufferRect(q, m, CL_FALSE, zero, zero, rows, 4, 0, 8, 0, gaps, NO_EVENTS));
    OK(clFinish(q));
    EXPECT(both == 9 && gaps[0] == 3 && gaps[1] == 1 && gaps[2] == 9 && gaps[3] == 1);

    under[0] = 11;
    cl_mem wrapper = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, sizeof under, under, NULL);
    OK(clEnqueueReadBuffer(q, wrapper, CL_FALSE, 0, sizeof under, under, NO_EVENTS) || clFinish(q));
    EXPECT(under[0] == 11);
    OK(clReleaseMemObject(wrapper));
}

CASE(images_and_svm) {
    cl_image_desc flat = {CL_MEM_OBJECT_IMAGE2D, 2, 2};
    cl_mem image = clCreateImage(ctx, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &flat, NULL, NULL);
    size_t zero[3] = {0}, all[3] = {2, 2, 1};
    int pixels[4] = {1, 2, 3, 4}, padded[6] = {0}, copy = 0;
    OK(clEnqueueWriteImage(q, image, CL_FALSE, zero, all, 0, 0, pixels, NO_EVENTS));
    OK(clEnqueueReadImage(q, image, CL_FALSE, zero, all, 12, 0, padded, NO_EVENTS));
    OK(clReleaseMemObject(image) || clFinish(q));
    EXPECT(padded[1] == 2 && padded[2] == 0 && padded[4] == 4);

    cl_bitfield has_svm = 0;
    clGetDeviceInfo(dev, CL_DEVICE_SVM_CAPABILITIES, sizeof has_svm, &has_svm, NULL);
    if (!has_svm) return;
    int *shared = clSVMAlloc(ctx, 0, 64, 0);
    OK(clEnqueueSVMMemFill(q, shared, &(int){6}, 4, 64, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(q, CL_FALSE, &copy, shared, 4, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(q, CL_FALSE, shared, pixels, 4, NO_EVENTS) || clFinish(q));
    EXPECT(copy == 6);
    clSVMFree(ctx, shared);
}

CASE(blocking_write_covers_earlier_reads) {
    int value = 0;
    OK(fill(q, m, 5, NULL) || clEnqueueReadBuffer(q, m, CL_FALSE, 0, 4, &value, NO_EVENTS) || usleep(10000));
    OK(clEnqueueWriteBuffer(q, n, CL_TRUE, 0, 4, &(int){1}, NO_EVENTS));
    EXPECT(value == 5);
    OK(clFinish(q));
}

CASE(out_of_order_queue) {
    cl_command_queue loose = clCreateCommandQueue(ctx, dev, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (!loose) return;
    cl_event first, all;
    OK(fill(loose, m, 1, &first) || fill(loose, n, 2, NULL));
    OK(clEnqueueBarrierWithWaitList(loose, NO_EVENTS) || clEnqueueCopyBuffer(loose, m, n, 0, 4, 4, NO_EVENTS));
    OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, &all) || clWaitForEvents(1, &all));
    int got[2];
    OK(clEnqueueReadBuffer(loose, n, CL_TRUE, 0, sizeof got, got, NO_EVENTS));
    EXPECT(got[0] == 2 && got[1] == 1 && status_of(first) == CL_COMPLETE);
    OK(clReleaseEvent(first) || clReleaseEvent(all) || clReleaseCommandQueue(loose));
}

static void *work(void *number) {
    cl_mem own = new_buffer(64);
    for (int round = 0; round < 100; round++) {
        int value = 0;
        OK(fill(q, own, round, NULL) || clEnqueueReadBuffer(q, own, CL_FALSE, 0, 4, &value, NO_EVENTS));
        OK(clFinish(q));
        EXPECT(value == round);
    }
    OK(clReleaseMemObject(own));
    return NULL;
}

CASE(threads_share_a_queue) {
    pthread_t threads[4];
    for (int at = 0; at < 4; at++) pthread_create(&threads[at], NULL, work, NULL);
    for (int at = 0; at < 4; at++) pthread_join(threads[at], NULL);
}

static void *flush_later(void *queue) {
    usleep(100000);
    OK(clFlush(queue));
    return NULL;
}

CASE(another_thread_flushes) {
    pthread_t thread;
    cl_event written = write_42(m, NULL);
    OK(clEnqueueCopyBuffer(other, m, n, 0, 0, 4, 1, &written, NULL));
    pthread_create(&thread, NULL, flush_later, q);
    OK(clFinish(other) || pthread_join(thread, NULL) || clReleaseEvent(written));
    EXPECT(read_int(n) == 42);
}

static void open_gate(cl_event event, cl_int status, void *gate) {
    OK(clSetUserEventStatus(gate, CL_COMPLETE) || clReleaseEvent(gate));
}

CASE(callback_opens_a_gate) {
    cl_event gate = new_user_event(), first, gated = write_42(m, gate);
    OK(fill(other, n, 1, &first) || clSetEventCallback(first, CL_COMPLETE, open_gate, gate));
    OK(clFlush(other) || clReleaseEvent(first) || clWaitForEvents(1, &gated) || clReleaseEvent(gated));
}

CASE(waits_in_a_loop_do_not_crawl) {
    for (int round = 1; round <= 100; round++) {
        cl_event event = write_42(m, NULL);
        OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL) || clFlush(q) || clReleaseEvent(event));
        await_flag(round);
    }
    for (int is_idle = 0; !is_idle;) {
        cl_event marker;
        OK(clEnqueueMarkerWithWaitList(q, 0, NULL, &marker) || clFlush(q));
        usleep(1000);
        is_idle = status_of(marker) == CL_COMPLETE;
        OK(clReleaseEvent(marker));
    }
}

CASE(released_objects_leave_no_trace) {
    cl_uint before, after;
    cl_program program = new_program();
    OK(clGetContextInfo(ctx, CL_CONTEXT_REFERENCE_COUNT, 4, &before, NULL));
    OK(clReleaseMemObject(new_buffer(64)));
    OK(clGetContextInfo(ctx, CL_CONTEXT_REFERENCE_COUNT, 4, &after, NULL));
    EXPECT(before == after);

    for (int round = 0; round < 2; round++) {
        OK(clBuildProgram(program, 1, &dev, "", NULL, NULL));
        cl_event launched;
        cl_kernel kernel = clCreateKernel(program, "seven", NULL);
        OK(clSetKernelArg(kernel, 0, sizeof m, &m) || clEnqueueTask(q, kernel, 0, NULL, &launched));
        OK(clFinish(q) || clReleaseEvent(launched) || clReleaseKernel(kernel));
        usleep(50000); // rusticl's own thread lets go of the kernel a moment later
    }
    OK(clReleaseProgram(program));

    cl_mem whole = new_buffer(4096);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 64}, NULL);
    OK(clSetMemObjectDestructorCallback(whole, on_deletion, NULL) || fill(q, part, 1, NULL));
    OK(clReleaseMemObject(part) || clReleaseMemObject(whole) || clFlush(q));
    await_flag(1);
}

CASE(memory_stays_bounded) {
    enum { MIB = 1 << 20 };
    for (int round = 0; round < 24; round++) {
        cl_mem large = new_buffer(48 * MIB);
        OK(clEnqueueFillBuffer(q, large, (cl_long[16]){0}, 128, 0, 48 * MIB, NO_EVENTS) || clFinish(q));
        OK(clReleaseMemObject(large));
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    EXPECT(usage.ru_maxrss / 1024 < 800);
}

CASE(list_is_reused_at_once) {
    cl_mem list[] = {m};
    OK(clEnqueueMigrateMemObjects(q, 1, list, 0, NO_EVENTS));
    list[0] = NULL;
    OK(clFinish(q));
}

CASE(pointer_replaces_a_released_buffer) {
    cl_program program = new_program();
    OK(clBuildProgram(program, 1, &dev, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "seven", &err);
    cl_mem memory = new_buffer(64);
    void *shared = clSVMAlloc(ctx, CL_MEM_READ_WRITE, 64, 0);
    OK(clSetKernelArg(kernel, 0, sizeof memory, &memory) || clReleaseMemObject(memory));
    OK(clSetKernelArgSVMPointer(kernel, 0, shared));
    OK(clEnqueueNDRangeKernel(q, kernel, 1, NULL, &(size_t){1}, NULL, NO_EVENTS) || clFinish(q));
    clSVMFree(ctx, shared);
    OK(clReleaseKernel(kernel) || clReleaseProgram(program));
}

static void say_goodbye(cl_mem memory, void *data) { puts("destroyed"); }

CASE(callback_comes_before_the_exit) {
    OK(clSetMemObjectDestructorCallback(m, say_goodbye, NULL));
}

static void await_at_exit(void) { AWAIT(flag); EXPECT(flag); }

CASE(exit_handler_awaits_a_read) {
    static int value;
    cl_event event;
    OK(clEnqueueReadBuffer(q, m, CL_FALSE, 0, 4, &value, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL) || clReleaseEvent(event));
    atexit(await_at_exit);
}

/* ---- Legal, but slow or changeable: `../run/chaos.rs` names each of these ---- */

void shows_progress_without_a_flush(void) {
    cl_event event = write_42(m, NULL);
    for (int frame = 0; frame < 75; frame++) usleep(50000), status_of(event);
    OK(clFinish(q) || clReleaseEvent(event));
}

static void *await_one(void *unused) { return await_flag(1), NULL; }

void flushes_when_a_timer_runs_out(void) {
    pthread_t thread;
    cl_event event = write_42(m, NULL);
    OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL));
    pthread_create(&thread, NULL, await_one, NULL);
    usleep(3700000);
    OK((!flag && clFlush(q)) || pthread_join(thread, NULL) || clReleaseEvent(event));
}

void reports_when_its_callback_came(void) {
    cl_event event = write_42(m, NULL);
    OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL) || clFinish(q) || usleep(50000));
    puts(flag ? "promptly" : "late");
    await_flag(1);
    OK(clReleaseEvent(event));
}

int main(int argc, char **argv) {
    void (*run)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, argv[argc - 1]);
    setup();
    other = new_queue();
    m = new_buffer(64), n = new_buffer(64);
    run();
    OK(clReleaseMemObject(m) || clReleaseMemObject(n) || clReleaseCommandQueue(other));
    return teardown();
}
