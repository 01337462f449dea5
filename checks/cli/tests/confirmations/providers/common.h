/* Shared by every program here. ../README.md gives the exit statuses. */
#include <arpa/inet.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

/* A library that is newer than the headers has longer structs. So each is the first of an array. */
enum { PADDED = 4 };

static const char *provider;
static uint64_t more_caps;
static char files[8][40];
static int file_count;

/* _exit, since a provider in this state may hang or crash on the way out and hide the verdict. */
static inline _Noreturn void leave(int status) {
    while (file_count) shm_unlink(files[--file_count]);
    _exit(status);
}

#define STOP(status, ...) do { printf(__VA_ARGS__); puts(""); leave(status); } while (0)
#define FAULT_UNLESS(holds, ...) do { if (!(holds)) STOP(1, "FAULT: " __VA_ARGS__); } while (0)

/* A call that only sets the stage. */
#define OK(call) do { int code_ = (call); \
    if (code_) STOP(2, "line %d: unexpected error %d", __LINE__, code_); } while (0)

/* The call under test. */
#define EXPECT(call, wanted) do { int code_ = (call); \
    FAULT_UNLESS(code_ == (wanted), "line %d gave %d, not " #wanted, __LINE__, code_); } while (0)

/* Posts an operation, making progress for as long as the provider asks for that. */
#define POST(call) do { int posted_; while ((posted_ = (call)) == -FI_EAGAIN) poll_all(); \
    OK(posted_); } while (0)

/* The manual sets no deadline, so "never" means "not within 5,000 polls, a millisecond apart". */
#define AWAIT(condition) for (int ms_ = 0; ms_ < 5000 && !(condition); ms_++) poll_all()
#define SETTLE() for (int ms_ = 0; ms_ < 200; ms_++) poll_all()

/* An endpoint with a fabric, a domain, an address vector and a completion queue of its own. */
typedef struct {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_ep *ep;
} Peer;

typedef struct {
    struct fi_context2 context;
    int done;
    fi_addr_t source;
    struct fi_cq_err_entry entry;
    char bytes[1 << 20];
} Operation;

static Peer peers[8];
static int peer_count;
static Operation operations[16];
static int operation_count;

static inline void report_hang(int signal) {
    (void)signal;
    STOP(1, "FAULT: still blocked after 20 seconds");
}

/* Keeps libfabric to one provider, and to the loopback interface. */
static inline void set_up(int argc, char **argv) {
    static const char *local[] = {"sockets", "tcp", "net", "shm", "tcp;ofi_rxm", "udp;ofi_rxd"};
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; argc == 2 && i < sizeof local / sizeof *local; i++)
        if (!strcmp(argv[1], local[i])) provider = local[i];
    if (!provider) STOP(2, "name one of sockets, tcp, net, shm, tcp;ofi_rxm and udp;ofi_rxd");
    setenv("FI_PROVIDER", strndup(provider, strcspn(provider, ";")), 1);
    setenv("FI_TCP_IFACE", "lo", 1);
    setenv("FI_NET_IFACE", "lo", 1);
    setenv("FI_UDP_IFACE", "lo", 1);
    setenv("FI_SOCKETS_IFACE", "lo", 1);
    /* A library that Debian's libfabric links to has replaced these. */
    signal(SIGSEGV, SIG_DFL);
    signal(SIGABRT, SIG_DFL);
    signal(SIGALRM, report_hang);
    alarm(20);
}

static inline void insist_on_local(const void *name) {
    const struct sockaddr_in *address = name;
    if (strcmp(provider, "shm") && address->sin_addr.s_addr != htonl(INADDR_LOOPBACK))
        STOP(2, "an address is not loopback");
}

static inline struct fi_info *new_info(void) {
    struct fi_info *hints = fi_allocinfo(), *info;
    int is_shm = !strcmp(provider, "shm");
    char *file = files[file_count++];
    /* A process id is not unique where containers share /dev/shm, and these files get removed. */
    unsigned long long id;
    OK(getrandom(&id, sizeof id, 0) != sizeof id);
    snprintf(file, sizeof *files, "confirm-%016llx", id);
    hints->caps = FI_MSG | FI_TAGGED | FI_SOURCE | FI_DIRECTED_RECV | more_caps;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->addr_format = is_shm ? FI_ADDR_STR : FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->fabric_attr->prov_name = strdup(provider);
    if (fi_getinfo(FI_VERSION(1, 17), is_shm ? NULL : "127.0.0.1", is_shm ? file : "0", FI_SOURCE,
                   hints, &info) || strcmp(info->fabric_attr->prov_name, provider))
        STOP(77, "unsupported: no reliable endpoints of %s", provider);
    insist_on_local(info->src_addr);
    return info;
}

/* A peer that has only its fabric and its domain so far. */
static inline Peer *new_domain(void) {
    Peer *peer = &peers[peer_count++];
    peer->info = new_info();
    OK(fi_fabric(peer->info->fabric_attr, &peer->fabric, NULL));
    OK(fi_domain(peer->fabric, peer->info, &peer->domain, NULL));
    return peer;
}

static inline void open_vector(Peer *peer) {
    struct fi_av_attr attributes[PADDED] = {{.type = FI_AV_TABLE, .count = 8}};
    OK(fi_av_open(peer->domain, attributes, &peer->av, NULL));
}

/* Leaves it bound, and not yet enabled. */
static inline void open_endpoint(Peer *peer) {
    struct fi_cq_attr attributes[PADDED] = {{.format = FI_CQ_FORMAT_TAGGED}};
    open_vector(peer);
    OK(fi_cq_open(peer->domain, attributes, &peer->cq, NULL));
    OK(fi_endpoint(peer->domain, peer->info, &peer->ep, NULL));
    OK(fi_ep_bind(peer->ep, &peer->av->fid, 0));
    OK(fi_ep_bind(peer->ep, &peer->cq->fid, FI_TRANSMIT | FI_RECV));
}

static inline Peer *new_peer(void) {
    Peer *peer = new_domain();
    open_endpoint(peer);
    OK(fi_enable(peer->ep));
    return peer;
}

/* A queue may be read only while it has an enabled endpoint, so some programs need a second one. */
static inline struct fid_ep *new_disabled_sibling(Peer *peer) {
    struct fid_ep *sibling;
    OK(fi_endpoint(peer->domain, new_info(), &sibling, NULL));
    OK(fi_ep_bind(sibling, &peer->av->fid, 0));
    OK(fi_ep_bind(sibling, &peer->cq->fid, FI_TRANSMIT | FI_RECV));
    return sibling;
}

/* Closes the endpoint of `peer`, and keeps its queue readable. */
static inline void close_endpoint(Peer *peer) {
    OK(fi_enable(new_disabled_sibling(peer)));
    OK(fi_close(&peer->ep->fid));
}

/* Puts `other` into the address vector of `peer`. */
static inline fi_addr_t learn(Peer *peer, Peer *other) {
    _Alignas(8) char name[256];
    size_t length = sizeof name;
    fi_addr_t address;
    OK(fi_getname(&other->ep->fid, name, &length));
    insist_on_local(name);
    OK(fi_av_insert(peer->av, name, 1, &address, 0, NULL) != 1);
    return address;
}

static inline void poll_all(void) {
    for (Peer *peer = peers; peer < peers + peer_count; peer++) {
        struct fi_cq_err_entry entry[PADDED] = {0};
        fi_addr_t source = FI_ADDR_NOTAVAIL;
        ssize_t count = peer->cq ? fi_cq_readfrom(peer->cq, entry, 1, &source) : 0;
        if (count == -FI_EAVAIL) count = fi_cq_readerr(peer->cq, entry, 0);
        if (count != 1) continue;
        Operation *operation = entry->op_context;
        FAULT_UNLESS(operation, "an entry has no context");
        operation->done++;
        operation->entry = *entry;
        operation->source = source;
    }
    usleep(1000);
}

/* As a tag, it selects fi_recv or fi_send. */
enum { UNTAGGED = 99 };

static inline Operation *post_receive(Peer *peer, fi_addr_t from, uint64_t tag, uint64_t ignore,
                                      size_t length) {
    Operation *it = &operations[operation_count++];
    POST(tag == UNTAGGED ? fi_recv(peer->ep, it->bytes, length, NULL, from, it)
                         : fi_trecv(peer->ep, it->bytes, length, NULL, from, tag, ignore, it));
    return it;
}

/* Sends `text`, padded with zeros, and gives it time to arrive. */
static inline Operation *post_send(Peer *peer, fi_addr_t to, uint64_t tag, const char *text,
                                   size_t length) {
    Operation *it = &operations[operation_count++];
    strcpy(it->bytes, text);
    POST(tag == UNTAGGED ? fi_send(peer->ep, it->bytes, length, NULL, to, it)
                         : fi_tsend(peer->ep, it->bytes, length, NULL, to, tag, it));
    SETTLE();
    return it;
}

/* Peeks at the tag 0. */
static inline Operation *post_peek(Peer *peer, uint64_t flags) {
    Operation *peek = &operations[operation_count++];
    struct fi_msg_tagged message = {.addr = FI_ADDR_UNSPEC, .context = peek};
    POST(fi_trecvmsg(peer->ep, &message, FI_PEEK | flags));
    AWAIT(peek->done);
    OK(!peek->done || peek->entry.err);
    return peek;
}

/* The peer needs FI_MULTI_RECV in `more_caps`. */
static inline Operation *post_multi_receive(Peer *peer, size_t length) {
    Operation *pool = &operations[operation_count++];
    struct iovec piece = {pool->bytes, length};
    struct fi_msg message = {&piece, NULL, 1, FI_ADDR_UNSPEC, pool, 0};
    POST(fi_recvmsg(peer->ep, &message, FI_MULTI_RECV));
    return pool;
}
