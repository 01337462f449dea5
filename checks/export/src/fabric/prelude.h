/* One lock is held round every call into libfabric. A thread of the plumbing reads each queue that
   the scenario does not read by hand, and runs the completions' bodies. */
enum { AUTOMATIC = 1, DIRECTED = 2, BY_HAND = 4, SELECTIVE = 8, COMPLETES = 16, COUNTS_SENDS = 32, COUNTS_RECEIVES = 64 };

/* A library that is newer than the headers has longer structs. So each is the first of an array. */
enum { PADDED = 4 };

typedef struct Endpoint {
    const char *name;
    struct fid_ep *ep;
    struct fid_av *av;
    struct fid_cq *tx_cq, *rx_cq;
    struct fid_cntr *cntr;
    struct fid_domain *own_domain; /* Only a bare endpoint has one, or a `cntr`. */
    int options, is_enabled, has_address, has_minimum;
    size_t minimum; /* FI_OPT_MIN_MULTI_RECV */
    struct Endpoint *next;
    char address[256];
} Endpoint;

/* A send that INJECTS has its buffer overwritten at once. A peek that SEEKS is repeated. */
enum { INJECTS = 1, HAS_NO_CONTEXT = 2, TAKES_MANY = 4, HAS_NO_BUFFER = 8, DISCARDS_CLAIMED = 16, SEEKS = 32 };

typedef struct Operation {
    struct fi_context2 context;
    int mark, traits;
    Endpoint *on, *to; /* A receive has no `to`. */
    size_t length, pieces, used;
    void (*body)(void);
    unsigned char *bytes;
    struct iovec *iov, *own_iov; /* The provider is shown only the first. */
    struct fi_msg message;
    struct fi_msg_tagged tagged_message;
    int is_posted, has_missed;
    struct Operation *claim, *next; /* A peek's context goes to its claim. */
} Operation;

/* A post is tried again for as long as the provider asks for progress. */
#define POST(operation, call) \
    for (prepare(&operation); (code = (int)(call)) == -FI_EAGAIN && retry(&operation);) {} \
    posted(&operation, code)
#define UNTIL_FOUND(peek, call) do { POST(peek, call); } while (!code && misses(&peek))
#define CLAIM(operation, peek, call) \
    if (hands_over(&peek, &operation)) { POST(operation, call); } else code = -FI_EINVAL
#define CANCEL(endpoint, operation) \
    do code = operation.is_posted ? (int)fi_cancel(&endpoint.ep->fid, &operation) : -FI_ENOENT; \
    while (code == -FI_EAGAIN && retry(NULL))
/* What is closed is forgotten, so that no misuse can send to an address in freed memory. */
#define CLOSE(object) if (!(code = fi_close(&object->fid))) object = NULL

struct fi_info *info(int options);
struct fi_av_attr *av_attributes(void);
struct fi_cq_attr *cq_attributes(int options);
struct fi_cntr_attr *cntr_attributes(void);
struct fi_msg *message(Operation *op, fi_addr_t peer, uint64_t data);
struct fi_msg_tagged *tagged_message(Operation *op, fi_addr_t peer, uint64_t tag, uint64_t ignore, uint64_t data, void *context);
fi_addr_t address(Endpoint *on, Endpoint *peer), source(Endpoint *on, Endpoint *peer);
int open_bare(Endpoint *endpoint), enable(Endpoint *endpoint), close_endpoint(Endpoint *endpoint);
int insert(struct fid_av *av, Endpoint *peer), read_queue(struct fid_cq *cq, int blocks);
int bind_queue(Endpoint *endpoint, struct fid_cq *cq, uint64_t flags), set_minimum(Endpoint *endpoint, size_t bytes);
int open_endpoint(struct fid_domain *domain, Endpoint *endpoint), wait_for_count(struct fid_cntr *cntr, uint64_t threshold);
int retry(Operation *op), misses(Operation *peek), hands_over(Operation *peek, Operation *claim);
void prepare(Operation *op), posted(Operation *op, int code);
void opened_vector(struct fid_av *av), opened_queue(struct fid_cq *cq, int options);
Truth matched(int mark, int send), came_from(int mark, Endpoint *peer), tagged(int mark, uint64_t tag);
Truth received(int mark, size_t length), overflowed(int mark, size_t length), carries_data(int mark, uint64_t data);

uint64_t tag_bits; /* A provider may keep the upper ones for itself. */

#define IS_ERROR(status) ((status) != 0)
typedef struct {
    int is_operation, tells_of_message, is_vague, has_source, has_data, message;
    size_t length, overflow;
    uint64_t tag, data;
    /* Of a send: the multi-receive buffer that has its message. Of that: whether it has one that cannot be told. */
    int packed_in, has_untold, takes_many;
} Details;
