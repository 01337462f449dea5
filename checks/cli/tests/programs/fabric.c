/* The argument names a case. A comment in it marks the line of its one finding, with the rule. */
#include "fabric.h"

static struct fi_context contexts[8];
static char buffers[2][1 << 16];

static struct fi_msg_tagged *message(uint64_t tag, void *buffer, void *context) {
    static struct iovec piece;
    static struct fi_msg_tagged message;
    piece = (struct iovec){buffer, 16};
    message = (struct fi_msg_tagged){&piece, NULL, buffer != NULL, peer, tag, 0, context};
    return &message;
}

static void reserve(uint64_t tag) {
    do POST(fi_trecvmsg(ep, message(tag, NULL, contexts), FI_PEEK | FI_CLAIM)); /* unclaimed: leak.claim */
    while (next_entry() == FI_ENOMSG);
}

/* Every kind of call that is judged, all legal. */
static void legal(void) {
    struct iovec pieces[2] = {{buffers[0], 5}, {buffers[1], 40000}};
    if (rank == 1) {
        strcpy(buffers[0], "hello, world");
        POST(fi_tinjectdata(ep, "data", 5, 7, peer, 1));
        POST(fi_tsendv(ep, pieces, NULL, 2, peer, 2, contexts));
        next_entry();
        meet();
        POST(fi_tinject(ep, "kept", 5, peer, 3));
        for (int i = 0; i < 4; i++) POST(fi_inject(ep, "pooled.........", 16, peer));
        return;
    }
    POST(fi_trecv(ep, buffers[0], sizeof buffers[0], NULL, FI_ADDR_UNSPEC, 2, 0, contexts));
    next_entry();
    printf("%s %zu\n", buffers[0], entry.len);
    POST(fi_trecvv(ep, pieces, NULL, 2, peer, 0, 1, contexts));
    next_entry();
    printf("%s %d\n", buffers[0], (int)entry.data);

    POST(fi_trecv(ep, buffers[0], 16, NULL, peer, 9, 0, contexts));
    CHECK(fi_cancel(&ep->fid, contexts));
    printf("%s\n", fi_strerror(next_entry()));
    for (int i = 0; i < 1000; i++) {
        POST(fi_trecvmsg(ep, message(9, NULL, contexts), FI_PEEK));
        next_entry();
    }
    meet();
    reserve(3);
    POST(fi_trecvmsg(ep, message(3, buffers[0], contexts), FI_CLAIM));
    next_entry();
    printf("%s\n", buffers[0]);

    POST(fi_recvmsg(ep, &(struct fi_msg){&pieces[1], NULL, 1, FI_ADDR_UNSPEC, contexts}, FI_MULTI_RECV));
    for (int i = 0; i < 4; i++) next_entry();
    printf("%s\n", (char *)entry.buf);
}

static void counted(void) {
    POST(fi_trecv(ep, buffers[0], 16, NULL, peer, 1, 0, contexts));
    POST(fi_tinject(ep, "counted", 8, peer, 1));
    next_entry();
    while (fi_cntr_read(counter) < 1) sched_yield();
}

static void context(void) {
    if (rank == 0) return;
    POST(fi_trecv(ep, buffers[0], 16, NULL, peer, 1, 0, contexts));
    POST(fi_trecv(ep, buffers[1], 16, NULL, peer, 2, 0, contexts)); /* context: operation.context-in-use */
}

static void buffer(void) {
    if (rank == 0) {
        POST(fi_trecv(ep, buffers[0], 60000, NULL, FI_ADDR_UNSPEC, 1, 0, contexts));
    } else {
        POST(fi_tsend(ep, buffers[0], 60000, NULL, peer, 1, contexts)); /* buffer: operation.buffer-in-use */
        memset(buffers[0], 1, 60000);
    }
    next_entry();
}

static void unclaimed(void) {
    if (rank == 0) POST(fi_tinject(ep, "kept", 5, peer, 3));
    else reserve(3);
}

static void order(void) {
    meet();
    if (rank == 1) fi_close(&fabric->fid); /* order: close.fabric-last */
    if (rank == 0) wait(NULL);
    _exit(0);
}

static void busy(void) {
    meet();
    if (rank == 1) fi_close(&domain->fid); /* busy: close.dependants-first */
    if (rank == 0) wait(NULL);
    _exit(0);
}

/* Three messages, of the length that faulty-provider.c looks for. */
static void exchange(void) {
    for (int i = 0; i < 3; i++) {
        sprintf(buffers[0], "message %d", rank ? i : -1);
        if (rank == 1) {
            POST(fi_tinject(ep, buffers[0], 44, peer, i < 2 ? 2 : 3));
            continue;
        }
        POST(fi_trecv(ep, buffers[0], 44, NULL, peer, i ? 2 : 3, 0, &contexts[i])); /* RECEIVE */
        next_entry();
        puts(buffers[0]);
    }
}

static void mistagged(void) {
    if (rank == 1) {
        POST(fi_tinject(ep, "far", 4, peer, 0xff00));
        POST(fi_tinject(ep, "near", 5, peer, 0x11)); /* NEAR */
        for (;; next_entry()) POST(fi_trecvmsg(ep, message(0x20, NULL, contexts), FI_PEEK));
    } else {
        POST(fi_trecv(ep, buffers[0], 16, NULL, peer, 0x10, 0, contexts)); /* WANTED */
    }
    next_entry();
}

/* The rest are legal, and would look like a provider's fault to a judge that saw only some of them. */
static void shared(void) {
    for (int i = 0; i < 2 && rank == 0; i++) POST(fi_trecv(ep, buffers[i], 16, NULL, peer, i, 0, NULL));
    for (int i = 1; i >= 0; i--) {
        if (rank == 1) POST(fi_tinject(ep, &i, sizeof i, peer, i));
        else next_entry();
    }
}

static void one_sided(void) {
    struct fid_mr *region;
    CHECK(fi_mr_reg(domain, buffers[1], 16, FI_REMOTE_WRITE, 0, 1, 0, &region, NULL));
    uint64_t target[2] = {info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)buffers[1] : 0, fi_mr_key(region)};
    CHECK(write(line, target, sizeof target));
    CHECK(read(line, target, sizeof target));
    POST(fi_write(ep, "written", 8, NULL, peer, target[0], target[1], contexts));
    next_entry();
    exchange();
    meet();
    CHECK(fi_close(&region->fid));
}

static void unrecorded(void) {
    if (rank == 1) POST(fi_tinject(ep, "unseen", 7, peer, 1));
    if (rank == 1) return;
    POST(fi_trecv(ep, buffers[0], 16, NULL, FI_ADDR_UNSPEC, 1, 0, contexts));
    next_entry();
}

static void removed(void) {
    if (rank == 0) CHECK(fi_av_remove(av, &peer, 1, 0));
    if (rank == 0) POST(fi_trecv(ep, buffers[0], 16, NULL, FI_ADDR_UNSPEC, 1, 0, contexts));
}

#ifdef CL_TARGET_OPENCL_VERSION
#include <CL/cl.h>

static void both(void) {
    context();
    if (rank == 0) return;
    cl_context opencl = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    clCreateBuffer(opencl, CL_MEM_READ_WRITE, 64, NULL, NULL);
    clReleaseContext(opencl);
}
#endif

static void hide_child(void) {
    if (rank == 1) unsetenv("FI_HOOK");
}

int main(int count, char **arguments) {
#define CASE(name, caps, prepare) \
    if (count > 1 && !strcmp(arguments[1], #name)) return start(caps, prepare), name(), finish()
    CASE(legal, FI_MULTI_RECV, NULL);
    CASE(counted, 0, NULL);
    CASE(context, 0, NULL);
    CASE(buffer, 0, NULL);
    CASE(unclaimed, 0, NULL);
    CASE(order, 0, NULL);
    CASE(busy, 0, NULL);
    CASE(exchange, 0, NULL);
    CASE(mistagged, 0, NULL);
    CASE(shared, 0, NULL);
    CASE(one_sided, FI_RMA, NULL);
    CASE(unrecorded, 0, hide_child);
    CASE(removed, 0, NULL);
#ifdef CL_TARGET_OPENCL_VERSION
    CASE(both, 0, NULL);
#endif
    return 2;
}
