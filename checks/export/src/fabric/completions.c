/* ---- Plumbing: libfabric's completions ---- */

static int is_guarded(const unsigned char *bytes, size_t length) {
    for (size_t at = 0; at < GUARD; at++)
        if (bytes[length + at] != FILL) return 0;
    return 1;
}

/* Whose message a receive holds from `start` on. Only a success promises any bytes. */
static int identify(const Operation *receive, size_t start, size_t length, int is_promised) {
    int found = UNTOLD, count = 0;
    for (size_t n = 0, at = 0; n < receive->pieces; at += receive->own_iov[n++].iov_len) {
        if (!is_guarded((unsigned char *)receive->own_iov[n].iov_base, receive->own_iov[n].iov_len)) return CORRUPT;
        if (receive->pieces > 1) memcpy(receive->bytes + at, receive->own_iov[n].iov_base, receive->own_iov[n].iov_len);
    }
    if (start > receive->length) return CORRUPT;
    if (!is_promised || length > receive->length - start) length = receive->length - start;
    for (Operation *send = operations; send; send = send->next) {
        size_t shared = send->length < length ? send->length : length, at = 0;
        while (send->to && at < shared && receive->bytes[start + at] == byte_of(send->mark, at)) at++;
        if (shared && at == shared) found = send->mark, count++;
    }
    return count == 1 ? found : !count && length && is_promised ? CORRUPT : UNTOLD;
}

/* A multi-receive buffer's entry says where its message begins, or else it follows the last. */
static int unpack(Operation *pool, const struct fi_cq_err_entry *entry) {
    size_t start = entry->buf ? (uintptr_t)entry->buf - (uintptr_t)pool->bytes : pool->used;
    int send = identify(pool, start, entry->len, !entry->err);
    pool->used = start + entry->len;
    if (send >= 0) record->marks[send].details.packed_in = pool->mark;
    record->marks[pool->mark].details.has_untold |= send == UNTOLD;
    return send;
}

static void note(Operation *op, const struct fi_cq_err_entry *entry, fi_addr_t from) {
    Mark *mark = &record->marks[op->mark];
    Details *details = &mark->details;
    int only_releases = op->traits & TAKES_MANY && !entry->err && entry->flags == FI_MULTI_RECV;
    mark->code = entry->err, details->is_operation = 1;
    details->tells_of_message = !op->to && entry->err != FI_ECANCELED && entry->err != FI_ENOMSG && !only_releases;
    if (op->to) overwrite(op);
    if (!details->tells_of_message) return;
    details->length = entry->len, details->overflow = entry->olen, details->tag = entry->tag;
    details->has_data = !!(entry->flags & FI_REMOTE_CQ_DATA), details->data = entry->data;
    details->message = op->traits & HAS_NO_BUFFER ? UNTOLD
                     : op->traits & TAKES_MANY    ? unpack(op, entry)
                                                  : identify(op, 0, entry->len, !entry->err);
    details->is_vague = entry->err || op->traits & DISCARDS_CLAIMED;
    details->has_source = !details->is_vague && offered & FI_SOURCE;
    mark->handle = from == FI_ADDR_NOTAVAIL ? NULL : &stranger;
    for (int n = 0; n < known_count; n++)
        if (known[n].av == op->on->av && known[n].address == from) mark->handle = known[n].peer;
}

/* An inject has no context, so an entry can be told for its own only if there is no other. */
static Operation *owner(struct fid_cq *cq, void *context) {
    Operation *inject = NULL;
    int injects = 0;
    for (Operation *op = operations; op; op = op->next) {
        if (op == context) return op->claim ? op->claim : op;
        if (op->traits & HAS_NO_CONTEXT && op->on->tx_cq == cq) inject = op, injects++;
    }
    own_step(injects != 1, "tell whose completion it has read");
    return inject;
}

/* Hands over at most one entry, and never the miss of a peek that is repeated.
   The lock is held, but not while the completion's body runs. */
int read_queue(struct fid_cq *cq, int blocks) {
    struct fi_cq_err_entry entry[PADDED] = {0};
    fi_addr_t from = FI_ADDR_NOTAVAIL;
    Operation *op;
    for (;;) {
        ssize_t count = blocks ? fi_cq_sreadfrom(cq, entry, 1, &from, NULL, 1) : fi_cq_readfrom(cq, entry, 1, &from);
        if (count == -FI_EAVAIL && (count = fi_cq_readerr(cq, entry, 0)) > 0 && !entry->err) entry->err = FI_EOTHER;
        if (count > 0) {
            op = owner(cq, entry->op_context);
            if (!(op->traits & SEEKS && entry->err == FI_ENOMSG)) break;
            op->has_missed = 1, *entry = (struct fi_cq_err_entry){0};
        }
        if (count < 0 && count != -FI_EAGAIN && count != -FI_ETIMEDOUT) return (int)count;
        if (!blocks) return -FI_EAGAIN;
        pause_without_api(5000);
    }
    note(op, entry, from);
    if (op->traits & TAKES_MANY && !(entry->flags & FI_MULTI_RECV) && entry->err != FI_ECANCELED) {
        record->clock++; /* The buffer stays posted, but the run is not idle. */
        return 0;
    }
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
    return !ran(mark) || !record->marks[mark].details.tells_of_message ? NO : is_told ? truth(holds) : UNKNOWN;
}

#define IT record->marks[mark].details
Truth came_from(int mark, Endpoint *peer) { return reported(mark, IT.has_source, record->marks[mark].handle == peer); }
Truth tagged(int mark, uint64_t tag) { return reported(mark, !IT.is_vague, IT.tag == tag); }
Truth received(int mark, size_t length) { return reported(mark, !IT.is_vague, IT.length == length); }
Truth overflowed(int mark, size_t length) { return reported(mark, 1, IT.overflow == length); }
Truth carries_data(int mark, uint64_t data) { return reported(mark, !IT.is_vague, IT.has_data && IT.data == data); }

/* A multi-receive buffer matches the message of each of its entries, released or not. */
Truth matched(int mark, int send) {
    if (!IT.takes_many) return reported(mark, IT.message != UNTOLD, IT.message == send);
    return record->marks[send].details.packed_in == mark ? YES : IT.has_untold ? UNKNOWN : NO;
}

static void describe(const Mark *marked) {
    const Details *entry = &marked->details;
    if (entry->is_operation) printf(marked->began ? ", got status %d" : ", but had an entry with status %d", marked->code);
    if (entry->packed_in) printf(", went into %s", names[entry->packed_in]);
    if (!entry->tells_of_message) return;
    printf(", len %zu, olen %zu, tag %#llx", entry->length, entry->overflow, (unsigned long long)entry->tag);
    if (entry->has_data) printf(", data %#llx", (unsigned long long)entry->data);
    if (entry->message != UNTOLD) printf(", holds %s", entry->message == CORRUPT ? "bytes that no one sent" : names[entry->message]);
    if (entry->has_source) printf(", from %s", marked->handle ? ((Endpoint *)marked->handle)->name : "FI_ADDR_NOTAVAIL");
}
