/* ---- Plumbing: each run is a process of its own, which this one watches ---- */

/* Freed memory is overwritten with this byte, so that a driver which uses it does not pass by luck. */
#ifndef PERTURB
#define PERTURB 0xa5
#endif

static int broken, is_telling;

static void judge(const char *quantifier, const char *claim, int is_broken) {
    broken += is_broken;
    if (is_broken && is_telling) printf("BROKEN: %s %s\n", quantifier, claim);
}

void always(const char *claim, Truth fact) { judge("always", claim, fact == NO); }
void never(const char *claim, Truth fact) { judge("never", claim, fact == YES); }

void caution(const char *text) {
    if (broken && is_telling) printf("  Caution: %s\n", text);
}

static int breaks_a_claim(int tell) {
    broken = 0, is_telling = tell;
    check_claims();
    return broken > 0;
}

static double seconds(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

/* How long to wait in silence. The wait is long only while something is still expected. */
static double patience(void) {
    if (record->running || breaks_a_claim(0)) return PATIENCE;
    for (int mark = 0; mark < MARKS; mark++)
        if (record->marks[mark].is_expected && !record->marks[mark].ended) return 0.1;
    return 0.01;
}

static void perform(const char *target) {
#ifdef M_PERTURB
    if (PERTURB) mallopt(M_PERTURB, PERTURB);
#endif
    record->running = 1;
    set_up(target);
    record->is_staged = 1;
    begin(mark_main);
    bodies[mark_main] = run_main;
    play((void *)(intptr_t)mark_main);
}

/* Watches a run until it is over. A child that computes is given ten times as long. */
static int watch(pid_t child) {
    clockid_t processor = CLOCK_MONOTONIC;
    clock_getcpuclockid(child, &processor);
    double since = seconds(CLOCK_MONOTONIC), worked = 0;
    for (int clock = 0, status = 0;; usleep(2000)) {
        /* After any answer but 0, the id may be another process's. */
        if (waitpid(child, &status, WNOHANG) != 0) {
            record->has_crashed = !record->gave_up;
            return status;
        }
        double now = seconds(CLOCK_MONOTONIC), limit = record->is_staged ? patience() : 60;
        if (clock != record->clock) clock = record->clock, since = now, worked = seconds(processor);
        double work = seconds(processor) - worked;
        /* On a loaded machine, a compiler gets only a small share of the time. */
        int is_busy = limit == PATIENCE && work > (now - since) / (record->compiles ? 50 : 5);
        if (now - since < (is_busy ? 10 * limit : limit)) continue;
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
        record->is_stuck = record->running > 0;
        record->silence = now - since;
        /* How long such a kernel takes is this program's choice, and no fault of the driver's. */
        record->may_be_computing =
            limit == PATIENCE && record->has_long_kernel && (record->is_accelerator || work > record->silence / 20);
        return status;
    }
}

static void tell_what_happened(int status) {
    if (record->has_crashed && WIFSIGNALED(status)) printf("  The process crashed: %s\n", strsignal(WTERMSIG(status)));
    else if (record->has_crashed) printf("  The driver ended the process, with status %d\n", WEXITSTATUS(status));
    if (record->is_stuck) printf("  Nothing happened for %.1f seconds\n", record->silence);
    for (int slot = 0; slot < SLOTS; slot++)
        if (record->statements[slot]) printf("  A thread was in: %s\n", (const char *)record->statements[slot]);
    for (int mark = mark_main + 1; mark < MARKS; mark++) {
        Mark *marked = &record->marks[mark];
        if (!marked->began) printf("  %s did not happen", names[mark]);
        else if (!marked->ended) printf("  %s began at step %d and never ended", names[mark], (int)marked->began);
        else printf("  %s lasted from step %d to step %d", names[mark], (int)marked->began, (int)marked->ended);
        if (marked->times > 1) printf(", came %d times", (int)marked->times);
        if (marked->is_call) printf(", returned %d", marked->code);
        if (marked->number) printf(", answered %d", marked->number);
        describe(marked);
        puts("");
    }
}

static int new_run_id(void) { return getrandom(&run_id, sizeof run_id, 0) == sizeof run_id; }

static int try_on(const char *target) {
    for (seed = 0; (int)seed < RUNS; seed++) {
        memset((void *)record, 0, sizeof *record);
        if (!new_run_id()) return perror("getrandom"), NO_ANSWER;
        pid_t parent = getpid(), child = fork();
        if (child < 0) return perror("fork"), NO_ANSWER;
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGTERM);
            if (getppid() != parent) _exit(NO_ANSWER);
            for (perform(target);;) pause();
        }
        int status = watch(child);
        clean_up();
        if (record->gave_up) return record->gave_up == MISUSE ? 0 : (int)record->gave_up;
        if (!record->is_staged) return puts("no answer: the driver cannot be set up"), NO_ANSWER;
        if (record->may_be_computing) return puts("no answer: a long kernel may still be running"), NO_ANSWER;
        if (breaks_a_claim(1)) return printf("  That was run %u\n", seed + 1), tell_what_happened(status), 1;
        if (record->has_crashed || record->is_stuck) {
            puts("No claim is broken, but the run did not end:");
            return tell_what_happened(status), 0;
        }
    }
    printf("No claim is broken in %u runs\n", seed);
    return 0;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IONBF, 0);
    signal(SIGCHLD, SIG_DFL); /* If it was left ignored, a dead child's id would be free at once. */
    record = (struct Record *)mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (record == MAP_FAILED) return perror("mmap"), NO_ANSWER;
    const char *target;
    if (RUNS == 0) {
        if (!new_run_id()) return perror("getrandom"), NO_ANSWER;
        perform(nth_target(argc, argv, 0));
        while (record->running) usleep(1000);
        usleep(PATIENCE * 1e6);
        if (breaks_a_claim(1)) tell_what_happened(0);
        clean_up();
        _exit(broken > 0);
    }
    int has[LACKING + 1] = {0};
    for (int n = 0; (target = nth_target(argc, argv, n)); n++) has[try_on(target)] = 1;
    return has[1] ? 1 : has[0] ? 0 : has[NO_ANSWER] ? NO_ANSWER : LACKING;
}
