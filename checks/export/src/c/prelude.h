#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
#include <atomic>
#define ATOMIC(type) std::atomic<type>
#pragma GCC diagnostic ignored "-Wmissing-field-initializers" /* They are zero, as in C. */
#else
#include <stdatomic.h>
#define ATOMIC(type) _Atomic(type)
#endif

/* CALL makes one call. WATCH also notes, under a mark, when that was and what the statement left
   in `code`, `number` and `handle`. Both may wait a moment first, so that races go both ways. */
#define CALL(...) STEP(UNWATCHED, #__VA_ARGS__, __VA_ARGS__)
#define WATCH(mark, ...) STEP(mark, #__VA_ARGS__, __VA_ARGS__)
#define STEP(mark, text, ...) do { \
        int code = INT32_MIN, number = 0; void *handle = NULL; \
        const char *outer = enter(mark, text); \
        __VA_ARGS__; \
        leave(mark, code, number, handle, outer); \
    } while (0)

enum { UNWATCHED = -1, DRIVER = -2, ANY_ERROR = INT32_MIN };
typedef enum { NO, UNKNOWN, YES } Truth;

/* These are defined after the claims. */
const char *enter(int mark, const char *statement);
void leave(int mark, int code, int number, void *handle, const char *outer);
void start(int mark, void (*thread)(void)), await(int mark), require(int has, const char *what);
void always(const char *claim, Truth truth), never(const char *claim, Truth truth);
void caution(const char *text);
Truth both(Truth one, Truth other), no(Truth truth), crashed(void), deadlocked(void);
Truth ran(int mark), repeated(int mark), before(int first, int second), ran_on(int mark, int thread);
Truth returned(int mark, int code), got(int mark, int status);
Truth answered(int mark, int number), answered_at_least(int mark, int number);
