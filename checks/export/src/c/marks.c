/* ---- Plumbing: what a run leaves behind, and the facts that follow from it ---- */

enum { SLOTS = 128, NO_ANSWER = 2, MISUSE = 3, LACKING = 77 };

typedef struct {
    ATOMIC(int) began, ended; /* Ticks of one clock, or 0 for never. */
    ATOMIC(int) times;
    int is_call, is_expected, host, code, number;
    pthread_t thread;
    void *handle;
    Details details;
} Mark;

/* It is shared with the parent process, and so outlasts a crash. */
static struct Record {
    ATOMIC(int) clock, running, slots, is_staged, gave_up, has_long_kernel;
    int is_accelerator, compiles, has_crashed, is_stuck, may_be_computing;
    double silence;
    ATOMIC(const char *) statements[SLOTS]; /* What each thread is in the middle of. */
    char waits[MARKS][128];
    Mark marks[MARKS];
} *record;

static unsigned seed;
static uint64_t run_id; /* Random, and so unlike a process id it names no other program's files. */
static __thread int own_mark = DRIVER, own_slot = -1;

static void hold_api(void), let_go_of_api(int code);

__attribute__((noreturn)) static void give_up(int status, const char *why, const char *what) {
    printf("%s: %s\n", why, what);
    record->gave_up = status;
    _exit(status);
}

void require(int has, const char *what) {
    if (!has) give_up(LACKING, "unsupported, since the program needs", what);
}

/* With seed 0 there are no delays. Any other gives half the places one of up to 4 ms. */
static void delay(void) {
    static ATOMIC(unsigned) place;
    uint64_t random = ((uint64_t)seed << 32 | place++) * 0x9e3779b97f4a7c15u;
    random = (random ^ random >> 29) * 0xbf58476d1ce4e5b9u >> 40;
    if (seed && random % 2) usleep(16 << random / 2 % 9);
}

static int begin(int mark) {
    int now = ++record->clock;
    if (mark == UNWATCHED) return 1;
    record->marks[mark].host = own_mark;
    if (record->marks[mark].times++) return 0;
    record->marks[mark].began = now;
    return 1;
}

static void end(int mark) {
    int now = ++record->clock;
    if (mark != UNWATCHED && !record->marks[mark].ended) record->marks[mark].ended = now;
}

static const char *announce(const char *statement) {
    if (own_slot < 0) own_slot = record->slots++ % SLOTS;
    return atomic_exchange(&record->statements[own_slot], statement);
}

const char *enter(int mark, const char *statement) {
    delay();
    const char *outer = announce(statement);
    hold_api();
    begin(mark);
    return outer;
}

void leave(int mark, int code, int number, void *handle, const char *outer) {
    if (mark != UNWATCHED) {
        Mark *marked = &record->marks[mark];
        marked->is_call = 1, marked->code = code, marked->number = number, marked->handle = handle;
    }
    end(mark);
    let_go_of_api(code);
    announce(outer);
}

/* Says whether it comes for the first time. Only then does it do its work. */
static int begin_callback(int mark) {
    record->running++;
    return begin(mark);
}

static void end_callback(int mark, int is_first, void (*body)(void)) {
    if (is_first && body) body();
    delay();
    if (is_first) end(mark);
    record->running--;
}

static void (*bodies[MARKS])(void);

static void *play(void *mark) {
    own_mark = (int)(intptr_t)mark;
    bodies[own_mark]();
    end(own_mark);
    record->running--;
    return NULL;
}

void start(int mark, void (*thread)(void)) {
    pthread_t id;
    bodies[mark] = thread;
    record->running++;
    begin(mark);
    if (pthread_create(&id, NULL, play, (void *)(intptr_t)mark))
        give_up(NO_ANSWER, "no answer", "a thread cannot be started");
}

void await(int mark) {
    snprintf(record->waits[mark], sizeof *record->waits, "the wait for %s", names[mark]);
    const char *outer = announce(record->waits[mark]);
    for (int pause = 20; !record->marks[mark].ended; pause += pause < 2000 ? pause : 0) usleep(pause);
    announce(outer);
}

static Truth truth(int holds) { return holds ? YES : NO; }
Truth both(Truth one, Truth other) { return one < other ? one : other; }
Truth no(Truth fact) { return (Truth)(YES - fact); }
Truth crashed(void) { return truth(record->has_crashed); }
Truth deadlocked(void) { return truth(record->is_stuck); }
Truth ran(int mark) { return truth(record->marks[mark].began); }
Truth repeated(int mark) { return truth(record->marks[mark].times > 1); }
Truth ran_on(int mark, int thread) { return both(ran(mark), truth(record->marks[mark].host == thread)); }

Truth before(int first, int second) {
    return truth(record->marks[first].ended && record->marks[first].ended < record->marks[second].began);
}

Truth returned(int mark, int code) {
    Mark *marked = &record->marks[mark];
    return truth(marked->ended && (code == ANY_ERROR ? marked->code < 0 : marked->code == code));
}

Truth got(int mark, int status) {
    Mark *marked = &record->marks[mark];
    return truth(marked->began && (status == ANY_ERROR ? IS_ERROR(marked->code) : marked->code == status));
}

static Truth has_result(int mark) { return record->marks[mark].is_call ? returned(mark, 0) : ran(mark); }

Truth answered(int mark, int number) {
    int own = record->marks[mark].number;
    return both(has_result(mark), truth(number == ANY_ERROR ? own < 0 : own == number));
}

Truth answered_at_least(int mark, int number) {
    return both(has_result(mark), truth(record->marks[mark].number >= number));
}
