/* A hook named `faulty`, which passes for a provider with the fault that FAULT names. The fault hits
 * the first tagged message of 44 bytes that a process injects, or the receives of that length. */
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_prov.h>
#include <stdlib.h>
#include <string.h>

enum { MARKED = 44 };

static struct fi_ops_tagged real, tagged;

static int is(const char *fault) { return getenv("FAULT") && !strcmp(getenv("FAULT"), fault); }

struct message {
    char bytes[MARKED];
    int has_data;
    uint64_t data, tag;
    fi_addr_t to;
};

static ssize_t pass(struct fid_ep *ep, struct message *own) {
    return own->has_data ? real.injectdata(ep, own->bytes, MARKED, own->data, own->to, own->tag)
                        : real.inject(ep, own->bytes, MARKED, own->to, own->tag);
}

static ssize_t mistreat(struct fid_ep *ep, const void *bytes, struct message message) {
    static struct message held;
    static int count;
    memcpy(message.bytes, bytes, MARKED);
    if (count == 0 && (is("lose") || is("reorder"))) return held = message, count++, 0;
    if (count == 0 && is("corrupt")) message.bytes[MARKED - 1] ^= 1;
    ssize_t code = pass(ep, &message);
    if (code) return code;
    if (count == 0 && is("repeat")) pass(ep, &message);
    if (count == 1 && is("reorder")) pass(ep, &held);
    return count++, 0;
}

static ssize_t inject(struct fid_ep *ep, const void *bytes, size_t length, fi_addr_t to, uint64_t tag) {
    if (length != MARKED) return real.inject(ep, bytes, length, to, tag);
    return mistreat(ep, bytes, (struct message){.tag = tag, .to = to});
}

static ssize_t inject_data(struct fid_ep *ep, const void *bytes, size_t length, uint64_t data, fi_addr_t to, uint64_t tag) {
    if (length != MARKED) return real.injectdata(ep, bytes, length, data, to, tag);
    return mistreat(ep, bytes, (struct message){.has_data = 1, .data = data, .tag = tag, .to = to});
}

static ssize_t receive(struct fid_ep *ep, void *bytes, size_t length, void *descriptor, fi_addr_t from, uint64_t tag, uint64_t ignore, void *context) {
    if (length == MARKED && is("mismatch")) ignore |= 1;
    return real.recv(ep, bytes, length, descriptor, from, tag, ignore, context);
}

/* A layered provider opens objects of two providers, so each gets its own copy of its table. */
struct domain_table { struct fi_ops_domain ops, *real; };
struct fabric_table { struct fi_ops_fabric ops, *real; };

static void *copy(const void *table, size_t size, size_t room) {
    size_t *copy = calloc(1, room), own = *(const size_t *)table;
    memcpy(copy, table, own < size ? own : size);
    *copy = own < size ? own : size;
    return copy;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep, void *context) {
    int code = ((struct domain_table *)domain->ops)->real->endpoint(domain, info, ep, context);
    if (code || info->ep_attr->type != FI_EP_RDM || !(info->caps & FI_TAGGED)) return code;
    tagged = real = *(*ep)->tagged;
    tagged.inject = inject, tagged.injectdata = inject_data, tagged.recv = receive;
    (*ep)->tagged = &tagged;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain, void *context) {
    int code = ((struct fabric_table *)fabric->ops)->real->domain(fabric, info, domain, context);
    if (code) return code;
    struct domain_table *table = copy((*domain)->ops, sizeof table->ops, sizeof *table);
    table->real = (*domain)->ops, table->ops.endpoint = open_endpoint;
    (*domain)->ops = &table->ops;
    return 0;
}

static int open_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *provider) {
    *fabric = attributes->fabric;
    struct fabric_table *table = copy((*fabric)->ops, sizeof table->ops, sizeof *table);
    table->real = (*fabric)->ops, table->ops.domain = open_domain;
    (*fabric)->ops = &table->ops;
    return 0;
}

struct fi_provider *fi_prov_ini(void) {
    static struct fi_provider hook = {FI_VERSION(1, 0), FI_VERSION(1, 9), .name = "ofi_hook_faulty", .fabric = open_fabric};
    return &hook;
}
