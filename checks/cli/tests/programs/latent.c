/* Faults that a lucky run hides, and the legal patterns that look like them: `latent CASE`.
   A comment in a case gives its one finding, as `misuse RULE` or `warning RULE`, on the line where
   that shows. `other` marks the other party. A case with neither has no finding. */
#define _GNU_SOURCE
#include "case.h"
#include <dlfcn.h>
#include <sys/mman.h>

enum { BYTES = 4096, LARGE = 1 << 24 };
static _Alignas(4096) char host[4 * BYTES], scratch[4 * BYTES];
static const size_t zero[3] = {0, 0, 0};
static cl_command_queue other, loose;
static cl_mem m, n;
static atomic_int flag;

#define NO_EVENTS 0, NULL, NULL
/* Exported, so that `main` finds it by its name. */
#define CASE(name) void name(void)

static cl_int put(cl_command_queue queue, cl_mem to, size_t at, const void *from, cl_event *event) {
    return clEnqueueWriteBuffer(queue, to, CL_FALSE, at, 64, from, 0, NULL, event);
}

static char *pages(size_t size) {
    return memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, size);
}

static cl_mem part(cl_mem whole, size_t origin, size_t size) {
    cl_buffer_region region = {origin, size};
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
}

static cl_mem new_image(cl_mem source) {
    cl_image_desc flat = {CL_MEM_OBJECT_IMAGE2D, 8, 8}, row = {CL_MEM_OBJECT_IMAGE1D_BUFFER, 64};
    row.buffer = source;
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    return clCreateImage(ctx, 0, &format, source ? &row : &flat, NULL, NULL);
}

static cl_kernel kernel_of(const char *source) {
    cl_program program = clCreateProgramWithSource(ctx, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    OK(clReleaseProgram(program));
    return kernel;
}

static char *map(cl_command_queue queue, cl_mem memory, cl_bool blocks, cl_map_flags flags) {
    return clEnqueueMapBuffer(queue, memory, blocks, flags, 0, BYTES, NO_EVENTS, NULL);
}

static char *map_image(cl_mem image, cl_map_flags flags, size_t *pitch) {
    return clEnqueueMapImage(q, image, CL_TRUE, flags, zero, (size_t[]){8, 8, 1}, pitch, NULL, NO_EVENTS, NULL);
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *mapped) {
    return clEnqueueUnmapMemObject(queue, memory, mapped, NO_EVENTS);
}

static cl_int fill(cl_mem memory) { return clEnqueueFillBuffer(q, memory, "x", 1, 0, 64, NO_EVENTS); }

static void finish_all(void) { OK(clFinish(q) || clFinish(other) || clFinish(loose)); }

/* ---- Host memory ---- */

CASE(source_changed) {
    OK(clEnqueueWriteBuffer(q, m, CL_FALSE, 0, BYTES, host, NO_EVENTS)); /* other */
    host[1234] = 1;
    OK(clFinish(q)); /* misuse host.in-use */
}

CASE(large_source_changed_before_a_wait_elsewhere) {
    cl_mem big = new_buffer(LARGE);
    char *from = pages(LARGE);
    cl_event written;
    OK(clEnqueueWriteBuffer(q, big, CL_FALSE, 0, LARGE, from, 0, NULL, &written)); /* other */
    OK(clEnqueueMarkerWithWaitList(other, 1, &written, NULL) || clFlush(q));
    from[LARGE - 1] = 2;
    OK(clFinish(other)); /* misuse host.in-use */
    OK(clReleaseEvent(written) || clReleaseMemObject(big));
}

CASE(source_reused_in_a_loop) {
    for (host[0] = 0; host[0] < 2; host[0]++) {
        OK(clEnqueueWriteBuffer(q, m, CL_FALSE, 0, 4, host, NO_EVENTS)); /* misuse host.in-use, other */
        if (host[0]) OK(clFinish(q));
    }
}

CASE(image_source_changed) {
    cl_mem image = new_image(NULL);
    cl_event written;
    OK(clEnqueueWriteImage(q, image, CL_FALSE, zero, (size_t[]){8, 8, 1}, 64, 0, host, 0, NULL, &written)); /* other */
    host[7 * 64 + 31] = 1;
    OK(clWaitForEvents(1, &written)); /* misuse host.in-use */
    OK(clReleaseEvent(written) || clReleaseMemObject(image));
}

CASE(svm_copy_source_changed) {
    void *shared = clSVMAlloc(ctx, CL_MEM_READ_WRITE, BYTES, 0);
    OK(clEnqueueSVMMemcpy(q, CL_FALSE, shared, host, 64, NO_EVENTS)); /* other */
    host[0] = 1;
    OK(clFinish(q)); /* misuse host.in-use */
    clSVMFree(ctx, shared);
}

CASE(destination_freed) {
    cl_mem big = new_buffer(LARGE);
    char *to = pages(LARGE);
    cl_event gate = new_user_event();
    OK(clEnqueueReadBuffer(q, big, CL_FALSE, 0, LARGE, to, 1, &gate, NULL)); /* other */
    munmap(to, LARGE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE)); /* misuse host.free-after-commands */
    _exit(0);
}

static void *crash(void *gone) { return (void *)(size_t)*(volatile char *)gone; }

CASE(crash_before_any_further_call) {
    char *to = pages(BYTES);
    cl_event gate = new_user_event();
    pthread_t like_a_drivers;
    OK(clEnqueueReadBuffer(q, m, CL_FALSE, 0, BYTES, to, 1, &gate, NULL)); /* misuse host.free-after-commands, other */
    RULE(wait(NULL) < 0 && errno == ECHILD, "the program has no children");
    munmap(to, BYTES);
    pthread_create(&like_a_drivers, NULL, crash, NULL);
    pause();
}

CASE(memory_freed_under_its_buffer) {
    char *store = pages(BYTES);
    cl_mem wrapper = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, BYTES, store, NULL); /* other */
    munmap(store, BYTES);
    OK(clReleaseMemObject(wrapper)); /* misuse host.free-after-buffer */
}

CASE(two_buffers_on_one_pointer) {
    cl_mem a = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, 2 * BYTES, host, NULL); /* other */
    cl_mem b = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, BYTES, host + BYTES, NULL);
    OK(clEnqueueWriteBuffer(q, a, CL_TRUE, BYTES, 4, scratch, NO_EVENTS));
    read_int(b); /* misuse host.one-buffer */
    OK(clReleaseMemObject(a) || clReleaseMemObject(b));
}

CASE(read_never_awaited) {
    OK(clEnqueueReadBuffer(q, m, CL_FALSE, 0, 64, host, NO_EVENTS)); /* warning host.never-awaited, other */
    OK(clFlush(q));
    usleep(50000);
}

static void CL_CALLBACK free_source(cl_event event, cl_int status, void *source) {
    munmap(source, BYTES);
    flag++;
}

static void CL_CALLBACK free_store(cl_mem memory, void *store) { free_source(NULL, 0, store); }

CASE(host_memory_used_legally) {
    /* The driver itself changes a source: by an earlier read, a later one, and a blocking one. */
    OK(clEnqueueFillBuffer(q, m, "x", 1, 0, BYTES, NO_EVENTS));
    OK(clEnqueueReadBuffer(q, m, CL_FALSE, 0, 128, host, NO_EVENTS));
    OK(put(q, n, 0, host + 100, NULL) || put(q, n, 0, host + 200, NULL) || put(q, n, 0, host + 300, NULL));
    OK(clEnqueueReadBuffer(q, m, CL_FALSE, 0, 8, host + 200, NO_EVENTS));
    OK(clEnqueueReadBuffer(q, m, CL_TRUE, 0, 8, host + 300, NO_EVENTS));
    /* Or by a read that has ended, while a user event held the write back. */
    cl_event gate = new_user_event();
    OK(clEnqueueWriteBuffer(other, n, CL_FALSE, 0, 64, host + 400, 1, &gate, NULL));
    OK(clEnqueueReadBuffer(q, m, CL_TRUE, 0, 8, host + 400, NO_EVENTS));
    OK(clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(other) || clReleaseEvent(gate));
    /* The gaps of a rectangle. */
    OK(clEnqueueWriteBufferRect(q, m, CL_FALSE, zero, zero, (size_t[]){16, 4, 1}, 0, 0, 64, 0, host, NO_EVENTS));
    host[16] = host[63] = 7;
    OK(clFinish(q));
    /* A later command's status tells of the write. */
    cl_event later, written;
    OK(put(q, m, 0, host, NULL) || clEnqueueMarkerWithWaitList(q, 0, NULL, &later) || clFlush(q));
    while (status_of(later) > CL_COMPLETE) usleep(100);
    host[0]++;
    /* Memory is freed in callbacks. */
    char *source = pages(BYTES), *store = pages(BYTES);
    cl_mem wrapper = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, BYTES, store, NULL);
    OK(clSetMemObjectDestructorCallback(wrapper, free_store, store));
    OK(put(q, wrapper, 0, source, &written) || clSetEventCallback(written, CL_COMPLETE, free_source, source));
    OK(clReleaseMemObject(wrapper) || clReleaseEvent(written) || clReleaseEvent(later) || clFinish(q));
    AWAIT(flag == 2);
    /* Two buffers on the same memory are only read. */
    cl_mem a = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, BYTES, host, NULL);
    cl_mem b = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, BYTES, host, NULL);
    read_int(a), read_int(b);
    OK(clReleaseMemObject(a) || clReleaseMemObject(b));
}

CASE(source_changed_while_another_map_is_pending) {
    char *mapped = map(q, n, CL_FALSE, CL_MAP_READ);
    OK(clEnqueueWriteBuffer(q, m, CL_FALSE, 0, 64, host, NO_EVENTS)); /* other */
    host[0] = 1;
    OK(clFinish(q)); /* misuse host.in-use */
    OK(unmap(q, n, mapped) || clFinish(q));
}

CASE(source_changed_and_then_read_into) {
    OK(clEnqueueWriteBuffer(q, m, CL_FALSE, 0, 64, host, NO_EVENTS)); /* misuse host.in-use, other */
    host[0] = 1;
    OK(clEnqueueReadBuffer(q, m, CL_TRUE, 0, 64, host, NO_EVENTS));
}

CASE(source_changed_and_then_unmapped) {
    char *mapped = map(q, n, CL_TRUE, CL_MAP_WRITE);
    OK(clEnqueueWriteBuffer(q, m, CL_FALSE, 0, 64, mapped, NO_EVENTS)); /* misuse host.in-use, other */
    mapped[0]++;
    OK(unmap(q, n, mapped) || clFinish(q));
}

CASE(source_changed_under_a_written_buffer) {
    cl_mem wrapper = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, BYTES, host, NULL);
    OK(fill(wrapper) || clFinish(q));
    OK(clEnqueueWriteBuffer(q, m, CL_FALSE, 0, 64, host, NO_EVENTS)); /* other */
    host[0] = 1;
    OK(clFinish(q)); /* warning host.in-use */
    OK(clReleaseMemObject(wrapper));
}

CASE(two_buffers_in_turn) {
    cl_mem a = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, BYTES, host, NULL); /* other */
    OK(fill(a) || clFinish(q));
    cl_mem b = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, BYTES, host, NULL);
    OK(clEnqueueReadBuffer(q, b, CL_TRUE, 0, 4, scratch, NO_EVENTS)); /* warning host.one-buffer */
    OK(clReleaseMemObject(a) || clReleaseMemObject(b));
}

CASE(driver_frees_a_source) {
    /* The allocator gives so large a block back to the system, and writes to a small one. */
    for (size_t size = 256; size <= 4 * LARGE; size <<= 18) {
        void *shared = clSVMAlloc(ctx, CL_MEM_READ_WRITE, size, 0);
        OK(clEnqueueSVMMemcpy(q, CL_FALSE, host, shared, 64, NO_EVENTS) || put(q, m, 0, shared, NULL));
        OK(clEnqueueSVMFree(q, 1, &shared, NULL, NULL, NO_EVENTS) || clFinish(q));
    }
    cl_mem staging = new_buffer(4 * LARGE);
    char *mapped = map(q, staging, CL_TRUE, CL_MAP_WRITE);
    OK(put(q, m, 0, mapped, NULL) || clEnqueueReadBuffer(q, n, CL_FALSE, 0, 64, mapped + 64, NO_EVENTS));
    OK(unmap(q, staging, mapped) || clReleaseMemObject(staging) || clFlush(q));
    usleep(50000);
    OK(clFinish(q));
}

CASE(svm_source_filled_before_its_gate_opens) {
    void *shared = clSVMAlloc(ctx, CL_MEM_READ_WRITE, 64, 0);
    cl_event gate = new_user_event();
    OK(clEnqueueSVMMemcpy(q, CL_FALSE, shared, host, 64, 1, &gate, NULL));
    host[0] = 1;
    OK(clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(q) || clReleaseEvent(gate));
    clSVMFree(ctx, shared);
}

CASE(source_of_a_terminated_write_freed) {
    char *from = pages(BYTES);
    cl_event written, gate = new_user_event();
    OK(clEnqueueWriteBuffer(q, m, CL_FALSE, 0, BYTES, from, 1, &gate, &written) || clSetUserEventStatus(gate, -1));
    munmap(from, BYTES);
    clFinish(q);
    OK(clReleaseEvent(gate) || clReleaseEvent(written));
}

CASE(named_allocation_freed) {
    void *used = clSVMAlloc(ctx, CL_MEM_READ_WRITE, 64, 0), *named[] = {used, clSVMAlloc(ctx, CL_MEM_READ_WRITE, 64, 0)};
    cl_kernel kernel = new_kernel();
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof named, named));
    OK(clSetKernelArgSVMPointer(kernel, 0, used) || launch(kernel));
    clSVMFree(ctx, named[1]); /* warning svm.free-after-commands */
    OK(clFinish(q) || clReleaseKernel(kernel));
    clSVMFree(ctx, used);
}

/* ---- Order ---- */

CASE(two_queues) {
    OK(clEnqueueFillBuffer(other, m, "x", 1, 0, 64, NO_EVENTS) || clFlush(other)); /* other */
    read_int(m); /* misuse command.needs-order */
    finish_all();
}

CASE(sub_buffer_out_of_order) {
    cl_mem view = part(m, BYTES, BYTES);
    OK(clEnqueueCopyBuffer(loose, n, view, 0, 0, 64, NO_EVENTS)); /* other */
    OK(clEnqueueReadBuffer(loose, m, CL_TRUE, BYTES + 63, 1, host, NO_EVENTS)); /* misuse command.needs-order */
    OK(clFinish(loose) || clReleaseMemObject(view));
}

CASE(image_of_a_buffer) {
    cl_mem image = new_image(m);
    OK(clEnqueueWriteBuffer(other, m, CL_FALSE, 64, 64, host, NO_EVENTS)); /* other */
    OK(clEnqueueReadImage(q, image, CL_TRUE, (size_t[]){31, 0, 0}, (size_t[]){1, 1, 1}, 0, 0, scratch, NO_EVENTS)); /* misuse command.needs-order */
    OK(clFinish(other) || clReleaseMemObject(image));
}

CASE(one_host_pointer) {
    OK(clEnqueueReadBuffer(q, m, CL_FALSE, 0, 64, host, NO_EVENTS)); /* other */
    OK(clEnqueueWriteBuffer(other, n, CL_TRUE, 0, 64, host + 32, NO_EVENTS)); /* misuse command.needs-order */
    finish_all();
}

CASE(gate_opened_too_soon) {
    cl_event gate = new_user_event();
    OK(clEnqueueReadBuffer(other, m, CL_FALSE, 0, 64, scratch, 1, &gate, NULL)); /* other */
    OK(put(q, m, 0, host, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE)); /* misuse command.needs-order */
    finish_all();
    OK(clReleaseEvent(gate));
}

CASE(kernel_may_race) {
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArg(kernel, 0, sizeof m, &m) || launch(kernel)); /* other */
    OK(clEnqueueReadBuffer(other, m, CL_TRUE, 64, 4, host, NO_EVENTS)); /* warning command.needs-order */
    OK(clFinish(q) || clReleaseKernel(kernel));
}

static void await_flag(void *arguments) { AWAIT(flag); }

CASE(native_kernel_may_race) {
    cl_mem argument = m;
    flag = 1;
    OK(clEnqueueNativeKernel(q, await_flag, &argument, sizeof m, 1, &m, (const void *[]){&argument}, NO_EVENTS)); /* other */
    OK(clEnqueueReadBuffer(other, m, CL_TRUE, 0, 4, host, NO_EVENTS)); /* warning command.needs-order */
    finish_all();
}

CASE(native_kernel_may_give_order) {
    OK(clEnqueueNativeKernel(other, await_flag, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    OK(clEnqueueReadBuffer(other, m, CL_FALSE, 0, 64, scratch, NO_EVENTS)); /* other */
    OK(clEnqueueFillBuffer(q, m, "x", 1, 0, 64, NO_EVENTS)); /* warning command.needs-order */
    flag = 1;
    finish_all();
}

static void *finish_queue(void *queue) { return clFinish(queue), NULL; }

CASE(commands_in_good_order) {
    /* Disjoint regions, rectangles and sub-buffers, and two readers. */
    cl_mem left = part(n, 0, BYTES), right = part(n, BYTES, BYTES);
    OK(put(q, left, 0, host, NULL) || put(other, right, 0, host, NULL));
    for (size_t x = 0; x < 32; x += 16)
        OK(clEnqueueWriteBufferRect(loose, m, CL_FALSE, (size_t[]){x, 0, 0}, zero, (size_t[]){16, 4, 1}, 32, 0, 0, 0, host, NO_EVENTS));
    OK(put(q, m, 128, host, NULL));
    finish_all();
    /* A barrier, then an event by way of a marker. */
    cl_event marked, gate = new_user_event();
    OK(put(loose, m, 0, host, NULL) || clEnqueueBarrierWithWaitList(loose, NO_EVENTS) || put(loose, m, 0, host, NULL));
    OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, &marked) || clFlush(loose));
    OK(clEnqueueMarkerWithWaitList(q, 1, &marked, NULL) || put(q, m, 0, host, NULL));
    /* Another thread's wait, then a user event that is set after a wait. */
    pthread_t waiter;
    pthread_create(&waiter, NULL, finish_queue, q);
    pthread_join(waiter, NULL);
    OK(clEnqueueReadBuffer(other, m, CL_FALSE, 0, 64, scratch, 1, &gate, NULL));
    OK(put(q, m, 0, host, NULL) || clFinish(q) || clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(other));
    /* A call that the driver refuses races with nothing. */
    OK(put(q, m, 0, host, NULL));
    SHOW(clEnqueueReadBuffer(other, m, CL_TRUE, 0, LARGE, scratch, NO_EVENTS));
    OK(clFinish(q) || clReleaseEvent(gate) || clReleaseEvent(marked));
    OK(clReleaseMemObject(left) || clReleaseMemObject(right));
}

CASE(kernels_that_only_read) {
    cl_kernel kernel = kernel_of("kernel void k(global const int *a, global int *b) {}");
    cl_mem constant = clCreateBuffer(ctx, CL_MEM_READ_ONLY, 64, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof m, &m) || clSetKernelArg(kernel, 1, sizeof m, &constant));
    void *mapped = clEnqueueMapBuffer(q, m, CL_TRUE, CL_MAP_READ, 0, 64, NO_EVENTS, NULL);
    OK(launch(kernel) || clEnqueueCopyBuffer(other, constant, n, 0, 0, 64, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(q, m, mapped, NO_EVENTS));
    finish_all();
    OK(clReleaseKernel(kernel) || clReleaseMemObject(constant));
}

/* ---- Mappings ---- */

CASE(written_while_mapped) {
    void *mapped = clEnqueueMapBuffer(q, m, CL_TRUE, CL_MAP_READ, 0, 64, NO_EVENTS, NULL); /* other */
    OK(clEnqueueFillBuffer(q, m, "x", 1, 64, 64, NO_EVENTS)); /* misuse map.unmap-before-use */
    OK(clEnqueueUnmapMemObject(q, m, mapped, NO_EVENTS) || clFinish(q));
}

CASE(unmap_overtakes_a_transfer) {
    char *mapped = clEnqueueMapBuffer(q, m, CL_TRUE, CL_MAP_WRITE, 0, BYTES, NO_EVENTS, NULL);
    OK(clEnqueueWriteBuffer(other, n, CL_FALSE, 0, 64, mapped + 64, NO_EVENTS)); /* other */
    OK(clEnqueueUnmapMemObject(q, m, mapped, NO_EVENTS)); /* misuse command.needs-order */
    finish_all();
}

CASE(unmap_of_an_image_overtakes_a_transfer) {
    cl_mem image = new_image(NULL);
    size_t pitch;
    char *mapped = map_image(image, CL_MAP_READ, &pitch);
    OK(clEnqueueWriteBuffer(other, n, CL_FALSE, 0, 32, mapped + 7 * pitch, NO_EVENTS)); /* other */
    OK(clEnqueueUnmapMemObject(q, image, mapped, NO_EVENTS)); /* misuse command.needs-order */
    finish_all();
    OK(clReleaseMemObject(image));
}

CASE(transfer_after_the_unmap) {
    char *mapped = map(q, m, CL_TRUE, CL_MAP_WRITE);
    OK(clEnqueueUnmapMemObject(q, m, mapped, NO_EVENTS) || clFinish(q)); /* other */
    OK(clEnqueueWriteBuffer(q, n, CL_TRUE, 0, 64, mapped + 64, NO_EVENTS)); /* warning host.use-after-free */
}

CASE(driver_refills_a_mapped_source) {
    cl_mem image = new_image(NULL);
    size_t pitch;
    char *mapped = memset(map_image(image, CL_MAP_WRITE, &pitch), 1, 32);
    OK(clEnqueueWriteBuffer(q, n, CL_FALSE, 0, 32, mapped, NO_EVENTS) || unmap(q, image, mapped));
    OK(clEnqueueFillImage(q, image, (float[]){1, 1, 1, 1}, zero, (size_t[]){8, 8, 1}, NO_EVENTS) || clFinish(q));
    /* Two maps return one pointer. */
    char *first = map(q, m, CL_TRUE, CL_MAP_READ), *second = map(q, m, CL_TRUE, CL_MAP_READ);
    OK(put(q, n, 0, second, NULL) || unmap(q, m, first) || unmap(q, m, second) || fill(m) || clFinish(q));
    /* A buffer is made from a mapped pointer. */
    mapped = memset(map(q, m, CL_TRUE, CL_MAP_WRITE), 1, 64);
    cl_mem wrapper = clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, BYTES, mapped, NULL);
    OK(put(q, n, 0, mapped, NULL) || fill(wrapper) || clFinish(q) || clReleaseMemObject(wrapper));
    OK(unmap(q, m, mapped) || clFinish(q) || clReleaseMemObject(image));
}

CASE(readers_unmap_their_own) {
    char *own = map(q, m, CL_TRUE, CL_MAP_READ);
    OK(put(q, n, 0, own, NULL));
    char *theirs = map(other, m, CL_TRUE, CL_MAP_READ);
    OK(unmap(q, m, own) || unmap(other, m, theirs));
    finish_all();
    own = map(q, m, CL_TRUE, CL_MAP_READ), theirs = map(other, m, CL_FALSE, CL_MAP_READ);
    OK(unmap(q, m, own) || clFinish(other) || unmap(other, m, theirs));
    finish_all();
}

CASE(svm_unmapped_twice) {
    void *shared = clSVMAlloc(ctx, CL_MEM_READ_WRITE, BYTES, 0); /* other */
    OK(clEnqueueSVMMap(q, CL_TRUE, CL_MAP_WRITE, shared, 64, NO_EVENTS) || clEnqueueSVMUnmap(q, shared, NO_EVENTS));
    OK(clEnqueueSVMUnmap(q, shared, NO_EVENTS)); /* misuse svm.unmap-needs-map */
    OK(clFinish(q));
    clSVMFree(ctx, shared);
}

CASE(mappings_used_legally) {
    cl_mem left = part(m, 0, BYTES), right = part(m, BYTES, BYTES);
    char *mapped = clEnqueueMapBuffer(q, left, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0, 64, NO_EVENTS, NULL);
    OK(put(q, n, 0, mapped, NULL) || put(q, right, 0, host, NULL) || clFinish(q));
    OK(clEnqueueReadBuffer(q, n, CL_FALSE, 0, 64, mapped, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(q, left, mapped, NO_EVENTS));
    read_int(m);
    OK(clReleaseMemObject(left) || clReleaseMemObject(right));
}

/* ---- Flushes ---- */

static void CL_CALLBACK open_gate(cl_event event, cl_int status, void *gate) { clSetUserEventStatus(gate, CL_COMPLETE); }

CASE(other_queue_unflushed) {
    cl_event filled;
    OK(clEnqueueFillBuffer(other, m, "x", 1, 0, 64, 0, NULL, &filled)); /* other */
    OK(clEnqueueReadBuffer(q, m, CL_TRUE, 0, 64, host, 1, &filled, NULL)); /* misuse flush.cross-queue */
    OK(clReleaseEvent(filled));
}

CASE(callback_needs_a_flush) {
    cl_event filled, done = new_user_event();
    OK(clEnqueueFillBuffer(q, m, "x", 1, 0, 64, 0, NULL, &filled)); /* other */
    OK(clSetEventCallback(filled, CL_COMPLETE, open_gate, done));
    OK(clWaitForEvents(1, &done)); /* misuse flush.missing */
    OK(clFinish(q) || clReleaseEvent(filled) || clReleaseEvent(done));
}

static void *flush_if_stuck(void *queue) {
    AWAIT(flag);
    return flag || clFlush(queue), NULL;
}

CASE(silent_thread_might_flush) {
    cl_event filled;
    pthread_t watchdog;
    OK(clEnqueueFillBuffer(other, m, "x", 1, 0, 64, 0, NULL, &filled)); /* other */
    pthread_create(&watchdog, NULL, flush_if_stuck, other);
    OK(clEnqueueReadBuffer(q, m, CL_TRUE, 0, 64, host, 1, &filled, NULL)); /* warning flush.cross-queue */
    flag = 1;
    pthread_join(watchdog, NULL);
    OK(clReleaseEvent(filled));
}

static void *flush_later(void *queue) { return usleep(50000), clFlush(queue), NULL; }

CASE(flushes_supplied) {
    cl_event filled, marked, done = new_user_event();
    pthread_t flusher;
    OK(clEnqueueFillBuffer(other, m, "x", 1, 0, 64, 0, NULL, &filled));
    pthread_create(&flusher, NULL, flush_later, other);
    OK(clEnqueueReadBuffer(q, m, CL_TRUE, 0, 64, host, 1, &filled, NULL));
    pthread_join(flusher, NULL);
    /* One query needs no flush, and a flush may come after the callback. */
    OK(clEnqueueMarkerWithWaitList(q, 0, NULL, &marked) || clSetEventCallback(marked, CL_COMPLETE, open_gate, done));
    usleep(10000);
    status_of(marked);
    OK(clFlush(q) || clWaitForEvents(1, &done));
    OK(clReleaseEvent(filled) || clReleaseEvent(marked) || clReleaseEvent(done));
}

/* ---- Kernels that threads share ---- */

static void *set_and_launch(void *kernel) {
    OK(clSetKernelArg(kernel, 0, sizeof n, &n) || launch(kernel));
    return NULL;
}

static void in_a_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, argument);
    pthread_join(thread, NULL);
}

CASE(argument_replaced) {
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArg(kernel, 0, sizeof m, &m));
    in_a_thread(set_and_launch, kernel);
    OK(launch(kernel)); /* warning kernel.own-arguments */
    OK(clFinish(q) || clReleaseKernel(kernel));
}

CASE(kernel_handed_over) {
    cl_kernel kernel = new_kernel();
    OK(clSetKernelArg(kernel, 0, sizeof m, &m) || launch(kernel));
    in_a_thread(set_and_launch, kernel);
    OK(launch(kernel) || clFinish(q) || clReleaseKernel(kernel));
}

int main(int argc, char **argv) {
    void (*run)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, argv[argc - 1]);
    setup();
    other = new_queue();
    loose = clCreateCommandQueue(ctx, dev, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    m = new_buffer(sizeof host), n = new_buffer(sizeof host);
    run();
    OK(clReleaseMemObject(m) || clReleaseMemObject(n));
    OK(clReleaseCommandQueue(other) || clReleaseCommandQueue(loose));
    return teardown();
}
