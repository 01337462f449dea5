/* A vendor's library with three platforms and three devices. Its clCreateContext goes wrong in the
   way that $FAULT names. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PLATFORM_VERSION = 0x901, PLATFORM_NAME, MAX_ALLOCATION = 0x1010, DEVICE_NAME = 0x102B, DEVICE_VERSION = 0x102F };

typedef struct Object { void **table; const char *name; struct Object *devices; unsigned count; } Object;
static void *table[150];
static Object devices[] = {{table, "Small"}, {table, "Large"}, {table, "Remote"}}, context = {table};
static Object platforms[] = {{table, "Empty"}, {table, "Acme", devices, 2}, {table, "Cloud", devices + 2, 1}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, idling = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t started;
static int *volatile nowhere;

static int is(const char *fault) { return getenv("FAULT") && !strcmp(getenv("FAULT"), fault); }
static void *poke(void *unused) { return *nowhere = 1, NULL; }
static void *take_lock(void *unused) { return pthread_mutex_lock(&lock), NULL; }
static void *idle(void *unused) {
    pthread_barrier_wait(&started);
    pthread_mutex_lock(&idling);
    for (;;) pthread_cond_wait(&work, &idling);
}
static void in_thread(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, NULL);
}
static void recover(int signal) { fputs("recovered\n", stderr); }
static void use_after_free(void) {
    int *volatile count = malloc(sizeof *count);
    free(count);
    ++*count;
}

static void misbehave(void) {
    pthread_t thread;
    if (is("segv")) printf("<b>\033[31mabout to \xff\a fail]]>"), poke(NULL);
    if (is("thread")) in_thread(poke);
    if (is("null-call")) ((void (*)(void))nowhere)();
    if (is("abort")) abort();
    if (is("exit")) exit(3);
    if (is("freed")) use_after_free();
    if (is("handled")) signal(SIGSEGV, recover), raise(SIGSEGV);
    if (is("flood"))
        for (long line = 0;; line++) fprintf(stderr, "%999ld\n", line);
    if (is("spin"))
        for (;;) continue;
    if (is("deadlock")) {
        pthread_barrier_init(&started, NULL, 3);
        pthread_create(&thread, NULL, idle, NULL), pthread_create(&thread, NULL, idle, NULL);
        pthread_barrier_wait(&started);
        pthread_mutex_lock(&lock);
        in_thread(take_lock);
    }
}

static Object *create_context(void *properties, unsigned count, Object **on, void *notify, void *data, int *code) {
    fprintf(stderr, "context on %s, preloading %s\n", on[0]->name, getenv("LD_PRELOAD") ? "something" : "nothing");
    misbehave();
    if (code) *code = 0;
    return &context;
}

static int info(Object *object, unsigned name, size_t room, void *value, size_t *size) {
    const uint64_t memory = object == devices ? 1 << 20 : 1 << 30;
    const char *text = name == PLATFORM_VERSION || name == DEVICE_VERSION ? "OpenCL 1.2 mock"
                       : name == PLATFORM_NAME || name == DEVICE_NAME ? object->name : "";
    size_t length = name == MAX_ALLOCATION ? sizeof memory : strlen(text) + 1;
    if (value) memcpy(value, name == MAX_ALLOCATION ? (const void *)&memory : text, length);
    if (size) *size = length;
    return 0;
}

static int list(Object *objects, unsigned length, Object **all, unsigned *count) {
    for (unsigned n = 0; all && n < length; n++) all[n] = objects + n;
    if (count) *count = length;
    return length ? 0 : -1;
}

static int device_ids(Object *platform, uint64_t type, unsigned room, Object **all, unsigned *count) {
    return list(platform->devices, platform->count, all, count);
}

static int succeed(void) { return 0; }

int clIcdGetPlatformIDsKHR(unsigned room, Object **all, unsigned *count) {
    for (unsigned slot = 0; slot < sizeof table / sizeof *table; slot++) table[slot] = succeed;
    table[1] = table[3] = info, table[2] = device_ids, table[4] = create_context;
    return list(platforms, 3, all, count);
}
