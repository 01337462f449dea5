//:
#define _DEFAULT_SOURCE
#include <arpa/inet.h>
#include <malloc.h>
#include <pthread.h> //? pthread_t
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h> //? FI_TAGGED
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h> //? $shm
#include <time.h> //? time_t
#include <unistd.h>

//: remove_files shm_files shm_file_count
static char shm_files[$files][40]; /* What the shm provider may leave in /dev/shm. */
static int shm_file_count;
static void remove_files(void) { while (shm_file_count) shm_unlink(shm_files[--shm_file_count]); }

//+
//: POST TRY

/* A call is tried again for as long as the provider asks for progress. */
#define POST(call) do { \ //? POST
        int err; \ //? POST
        while ((err = (last_call = #call, call)) == -FI_EAGAIN) progress(1); \ //? POST
        check(err); \ //? POST
    } while (0) //? POST
#define TRY(code, call) /* This one may be refused for good. */ \ //? TRY
    for (int ms = 0; (code = (last_call = #call, call)) == -FI_EAGAIN && ms < 500; ms++) \ //? TRY
        alarm($deadline), progress(1) //? TRY

//: Endpoint endpoints endpoint_count
typedef struct {
    struct fid_ep *ep;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_cq *tx_cq; /* If it has one of its own for sends. */ //? .tx_cq
    struct fid_cntr *cntr; //? .cntr
    struct fid_domain *own_domain; //? open_endpoint
    size_t minimum; /* FI_OPT_MIN_MULTI_RECV */ //? .minimum
    fi_addr_t address; /* The same in every address vector. */ //? $numbered
    char name[256];
} Endpoint;

static Endpoint *endpoints[$endpoints]; /* Those that have been enabled. */ //? enable|progress|open_endpoint
static int endpoint_count; //? enable|progress|open_endpoint

//: Operation
typedef struct Operation {
    struct fi_context2 context;
    struct fi_cq_err_entry entry;
    fi_addr_t source; //? .source
    int calls; /* How often it has completed. */
    int began; //? .began
    int ended; //? .ended
    int seeks, missed; /* A peek that seeks is posted again when it has missed. */ //? .seeks
    size_t is_pool, used; /* Of a multi-receive buffer. */ //? .is_pool
    const char *thread; //? .thread
    struct Operation *claim; /* A peek's context goes to its claim. */ //? .claim
    void (*body)(void); //? .body
    size_t room; /* Of a receive that is given only the first of its bytes. */ //? .room
    char holds[64]; /* The letter of each message: ? if that does not show, ! if it is mixed. */ //? .holds
    char bytes[$bytes];
} Operation;

//: last_inject
static Operation *last_inject; /* It has no context, and so owns an entry that has none. */
//: provider_name
static const char *provider_name = $provider;
//: tag_bits
static uint64_t tag_bits; /* A provider may keep the upper ones for itself. */
//: api_lock
static pthread_mutex_t api_lock = PTHREAD_MUTEX_INITIALIZER; /* A thread lets go only to wait. */
//: get_info
enum { AUTOMATIC = 1 }; //? AUTOMATIC
enum { DIRECTED = 2 }; //? DIRECTED
enum { BY_HAND = 4 }; //? BY_HAND
enum { SELECTIVE = 8 }; //? SELECTIVE
enum { COMPLETES = 16 }; //? COMPLETES
enum { COUNTS_SENDS = 32 }; //? COUNTS_SENDS
enum { COUNTS_RECEIVES = 64 }; //? COUNTS_RECEIVES

//: choose_provider
/* Only these are known to stay on this machine. */
static void choose_provider(const char *wanted) {
    const char *known[] = {"sockets", "udp", "tcp", "net", "shm", "tcp;ofi_rxm", "udp;ofi_rxd", "net;ofi_rxm", NULL}, **name = known;
    while (*name && !strstr(*name, wanted && *wanted ? wanted : provider_name)) name++;
    if (!*name) STOP(77, "SKIP: name sockets, udp, tcp, net, shm, rxm or rxd\n");
    provider_name = *name;
}

//: get_info
static struct fi_info *get_info(int options) {
    struct fi_info *hints = fi_allocinfo(), *info;
    const char *node = "127.0.0.1", *service = "0";
    (void)options; //? !$options
    hints->caps = $caps;
    if (options & DIRECTED) hints->caps |= FI_DIRECTED_RECV; //? DIRECTED
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->fabric_attr->prov_name = strdup(provider_name);
    hints->ep_attr->type = $type;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS; //? FI_EP_RDM
    if (options & COMPLETES) hints->tx_attr->op_flags = hints->rx_attr->op_flags = FI_COMPLETION; //? COMPLETES
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED; //? FI_EP_RDM
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    if (options & AUTOMATIC) hints->domain_attr->data_progress = FI_PROGRESS_AUTO; //? AUTOMATIC
    if (!strcmp(provider_name, "shm")) { //? $shm
        unsigned long long id; //? $shm
        CHECK(getentropy(&id, sizeof id)); //? $shm
        snprintf(shm_files[shm_file_count], sizeof *shm_files, "scenario-%016llx", id); //? $shm
        node = NULL, service = shm_files[shm_file_count++], hints->addr_format = FI_ADDR_STR; //? $shm
    } //? $shm
    if (CALL(fi_getinfo(FI_VERSION(1, 17), node, service, FI_SOURCE, hints, &info))) STOP(77, "SKIP: %s does not offer what this needs\n", provider_name);
    struct fi_info *own = info; /* Another provider, layered on this one, may come first. */
    while (own && strcmp(own->fabric_attr->prov_name, provider_name)) own = own->next;
    if (own) info = own;
    if (node && ((struct sockaddr_in *)info->src_addr)->sin_addr.s_addr != htonl(INADDR_LOOPBACK)) STOP(2, "ERROR: the address is not loopback\n");
    if ($too_small) STOP(77, "SKIP: a limit of %s is too low\n", provider_name); //? $too_small
    if (options & AUTOMATIC && info->domain_attr->data_progress != FI_PROGRESS_AUTO) STOP(77, "SKIP: it needs FI_PROGRESS_AUTO\n"); //? AUTOMATIC
    tag_bits = UINT64_MAX >> __builtin_clzll(info->ep_attr->mem_tag_format | 1); //? tag_bits
    if ($tags & ~tag_bits) STOP(77, "SKIP: it needs wider tags\n"); //? $tags
    return info;
}

//: open_vector open_queue open_counter
/* A library that is newer than the headers has longer structs, so each is the first of an array. */
//: open_vector
static int open_vector(struct fid_domain *domain, struct fid_av **av) {
    static struct fi_av_attr attributes[4];
    attributes->type = FI_AV_TABLE, attributes->count = $endpoints;
    return fi_av_open(domain, attributes, av, NULL);
}

//: open_queue
static int open_queue(struct fid_domain *domain, struct fid_cq **cq) { //? !$by_hand
static int open_queue(struct fid_domain *domain, struct fid_cq **cq, int is_by_hand) { //? $by_hand
    static struct fi_cq_attr attributes[4];
    attributes->format = FI_CQ_FORMAT_TAGGED, attributes->size = $entries;
    attributes->wait_obj = is_by_hand ? FI_WAIT_UNSPEC : FI_WAIT_NONE; //? $blocking_reads
    return fi_cq_open(domain, attributes, cq, NULL); //? !$by_hand
    return fi_cq_open(domain, attributes, cq, is_by_hand ? attributes : NULL); //? $by_hand
}

//: open_counter
static int open_counter(struct fid_domain *domain, struct fid_cntr **cntr) {
    static struct fi_cntr_attr attributes[4];
    attributes->wait_obj = FI_WAIT_UNSPEC; //? wait_for_count
    return fi_cntr_open(domain, attributes, cntr, NULL);
}

//: find_address known_addresses known_count
static struct { struct fid_av *av; Endpoint *peer; fi_addr_t address; } known_addresses[$known];
static int known_count;

static fi_addr_t find_address(struct fid_av *av, Endpoint *peer) {
    for (int n = 0; n < known_count; n++)
        if (known_addresses[n].av == av && known_addresses[n].peer == peer) return known_addresses[n].address;
    return FI_ADDR_NOTAVAIL;
}

//: known_address
static fi_addr_t known_address(struct fid_av *av, Endpoint *peer) {
    if (find_address(av, peer) == FI_ADDR_NOTAVAIL) STOP(2, "ERROR: the peer was never inserted\n");
    return find_address(av, peer);
}

//: insert_address
static int insert_address(struct fid_av *av, Endpoint *peer) {
    if (find_address(av, peer) != FI_ADDR_NOTAVAIL) return 0;
    if (!*peer->name) STOP(2, "ERROR: the peer was never enabled\n"); //? $explicit
    int count = fi_av_insert(av, peer->name, 1, &known_addresses[known_count].address, 0, NULL);
    if (count != 1) return count ? count : -FI_EOTHER;
    known_addresses[known_count].av = av, known_addresses[known_count++].peer = peer;
    return 0;
}

//: set_minimum
static int set_minimum(Endpoint *endpoint) {
    return fi_setopt(&endpoint->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &endpoint->minimum, sizeof(size_t));
}

//: enable
static int enable(Endpoint *endpoint) {
    /* Before 1.21 an early option can crash a provider. Since then a late one is forbidden. */ //? .minimum
    if (fi_version() >= FI_VERSION(1, 21)) CHECK(set_minimum(endpoint)); //? .minimum
    int code = fi_enable(endpoint->ep);
    if (code || *endpoint->name) return code;
    if (fi_version() < FI_VERSION(1, 21)) CHECK(set_minimum(endpoint)); //? .minimum
    size_t length = sizeof endpoint->name;
    CHECK(fi_getname(&endpoint->ep->fid, endpoint->name, &length));
    endpoints[endpoint_count++] = endpoint;
    for (int n = 0; n < endpoint_count; n++) //? open_endpoint
        if (endpoints[n]->own_domain && endpoints[n]->ep) CHECK(insert_address(endpoints[n]->av, endpoint)); //? open_endpoint
    return 0;
}

//: open_endpoint
/* An enabled endpoint with objects of its own, which knows the address of every other. */
static int open_endpoint(Endpoint *endpoint, int options) {
    struct fi_info *info = get_info(options);
    struct fid_fabric *fabric;
    uint64_t flags = FI_TRANSMIT | FI_RECV;
    if (options & SELECTIVE) flags |= FI_SELECTIVE_COMPLETION; //? SELECTIVE
    CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
    CHECK(fi_domain(fabric, info, &endpoint->own_domain, NULL));
    CHECK(open_vector(endpoint->own_domain, &endpoint->av));
    CHECK(open_queue(endpoint->own_domain, &endpoint->cq)); //? !$by_hand
    CHECK(open_queue(endpoint->own_domain, &endpoint->cq, options & BY_HAND)); //? $by_hand
    CHECK(fi_endpoint(endpoint->own_domain, info, &endpoint->ep, NULL));
    CHECK(fi_ep_bind(endpoint->ep, &endpoint->av->fid, 0));
    CHECK(fi_ep_bind(endpoint->ep, &endpoint->cq->fid, flags));
    uint64_t counted = 0; //? COUNTS_SENDS|COUNTS_RECEIVES
    if (options & COUNTS_SENDS) counted |= FI_SEND; //? COUNTS_SENDS
    if (options & COUNTS_RECEIVES) counted |= FI_RECV; //? COUNTS_RECEIVES
    if (counted) CHECK(open_counter(endpoint->own_domain, &endpoint->cntr)); //? COUNTS_SENDS|COUNTS_RECEIVES
    if (counted) CHECK(fi_ep_bind(endpoint->ep, &endpoint->cntr->fid, counted)); //? COUNTS_SENDS|COUNTS_RECEIVES
    CHECK(enable(endpoint)); //? !$numbered
    for (int n = 0; n < endpoint_count; n++) CHECK(insert_address(endpoint->av, endpoints[n])); //? !$numbered
    size_t length = sizeof endpoint->name; //? $numbered
    CHECK(fi_enable(endpoint->ep)); //? $numbered
    CHECK(fi_getname(&endpoint->ep->fid, endpoint->name, &length)); //? $numbered
    endpoints[endpoint->address = endpoint_count++] = endpoint; //? $numbered
    for (Endpoint **peer = endpoints; peer < endpoints + endpoint_count; peer++) { //? $numbered
        CHECK(fi_av_insert(endpoint->av, (*peer)->name, 1, NULL, 0, NULL) - 1); //? $numbered
        if (*peer != endpoint) CHECK(fi_av_insert((*peer)->av, endpoint->name, 1, NULL, 0, NULL) - 1); //? $numbered
    } //? $numbered
    return 0;
}

//: keep_readable
/* A queue may be read only while it has an enabled endpoint, so an idle one is left on it. */
static void keep_readable(Endpoint *endpoint, int options) {
    struct fid_av *av;
    struct fid_ep *idle;
    CHECK(open_vector(endpoint->own_domain, &av));
    CHECK(fi_endpoint(endpoint->own_domain, get_info(options), &idle, NULL));
    CHECK(fi_ep_bind(idle, &av->fid, 0));
    CHECK(fi_ep_bind(idle, &endpoint->cq->fid, FI_TRANSMIT | FI_RECV));
    CHECK(fi_enable(idle));
}

//: close_endpoint
static int close_endpoint(Endpoint *endpoint) {
    int code = fi_close(&endpoint->ep->fid);
    if (code) return code;
    endpoint->ep = NULL;
    /* What is still sent to its port must not reach another program. */ //? $holds_ports
    struct sockaddr *name = (struct sockaddr *)endpoint->name; //? $holds_ports
    int stream = socket(AF_INET, SOCK_STREAM, 0), datagram = socket(AF_INET, SOCK_DGRAM, 0); //? $holds_ports
    int yes = 1, size = name->sa_family == AF_INET ? sizeof(struct sockaddr_in) : 0; //? $holds_ports
    setsockopt(stream, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes); //? $holds_ports
    (void)!bind(stream, name, size); //? $holds_ports
    if (!bind(datagram, name, size)) (void)!connect(datagram, name, size); //? $holds_ports
    return 0;
}

//: note_message
/* Each message is one letter throughout. Only a success promises any bytes. */
static void note_message(Operation *op, const struct fi_cq_err_entry *entry) {
    const char *bytes = op->bytes;
    if (op->is_pool) bytes = entry->buf ? (const char *)entry->buf : bytes + op->used; //? .is_pool
    op->used = bytes - op->bytes + entry->len; //? .is_pool
    if (op->is_pool && entry->flags == FI_MULTI_RECV) return; /* It only releases the buffer. */ //? .is_pool
    if (entry->err == FI_ECANCELED || strlen(op->holds) + 1 == sizeof op->holds) return;
    size_t room = op->bytes + sizeof op->bytes - bytes, length = entry->err ? 0 : entry->len;
    if (room > sizeof op->bytes) room = 0; //? .is_pool
    char letter = room && *bytes ? *bytes : length ? '!' : '?';
    for (size_t at = 0; at < length && letter != '!'; at++)
        if (at == room || bytes[at] != letter) letter = '!';
    if (op->room && op->bytes[op->room]) letter = '!'; /* It has run over. */ //? .room
    op->holds[strlen(op->holds)] = letter;
}

//: read_queue
/* Hands at most one entry to its operation. */
static int read_queue(struct fid_cq *cq) { //? !$blocking_reads
static int read_queue(struct fid_cq *cq, int blocks) { //? $blocking_reads
    struct fi_cq_err_entry entry[4];
    fi_addr_t source = FI_ADDR_NOTAVAIL;
    memset(entry, 0, sizeof entry);
    ssize_t count = fi_cq_readfrom(cq, entry, 1, &source); //? !$blocking_reads
    ssize_t count = blocks ? fi_cq_sreadfrom(cq, entry, 1, &source, NULL, 1) : fi_cq_readfrom(cq, entry, 1, &source); //? $blocking_reads
    if (count == -FI_EAVAIL) count = fi_cq_readerr(cq, entry, 0);
    if (count <= 0) return count && count != -FI_ETIMEDOUT ? (int)count : -FI_EAGAIN;
    Operation *op = (Operation *)entry->op_context;
    if (!op) op = last_inject; //? last_inject
    if (!op) return puts("An entry has no context."), 0;
    if (op->claim) op = op->claim; //? .claim
    if (op->seeks && entry->err == FI_ENOMSG) return op->missed = 1, -FI_EAGAIN; //? .seeks
    op->entry = *entry;
    op->source = source; //? .source
    note_message(op, entry); //? .holds
    if (op->is_pool && !(entry->flags & FI_MULTI_RECV) && entry->err != FI_ECANCELED) return 0; //? .is_pool
    if (op->calls++) return 0; //? $times
    op->calls++; //? !$times
    op->thread = thread_name; //? .thread
    op->began = tick(); //? .began
    if (op->body) op->body(); //? .body
    op->ended = tick(); //? .ended
    return 0;
}

//: poll_queue
static void poll_queue(struct fid_cq *cq) {
    struct fi_cq_tagged_entry none; //? $by_hand
    if (cq && cq->fid.context) fi_cq_read(cq, &none, 0); /* The scenario takes its entries. */ //? $by_hand
    else if (cq) read_queue(cq); //? $by_hand !$blocking_reads
    else if (cq) read_queue(cq, 0); //? $blocking_reads
    if (cq) read_queue(cq); //? !$by_hand
}

//: poll_queues
static void poll_queues(void) {
    for (int n = 0; n < endpoint_count; n++) read_queue(endpoints[n]->cq); //? !$explicit !$by_hand
    for (int n = 0; n < endpoint_count; n++) poll_queue(endpoints[n]->cq); //? !$explicit $by_hand
    for (int n = 0; n < endpoint_count; n++) { //? $explicit
        if (!endpoints[n]->ep && !endpoints[n]->own_domain) continue; //? $explicit close_endpoint $bare
        if (!endpoints[n]->ep) continue; //? $explicit close_endpoint !$bare
        poll_queue(endpoints[n]->cq); //? $explicit
        poll_queue(endpoints[n]->tx_cq); //? .tx_cq
    } //? $explicit
}

//: progress
static void progress(int milliseconds) {
    const char *outer = last_call; //? !$lock
    for (int ms = 0; ms < milliseconds; ms++) CALL(poll_queues()), usleep(1000); //? !$lock
    last_call = outer; //? !$lock
    pthread_mutex_unlock(&api_lock); //? $lock
    usleep(1000 * milliseconds); //? $lock
    pthread_mutex_lock(&api_lock); //? $lock
}

//: keep_polling poller
static void *keep_polling(void *unused) {
    pthread_mutex_lock(&api_lock);
    for (;; progress(1)) CALL(poll_queues());
    return unused;
}

//: wait_for_entry
static int wait_for_entry(struct fid_cq *cq) {
    int code;
    while ((code = read_queue(cq, 1)) == -FI_EAGAIN) progress(1);
    return code;
}

//: wait_for_count
static int wait_for_count(struct fid_cntr *cntr, uint64_t threshold) {
    for (uint64_t errors = fi_cntr_readerr(cntr);; progress(1)) {
        int code = fi_cntr_wait(cntr, threshold, 1);
        if (code != -FI_ETIMEDOUT && code != -FI_EAGAIN) return code;
        if (fi_cntr_readerr(cntr) != errors) return -FI_EAVAIL;
    }
}

