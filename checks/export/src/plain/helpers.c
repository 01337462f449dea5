//: STOP last_call
static __thread const char *last_call = "none, since the thread is the driver's";
#define STOP(status, ...) (printf(__VA_ARGS__), fflush(stdout), _exit(status)) //? !$shm
#define STOP(status, ...) (printf(__VA_ARGS__), fflush(stdout), remove_files(), _exit(status)) //? $shm
#define CALL(call) (last_call = #call, call) //? CALL
#define CHECK(call) check((last_call = #call, call))
//: AWAIT
#define AWAIT(condition) for (last_call = "the wait for " #condition; !(condition);) $nap
//:

//: check
static void check(int code) { if (code) STOP(2, "ERROR: %d from %s\n", code, last_call); }
//: tick
static int tick(void) { static int ticks; return __sync_add_and_fetch(&ticks, 1); }
//: thread_name
static __thread const char *thread_name = "the driver's thread";
//: on_signal on_driver_exit

static void on_signal(int number) {
    if (number == SIGALRM) STOP(1, "FAIL: hang: over $deadline s; main's last call: %s\n", last_call); //? $hang_fails
    if (number == SIGALRM) STOP(0, "PASS: it hangs as claimed; the last call: %s\n", last_call); //? $hang_passes
    if (number == SIGALRM) STOP(2, "ERROR: it hangs, as it may; the last call: %s\n", last_call); //? $hang_is_open
    STOP(1, "FAIL: crash: signal %d; this thread's last call: %s\n", number, last_call); //? !$misuse
    STOP(2, "ERROR: signal %d, after a misuse; the last call: %s\n", number, last_call); //? $misuse
}

__attribute__((destructor)) /* This program itself only ever calls _exit. */ //? !$misuse
static void on_driver_exit(void) { STOP(1, "FAIL: crash: exit() in %s\n", last_call); } //? !$misuse

