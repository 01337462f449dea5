/* ---- Plumbing: libfabric's operations ---- */

enum { GUARD = 64, FILL = 0xff, UNTOLD = -1, CORRUPT = -2 };

static pthread_mutex_t api = PTHREAD_MUTEX_INITIALIZER;
static Operation *operations;
static Endpoint stranger = {.name = "an address that no endpoint has"};
static _Thread_local Operation *latest_send;
static _Thread_local int attempts;

static void hold_api(void) { pthread_mutex_lock(&api); }

/* Gives a call time to take effect, so that an early message really is unexpected. Later runs do
   so only half the time. */
static void let_go_of_api(int code) {
    static const int shortages[] = {EMFILE, ENFILE, ENOSPC, ENOBUFS, ENOMEM, EADDRINUSE, EADDRNOTAVAIL, EACCES, EPERM};
    for (size_t n = 0; n < sizeof shortages / sizeof *shortages; n++)
        if (code == -shortages[n]) give_up(NO_ANSWER, "no answer", strerror(-code));
    require(code != -FI_ENOSYS && code != -FI_EOPNOTSUPP, record->statements[own_slot]);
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

/* The bytes are never freed, since a faulty provider may use them late. */
void prepare(Operation *op) {
    refuse_if(!op->on->is_enabled, "post on an endpoint that is not enabled");
    op->bytes = memset(malloc(op->length + GUARD), FILL, op->length + GUARD);
    for (size_t at = 0; op->to && at < op->length; at++) op->bytes[at] = byte_of(op->mark, at);
    attempts = 0;
}

void posted(Operation *op, int code) {
    if (code) return;
    op->is_posted = record->marks[op->mark].is_expected = 1;
    op->next = operations, operations = op;
    latest_send = op->to ? op : NULL;
}

/* Makes progress everywhere. It gives up after half a second only if the refusal may have a cause. */
int retry(Operation *op) {
    int may_last = op && op->to && !op->to->is_enabled;
    for (Operation *other = operations; op && other; other = other->next)
        may_last |= other->on == op->on && !other->to == !op->to && !record->marks[other->mark].began;
    for (int n = 0; n < queue_count; n++)
        if (is_readable(n)) fi_cq_readfrom(queues[n].cq, &(struct fi_cq_tagged_entry){0}, 0, &(fi_addr_t){0});
    pthread_mutex_unlock(&api), usleep(1000), pthread_mutex_lock(&api);
    return !may_last || ++attempts < 500;
}

/* Whose message a receive holds. Only a success promises any bytes. */
static int identify(const Operation *receive, size_t length, int is_promised) {
    int found = UNTOLD, count = 0;
    for (size_t at = 0; at < GUARD; at++)
        if (receive->bytes[receive->length + at] != FILL) return CORRUPT;
    for (Operation *send = operations; send; send = send->next) {
        size_t shared = send->length < length ? send->length : length, at = 0;
        while (send->to && at < shared && receive->bytes[at] == byte_of(send->mark, at)) at++;
        if (shared && at == shared) found = send->mark, count++;
    }
    return count == 1 ? found : !count && length && is_promised ? CORRUPT : UNTOLD;
}

static void note(const Operation *op, const struct fi_cq_err_entry *entry, fi_addr_t from) {
    Mark *mark = &record->marks[op->mark];
    mark->code = entry->err;
    mark->details = (Details){.is_operation = 1, .is_receive = !op->to, .length = entry->len,
                              .overflow = entry->olen, .tag = entry->tag};
    if (op->to) return;
    size_t length = entry->err || entry->len > op->length ? op->length : entry->len;
    mark->details.message = identify(op, length, !entry->err);
    mark->details.has_source = !entry->err && offered & FI_SOURCE;
    mark->handle = from == FI_ADDR_NOTAVAIL ? NULL : &stranger;
    for (int n = 0; n < known_count; n++)
        if (known[n].av == op->on->av && known[n].address == from) mark->handle = known[n].peer;
}

/* Hands over at most one entry. The lock is held, but not while the completion's body runs. */
int read_queue(struct fid_cq *cq, int blocks) {
    struct fi_cq_err_entry entry[PADDED] = {0};
    fi_addr_t from = FI_ADDR_NOTAVAIL;
    for (;;) {
        ssize_t count = blocks ? fi_cq_sreadfrom(cq, entry, 1, &from, NULL, 1) : fi_cq_readfrom(cq, entry, 1, &from);
        if (count == -FI_EAVAIL && (count = fi_cq_readerr(cq, entry, 0)) > 0 && !entry->err) entry->err = FI_EOTHER;
        if (count > 0) break;
        if (count && count != -FI_EAGAIN && count != -FI_ETIMEDOUT) return (int)count;
        if (!blocks) return -FI_EAGAIN;
        pthread_mutex_unlock(&api), usleep(5000), pthread_mutex_lock(&api);
    }
    Operation *op = operations;
    while (op && op != entry->op_context) op = op->next;
    own_step(!op, "tell whose completion it has read");
    note(op, entry, from);
    int is_first = begin_callback(op->mark);
    pthread_mutex_unlock(&api);
    end_callback(op->mark, is_first, op->body);
    pthread_mutex_lock(&api);
    return 0;
}

static void *poll_queues(void *unused) {
    for (int quiet = 0, clock = 0;; usleep(quiet < 200 ? 200 : 5000)) {
        quiet = clock == record->clock ? quiet + (quiet < 200) : 0, clock = record->clock;
        pthread_mutex_lock(&api);
        const char *outer = announce("the polling of a queue");
        for (int n = 0; operations && n < queue_count; n++)
            if (is_readable(n) && !(queues[n].options & BY_HAND)) read_queue(queues[n].cq, 0);
        announce(outer);
        pthread_mutex_unlock(&api);
    }
    return unused;
}

/* What a completion says of its message. An entry may leave that open. */
static Truth reported(int mark, int is_told, int holds) {
    return !ran(mark) || record->marks[mark].code == FI_ECANCELED ? NO : is_told ? truth(holds) : UNKNOWN;
}

#define IT record->marks[mark]
Truth matched(int mark, int send) { return reported(mark, IT.details.message != UNTOLD, IT.details.message == send); }
Truth came_from(int mark, Endpoint *peer) { return reported(mark, IT.details.has_source, IT.handle == peer); }
Truth tagged(int mark, uint64_t tag) { return reported(mark, !IT.code, IT.details.tag == tag); }
Truth received(int mark, size_t length) { return reported(mark, !IT.code, IT.details.length == length); }
Truth overflowed(int mark, size_t length) { return reported(mark, 1, IT.details.overflow == length); }

static void describe(const Mark *marked) {
    const Details *entry = &marked->details;
    if (entry->is_operation) printf(", got status %d", marked->code);
    if (!entry->is_receive || marked->code == FI_ECANCELED) return;
    printf(", len %zu, olen %zu, tag %#llx", entry->length, entry->overflow, (unsigned long long)entry->tag);
    if (entry->message != UNTOLD) printf(", holds %s", entry->message == CORRUPT ? "bytes that no one sent" : names[entry->message]);
    if (entry->has_source) printf(", from %s", marked->handle ? ((Endpoint *)marked->handle)->name : "FI_ADDR_NOTAVAIL");
}
