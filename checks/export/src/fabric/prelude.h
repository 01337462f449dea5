/* One lock is held round every call into libfabric. A thread of the plumbing reads each queue that
   the scenario does not read by hand, and runs the completions' bodies. */
enum { AUTOMATIC = 1, DIRECTED = 2, BY_HAND = 4 };

/* A library that is newer than the headers has longer structs. So each is the first of an array. */
enum { PADDED = 4 };

typedef struct Endpoint {
    const char *name;
    struct fid_ep *ep;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_domain *own_domain; /* Only a bare endpoint has one. */
    int options, is_enabled, has_address;
    _Alignas(8) char address[256];
    struct Endpoint *next;
} Endpoint;

typedef struct Operation {
    struct fi_context2 context;
    int mark;
    Endpoint *on, *to; /* A receive has no `to`. */
    size_t length;
    void (*body)(void);
    unsigned char *bytes;
    int is_posted;
    struct Operation *next;
} Operation;

/* A post is tried again for as long as the provider asks for progress. */
#define POST(operation, call) \
    for (prepare(&operation); (code = (int)(call)) == -FI_EAGAIN && retry(&operation);) {} \
    posted(&operation, code)
#define CANCEL(endpoint, operation) \
    do code = operation.is_posted ? (int)fi_cancel(&endpoint.ep->fid, &operation) : -FI_ENOENT; \
    while (code == -FI_EAGAIN && retry(NULL))
/* What is closed is forgotten, so that no misuse can send to an address in freed memory. */
#define CLOSE(object) if (!(code = fi_close(&object->fid))) object = NULL

struct fi_info *info(int options);
struct fi_av_attr *av_attributes(void);
struct fi_cq_attr *cq_attributes(int options);
fi_addr_t address(Endpoint *on, Endpoint *peer), source(Endpoint *on, Endpoint *peer);
int open_bare(Endpoint *endpoint), enable(Endpoint *endpoint), close_endpoint(Endpoint *endpoint);
int insert(struct fid_av *av, Endpoint *peer), read_queue(struct fid_cq *cq, int blocks);
int retry(Operation *op);
void prepare(Operation *op), posted(Operation *op, int code);
void opened_vector(struct fid_av *av), opened_queue(struct fid_cq *cq, int options);
Truth matched(int mark, int send), came_from(int mark, Endpoint *peer), tagged(int mark, uint64_t tag);
Truth received(int mark, size_t length), overflowed(int mark, size_t length);

uint64_t tag_bits; /* A provider may keep the upper ones for itself. */

#define IS_ERROR(status) ((status) != 0)
typedef struct { int is_operation, is_receive, has_source, message; size_t length, overflow; uint64_t tag; } Details;
