/* ---- Plumbing: libfabric's objects. Nothing is bound or sent beyond this machine ---- */

static const char *const providers[][2] = {
    {"sockets", "sockets"}, {"udp", "udp"}, {"tcp", "tcp"}, {"net", "net"}, {"shm", "shm"},
    {"rxm", "tcp;ofi_rxm"}, {"rxd", "udp;ofi_rxd"},
    {"ofi_rxm", "tcp;ofi_rxm"}, {"ofi_rxd", "udp;ofi_rxd"}, {"net;ofi_rxm", "net;ofi_rxm"},
};
enum { TRIED_BY_DEFAULT = 7, PROVIDERS = sizeof providers / sizeof *providers, MOST_FILES = 4 * OBJECTS + 8 };

static const char *provider;
static uint64_t offered;
static Endpoint *endpoints;
static struct { struct fid_cq *cq; int options, has_understudy; } queues[OBJECTS];
static struct { struct fid_av *av; Endpoint *peer; fi_addr_t address; } known[OBJECTS * OBJECTS];
static int queue_count, known_count;

static const char *full_name(const char *name) {
    if (!strncmp(name, "fabric:", 7)) name += 7;
    for (int n = 0; n < PROVIDERS; n++)
        if (!strcmp(name, providers[n][0]) || !strcmp(name, providers[n][1])) return providers[n][1];
    return NULL;
}

static const char *nth_target(int argc, char **argv, int n) {
    const char *named = argc > 1 ? argv[1] : getenv("FI_PROVIDER");
    if (named && *named) return n ? NULL : named;
    return n < TRIED_BY_DEFAULT ? providers[n][0] : NULL;
}

static const char *file_name(int number) {
    static char name[64];
    snprintf(name, sizeof name, "scenario-%016llx-%d", (unsigned long long)run_id, number);
    return name;
}

static void clean_up(void) {
    for (int number = 0; number < MOST_FILES; number++) shm_unlink(file_name(number));
}

static int shares_memory(void) { return !strcmp(provider, "shm"); }

static void insist_on_loopback(const void *name) {
    const struct sockaddr_in *at = (const struct sockaddr_in *)name;
    if (!shares_memory() && !(at && at->sin_family == AF_INET && at->sin_addr.s_addr == htonl(INADDR_LOOPBACK)))
        give_up(NO_ANSWER, "no answer", "an address is not loopback");
}

static void own_step(int code, const char *what) {
    if (code) give_up(NO_ANSWER, "no answer, since the plumbing cannot", what);
}

/* A misuse could send anywhere, so the provider never sees it. */
static void refuse_if(int is_wrong, const char *what) {
    if (is_wrong) give_up(MISUSE, "No claim is broken, since the scenario is at fault. It would", what);
}

/* The provider's own answer if it has one, or else the first. */
static struct fi_info *ask(uint64_t capabilities, int options, int file) {
    struct fi_info *hints = fi_allocinfo(), *first = NULL;
    hints->caps = FI_MSG | capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->addr_format = shares_memory() ? FI_ADDR_STR : FI_SOCKADDR_IN;
    hints->fabric_attr->prov_name = strdup(provider);
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->data_progress = options & AUTOMATIC ? FI_PROGRESS_AUTO : FI_PROGRESS_MANUAL;
    hints->ep_attr->type = ENDPOINT_TYPE;
    hints->tx_attr->op_flags = hints->rx_attr->op_flags = options & COMPLETES ? FI_COMPLETION : 0;
    if (hints->ep_attr->type == FI_EP_RDM) {
        hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
        hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    }
    const char *node = shares_memory() ? NULL : "127.0.0.1";
    if (fi_getinfo(FI_VERSION(1, 17), node, node ? "0" : file_name(file), FI_SOURCE, hints, &first))
        return NULL;
    struct fi_info *info = first;
    while (info && strcmp(info->fabric_attr->prov_name, provider)) info = info->next;
    info = info ? info : first;
    int is_automatic = info->domain_attr->data_progress == FI_PROGRESS_AUTO;
    return (info->caps & capabilities) == capabilities && (is_automatic || !(options & AUTOMATIC)) ? info : NULL;
}

static int offers(uint64_t capability) {
    struct fi_info *info = ask(capability, 0, 0);
    return info && !strcmp(info->fabric_attr->prov_name, provider);
}

struct fi_info *info(int options) {
    static int files;
    struct fi_info *answer = ask(offered & ~(options & DIRECTED ? 0 : FI_DIRECTED_RECV), options, files++);
    require(answer && !strcmp(answer->fabric_attr->prov_name, provider), "FI_PROGRESS_AUTO");
    insist_on_loopback(answer->src_addr);
    return answer;
}

static void *poll_queues(void *unused);

static void set_up(const char *target) {
    if (seed == 0) printf("On %s:\n", target);
    provider = full_name(target);
    require(provider != NULL, "one of sockets, udp, tcp, net, shm, rxm and rxd");
    setenv("FI_PROVIDER", strndup(provider, strcspn(provider, ";")), 1);
    setenv("FI_TCP_IFACE", "lo", 1), setenv("FI_NET_IFACE", "lo", 1);
    setenv("FI_UDP_IFACE", "lo", 1), setenv("FI_SOCKETS_IFACE", "lo", 1);
    setenv("FI_SOCKETS_PE_WAITTIME", "0", 1); /* An idle progress thread would spin. */
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "128", 0);
    /* A library that libfabric may link to has replaced these. */
    signal(SIGSEGV, SIG_DFL), signal(SIGBUS, SIG_DFL), signal(SIGABRT, SIG_DFL), signal(SIGILL, SIG_DFL);

    struct fi_info *plain = ask(0, 0, 0);
    provider = plain ? full_name(plain->fabric_attr->prov_name) : NULL;
    require(provider != NULL, "this provider, with this type of endpoint");
    const uint64_t optional[] = {FI_TAGGED, FI_SOURCE, FI_DIRECTED_RECV, MULTI_RECV, 0};
    for (int n = 0; optional[n]; n++) offered |= offers(optional[n]) ? optional[n] : 0;
    uint64_t format = offered & FI_TAGGED ? ask(FI_TAGGED, 0, 0)->ep_attr->mem_tag_format : 0;
    tag_bits = format ? UINT64_MAX >> __builtin_clzll(format) : UINT64_MAX;
    check_features(offered, plain);
    pthread_t poller;
    own_step(pthread_create(&poller, NULL, poll_queues, NULL), "start a thread");
}

struct fi_av_attr *av_attributes(void) {
    static struct fi_av_attr attributes[PADDED];
    *attributes = (struct fi_av_attr){.type = FI_AV_TABLE, .count = OBJECTS};
    return attributes;
}

struct fi_cq_attr *cq_attributes(int options) {
    static struct fi_cq_attr attributes[PADDED];
    *attributes = (struct fi_cq_attr){.size = 1024 + 2 * MARKS, .format = FI_CQ_FORMAT_TAGGED};
    attributes->wait_obj = options & BY_HAND && HAS_BLOCKING_READS ? FI_WAIT_UNSPEC : FI_WAIT_NONE;
    return attributes;
}

struct fi_cntr_attr *cntr_attributes(void) {
    static struct fi_cntr_attr attributes[PADDED];
    *attributes = (struct fi_cntr_attr){.events = FI_CNTR_EVENTS_COMP, .wait_obj = HAS_COUNTER_WAITS ? FI_WAIT_UNSPEC : FI_WAIT_NONE};
    return attributes;
}

void opened_queue(struct fid_cq *cq, int options) {
    /* A closed queue's address may be used again. */
    for (int n = 0; n < queue_count; n++)
        if (queues[n].cq == cq) queues[n].cq = NULL;
    queues[queue_count].cq = cq, queues[queue_count++].options = options;
}

/* A queue may be read only while it has an enabled endpoint. */
static int is_readable(int queue) {
    for (Endpoint *endpoint = endpoints; endpoint; endpoint = endpoint->next)
        if (endpoint->is_enabled && (endpoint->tx_cq == queues[queue].cq || endpoint->rx_cq == queues[queue].cq)) return 1;
    return queues[queue].has_understudy;
}

static fi_addr_t lookup(struct fid_av *av, Endpoint *peer) {
    for (int n = 0; n < known_count; n++)
        if (known[n].av == av && known[n].peer == peer) return known[n].address;
    return FI_ADDR_NOTAVAIL;
}

void opened_vector(struct fid_av *av) {
    for (int n = 0; n < known_count; n++)
        if (known[n].av == av) known[n].av = NULL;
}

int insert(struct fid_av *av, Endpoint *peer) {
    if (lookup(av, peer) != FI_ADDR_NOTAVAIL) return 0;
    refuse_if(!peer->has_address, "insert an endpoint that was never enabled");
    int count = fi_av_insert(av, peer->address, 1, &known[known_count].address, 0, NULL);
    if (count != 1) return count ? count : -FI_EOTHER;
    known[known_count].av = av, known[known_count++].peer = peer;
    return 0;
}

fi_addr_t address(Endpoint *on, Endpoint *peer) {
    if (on->own_domain) own_step(insert(on->av, peer), "insert an address");
    refuse_if(lookup(on->av, peer) == FI_ADDR_NOTAVAIL, "name an address that was never inserted");
    return lookup(on->av, peer);
}

/* An endpoint that ignores sources need not know them. */
fi_addr_t source(Endpoint *on, Endpoint *peer) {
    int is_moot = !(on->options & DIRECTED) && !on->own_domain && lookup(on->av, peer) == FI_ADDR_NOTAVAIL;
    return is_moot ? FI_ADDR_UNSPEC : address(on, peer);
}

/* Before 1.21 an early option can crash a provider. Since then the manual forbids a late one. */
static int takes_late_options(void) { return fi_version() < FI_VERSION(1, 21); }

int set_minimum(Endpoint *endpoint, size_t bytes) {
    require(!endpoint->is_enabled || takes_late_options(), "fi_setopt after fi_enable");
    endpoint->has_minimum = 1;
    return fi_setopt(&endpoint->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &bytes, sizeof bytes);
}

static void set_first_minimum(Endpoint *endpoint) {
    if (MULTI_RECV && !endpoint->has_minimum) require(!set_minimum(endpoint, endpoint->minimum), "FI_OPT_MIN_MULTI_RECV");
}

int enable(Endpoint *endpoint) {
    int code = fi_enable(endpoint->ep);
    if (code || endpoint->has_address) return code;
    set_first_minimum(endpoint);
    size_t length = sizeof endpoint->address;
    own_step(fi_getname(&endpoint->ep->fid, endpoint->address, &length), "learn a name");
    insist_on_loopback(endpoint->address);
    endpoint->is_enabled = endpoint->has_address = 1, endpoint->next = endpoints, endpoints = endpoint;
    for (Endpoint *bare = endpoints; bare; bare = bare->next)
        if (bare->own_domain && bare->is_enabled) address(bare, endpoint);
    return 0;
}

int open_endpoint(struct fid_domain *domain, Endpoint *endpoint) {
    int code = fi_endpoint(domain, info(endpoint->options), &endpoint->ep, NULL);
    if (!code && !takes_late_options()) set_first_minimum(endpoint);
    return code;
}

int bind_queue(Endpoint *endpoint, struct fid_cq *cq, uint64_t flags) {
    int code = fi_ep_bind(endpoint->ep, &cq->fid, flags);
    if (!code && flags & FI_TRANSMIT) endpoint->tx_cq = cq;
    if (!code && flags & FI_RECV) endpoint->rx_cq = cq;
    return code;
}

static int open_on_own_domain(Endpoint *endpoint, struct fid_cq *cq) {
    uint64_t selective = endpoint->options & SELECTIVE ? FI_SELECTIVE_COMPLETION : 0;
    uint64_t counted = (endpoint->options & COUNTS_SENDS ? FI_SEND : 0) | (endpoint->options & COUNTS_RECEIVES ? FI_RECV : 0);
    if (fi_av_open(endpoint->own_domain, av_attributes(), &endpoint->av, NULL) || open_endpoint(endpoint->own_domain, endpoint) ||
        fi_ep_bind(endpoint->ep, &endpoint->av->fid, 0))
        return 1;
    opened_vector(endpoint->av);
    int code = bind_queue(endpoint, cq, FI_TRANSMIT | FI_RECV | selective);
    require(!(code && selective), "FI_SELECTIVE_COMPLETION");
    if (counted)
        require(!fi_cntr_open(endpoint->own_domain, cntr_attributes(), &endpoint->cntr, NULL) &&
                !fi_ep_bind(endpoint->ep, &endpoint->cntr->fid, counted), "counters");
    return code;
}

/* An enabled endpoint with objects of its own, which knows every other. */
int open_bare(Endpoint *endpoint) {
    struct fid_fabric *fabric;
    struct fid_cq *cq;
    own_step(fi_fabric(info(0)->fabric_attr, &fabric, NULL) ||
             fi_domain(fabric, info(endpoint->options), &endpoint->own_domain, NULL) ||
             fi_cq_open(endpoint->own_domain, cq_attributes(endpoint->options), &cq, NULL), "open a domain");
    opened_queue(cq, endpoint->options);
    Endpoint *oldest = NULL, *peer;
    own_step(open_on_own_domain(endpoint, cq) || enable(endpoint), "open an endpoint");
    for (; oldest != endpoints; oldest = peer) {
        for (peer = endpoints; peer->next != oldest;) peer = peer->next;
        if (peer->is_enabled) address(endpoint, peer);
    }
    return 0;
}

/* Keeps a closed endpoint's port from other programs, since the scenario may still send to it. */
static void hold_port(const struct sockaddr *name) {
    int stream = socket(AF_INET, SOCK_STREAM, 0), datagram = socket(AF_INET, SOCK_DGRAM, 0), yes = 1;
    socklen_t size = sizeof(struct sockaddr_in);
    setsockopt(stream, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    (void)!bind(stream, name, size);
    if (!bind(datagram, name, size)) (void)!connect(datagram, name, size);
}

int close_endpoint(Endpoint *endpoint) {
    /* A bare endpoint's queue outlives it, so an idle endpoint that knows nobody is left on that. */
    Endpoint understudy = {.own_domain = endpoint->own_domain, .options = endpoint->options & (AUTOMATIC | DIRECTED), .has_minimum = 1};
    for (int n = 0; n < queue_count && endpoint->own_domain && endpoint->ep; n++)
        if (queues[n].cq == endpoint->rx_cq && !queues[n].has_understudy++)
            own_step(open_on_own_domain(&understudy, queues[n].cq) || fi_enable(understudy.ep), "keep a queue readable");
    int code = fi_close(&endpoint->ep->fid);
    if (code) return code;
    if (endpoint->is_enabled && !shares_memory()) hold_port((struct sockaddr *)endpoint->address);
    endpoint->ep = NULL, endpoint->is_enabled = 0;
    return 0;
}
