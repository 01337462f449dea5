/* Two processes, each with one reliable endpoint and the other's address. FI_PROVIDER picks the provider. */
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank, line;
static struct fi_info *info;
static struct fid_fabric *fabric;
static struct fid_domain *domain;
static struct fid_av *av;
static struct fid_cq *cq;
static struct fid_cntr *counter;
static struct fid_ep *ep;
static fi_addr_t peer;
static struct fi_cq_tagged_entry entry;

#define CHECK(call) \
    do { \
        long result = (call); \
        if (result < 0) { \
            fprintf(stderr, "line %d: %s\n", __LINE__, fi_strerror(-result)); \
            exit(9); \
        } \
    } while (0)

/* A read with no room only makes progress. */
#define POST(call) \
    do { \
        long code; \
        while ((code = (call)) == -FI_EAGAIN) fi_cq_read(cq, NULL, 0), sched_yield(); \
        CHECK(code); \
    } while (0)

/* Reads one entry, and gives its error. */
static inline int next_entry(void) {
    long count;
    while ((count = fi_cq_read(cq, &entry, 1)) == -FI_EAGAIN) sched_yield();
    struct fi_cq_err_entry error = {0};
    if (count == -FI_EAVAIL) count = fi_cq_readerr(cq, &error, 0);
    CHECK(count);
    return error.err;
}

/* Waits for the other process, and makes progress meanwhile. It drops entries if there is `room`. */
static inline void meet_reading(int room) {
    char byte = 0;
    CHECK(write(line, &byte, 1));
    while (recv(line, &byte, 1, MSG_DONTWAIT) < 0) fi_cq_read(cq, &entry, room), sched_yield();
}

static inline void meet(void) { meet_reading(0); }

/* The child has rank 1. `prepare` runs in each process before it uses libfabric. */
static inline void start(uint64_t caps, void (*prepare)(void)) {
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair));
    rank = fork() == 0;
    line = pair[rank];
    close(pair[!rank]);
    if (prepare) prepare();

    struct fi_info *hints = fi_allocinfo();
    hints->caps = FI_TAGGED | FI_MSG | FI_DIRECTED_RECV | caps;
    hints->mode = FI_CONTEXT;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    CHECK(fi_getinfo(FI_VERSION(1, 9), NULL, NULL, 0, hints, &info));
    fi_freeinfo(hints);
    info->mode |= FI_CONTEXT;
    CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
    CHECK(fi_domain(fabric, info, &domain, NULL));
    CHECK(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &av, NULL));
    CHECK(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_TAGGED}, &cq, NULL));
    CHECK(fi_endpoint(domain, info, &ep, NULL));
    CHECK(fi_ep_bind(ep, &av->fid, 0));
    CHECK(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
    if (getenv("COUNTED")) {
        CHECK(fi_cntr_open(domain, &(struct fi_cntr_attr){0}, &counter, NULL));
        CHECK(fi_ep_bind(ep, &counter->fid, FI_SEND));
    }
    CHECK(fi_enable(ep));

    char name[256];
    size_t length = sizeof name;
    CHECK(fi_getname(&ep->fid, name, &length));
    CHECK(write(line, name, length));
    CHECK(read(line, name, sizeof name));
    CHECK(fi_av_insert(av, name, 1, &peer, 0, NULL));
    meet();
}

/* Closes what is still open, and gives the status of the pair. */
static inline int finish(void) {
    meet_reading(1);
    void *all[] = {ep, counter, cq, av, domain, fabric};
    for (int i = 0; i < 6; i++)
        if (all[i]) fi_close(all[i]);
    int status = 0;
    if (rank == 0) wait(&status);
    return status != 0;
}
