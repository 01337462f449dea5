/* ---- Plumbing: libfabric's operations ---- */

enum { GUARD = 64, FILL = 0xff, UNTOLD = -1, CORRUPT = -2 };

static pthread_mutex_t api = PTHREAD_MUTEX_INITIALIZER;
static Operation *operations;
static Endpoint stranger = {.name = "an address that no endpoint has"};
static __thread Operation *latest_send;
static __thread int attempts;

static void hold_api(void) { pthread_mutex_lock(&api); }

/* Gives a call time to take effect, so that an early message really is unexpected. Later runs do
   so only half the time. */
static void let_go_of_api(int code) {
    static const int shortages[] = {EMFILE, ENFILE, ENOSPC, ENOBUFS, ENOMEM, EADDRINUSE, EADDRNOTAVAIL, EACCES, EPERM};
    for (size_t n = 0; n < sizeof shortages / sizeof *shortages; n++)
        if (code == -shortages[n]) give_up(NO_ANSWER, "no answer", strerror(-code));
    require(code != -FI_ENOSYS && code != -FI_EOPNOTSUPP && code != -FI_ENOPROTOOPT, record->statements[own_slot]);
    int settles = operations && (seed == 0 || (seed + record->clock / 2) % 2);
    pthread_mutex_unlock(&api);
    for (int quiet = 0, clock = 0; settles && own_mark != DRIVER; usleep(500)) {
        quiet = clock == record->clock ? quiet + 1 : 0, clock = record->clock;
        settles = quiet < (latest_send && !record->marks[latest_send->mark].began ? 60 : 10);
    }
    latest_send = NULL;
}

/* A message begins with its number, and no byte of it is FILL. */
static unsigned char byte_of(size_t send, size_t at) {
    return at == 0 ? 1 + send % 254 : at == 1 ? 1 + send / 254 : (send * 31 + at * 7 + at / 251) % 251;
}

/* It is never freed, since a faulty provider may use it late. */
static unsigned char *guarded(size_t length) { return (unsigned char *)memset(malloc(length + GUARD), FILL, length + GUARD); }

/* The pieces of a vector lie apart, so that a provider cannot take them for one. */
void prepare(Operation *op) {
    refuse_if(!op->on->is_enabled, "post on an endpoint that is not enabled");
    attempts = op->has_missed = 0;
    if (op->bytes) return;
    op->bytes = guarded(op->length), op->iov = (struct iovec *)calloc(2 * op->pieces + 1, sizeof *op->iov);
    op->own_iov = op->iov + op->pieces;
    for (size_t at = 0; op->to && at < op->length; at++) op->bytes[at] = byte_of(op->mark, at);
    for (size_t n = 0; n < op->pieces; n++) {
        size_t start = op->length * n / op->pieces, length = op->length * (n + 1) / op->pieces - start;
        op->iov[n] = op->own_iov[n] = (struct iovec){op->pieces == 1 ? op->bytes : memcpy(guarded(length), op->bytes + start, length), length};
    }
}

struct fi_msg *message(Operation *op, fi_addr_t peer, uint64_t data) {
    op->message = (struct fi_msg){op->iov, NULL, op->pieces, peer, op, data};
    return &op->message;
}

struct fi_msg_tagged *tagged_message(Operation *op, fi_addr_t peer, uint64_t tag, uint64_t ignore, uint64_t data, void *context) {
    op->tagged_message = (struct fi_msg_tagged){op->iov, NULL, op->pieces, peer, tag, ignore, context, data};
    return &op->tagged_message;
}

/* The application may use a send's buffer again. */
static void overwrite(Operation *send) {
    for (size_t n = 0; n < send->pieces; n++) memset(send->own_iov[n].iov_base, 0, send->own_iov[n].iov_len);
}

void posted(Operation *op, int code) {
    if (code || op->is_posted) return;
    op->is_posted = record->marks[op->mark].is_expected = 1;
    record->marks[op->mark].details.takes_many = op->traits & TAKES_MANY;
    op->next = operations, operations = op;
    latest_send = op->to ? op : NULL;
    for (size_t n = 0; n < op->pieces; n++) op->iov[n].iov_len = 0; /* The array is the application's again. */
    if (op->traits & INJECTS) overwrite(op);
}

static void pause_without_api(int microseconds) {
    pthread_mutex_unlock(&api), usleep(microseconds), pthread_mutex_lock(&api);
}

/* Waits for some thread to read a peek's answer. */
int misses(Operation *peek) {
    while (!peek->has_missed && !record->marks[peek->mark].began) pause_without_api(1000);
    return peek->has_missed;
}

/* No provider is asked for a message that it has not reserved. */
int hands_over(Operation *peek, Operation *claim) {
    if (peek->claim || got(peek->mark, 0) != YES) return 0;
    peek->claim = claim;
    return 1;
}

/* It waits a little at a time, so that other threads get the lock. */
int wait_for_count(struct fid_cntr *cntr, uint64_t threshold) {
    for (uint64_t errors = fi_cntr_readerr(cntr);; pause_without_api(2000)) {
        int code = fi_cntr_wait(cntr, threshold, 1);
        if (code != -FI_ETIMEDOUT && code != -FI_EAGAIN) return code;
        if (fi_cntr_readerr(cntr) != errors) return -FI_EAVAIL;
    }
}

/* Makes progress everywhere. It gives up after half a second only if the refusal may have a cause. */
int retry(Operation *op) {
    int may_last = op && op->to && !op->to->is_enabled;
    for (Operation *other = operations; op && other; other = other->next)
        may_last |= other->on == op->on && !other->to == !op->to && !record->marks[other->mark].began;
    struct fi_cq_tagged_entry none;
    fi_addr_t nobody;
    for (int n = 0; n < queue_count; n++)
        if (is_readable(n)) fi_cq_readfrom(queues[n].cq, &none, 0, &nobody);
    pause_without_api(1000);
    return !may_last || ++attempts < 500;
}
