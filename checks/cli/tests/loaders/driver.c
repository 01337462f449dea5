/* A vendor's library that has only contexts and user events, and needs no header. Macros choose how
   it meets the loader. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Places in a dispatch table. */
enum { FIRST_TAG, PLATFORM_INFO, DEVICE_IDS, DEVICE_INFO, CREATE_CONTEXT, RELEASE_CONTEXT = 7,
       SECOND_TAG = 31, WAIT = 41, RELEASE_EVENT = 44, CREATE_EVENT = 84, SET_STATUS, SLOTS = 150 };
enum { PLATFORM, DEVICE, CONTEXT, EVENT, CLASSES };
enum { INVALID_VALUE = -30, INVALID_CONTEXT = -34 };
enum { PLATFORM_VERSION = 0x901, PLATFORM_NAME, MAX_ALLOCATION = 0x1010, DRIVER_VERSION = 0x102D, DEVICE_VERSION = 0x102F };
#define TAG ((void *)(sizeof(void *) == 8 ? (uintptr_t)0x4F50454E434C3331 : 0x434C3331))

#ifndef RELEASE
#define RELEASE "7"
#endif

#ifdef LOADS_SLOWLY
__attribute__((constructor)) static void load(void) { while (clock() < CLOCKS_PER_SEC / 6) {} }
#endif

typedef struct { void **table, *data; } Object;
static Object objects[CLASSES];
static void *tables[CLASSES][SLOTS];

static Object *make(int class, int *code) {
#ifdef OWN_TABLES
    objects[class].table = tables[class];
#else
    objects[class].table = tables[PLATFORM];
#endif
#ifdef NULL_TABLE
    if (class == NULL_TABLE) objects[class].table = NULL;
#endif
#ifndef FORGETS_DATA
    objects[class].data = objects[PLATFORM].data;
#endif
    if (code) *code = 0;
    return &objects[class];
}

static int info(Object *it, unsigned name, size_t room, void *value, size_t *size) {
    if (name == MAX_ALLOCATION) {
        if (value) *(uint64_t *)value = 1 << 30;
        if (size) *size = sizeof(uint64_t);
        return 0;
    }
    const char *text = name == PLATFORM_VERSION || name == DEVICE_VERSION ? "OpenCL 1.2 mock"
                       : name == PLATFORM_NAME ? "Acme" : name == DRIVER_VERSION ? "Acme " RELEASE : NULL;
    if (!text) return INVALID_VALUE;
    if (value) strcpy(value, text);
    if (size) *size = strlen(text) + 1;
    return 0;
}

static int list(int class, Object **all, unsigned *count) {
    if (all) *all = make(class, NULL);
    if (count) *count = 1;
    return 0;
}

static int device_ids(Object *platform, uint64_t type, unsigned room, Object **all, unsigned *count) {
    return list(DEVICE, all, count);
}

static Object *create_context(void *properties, unsigned count, void *devices, void *notify, void *data, int *code) {
#ifdef CRASHES
    abort();
#endif
    return make(CONTEXT, code);
}

/* It looks the handle up, and leaves a dead object as useless as freed memory is. */
static int release_context(Object *it) {
    static int is_dead;
    if (it != &objects[CONTEXT] || is_dead++) return INVALID_CONTEXT;
    memset(it, 0x55, sizeof *it);
    return 0;
}

static Object *create_event(Object *context, int *code) { return make(EVENT, code); }
static int succeed(void) { return 0; }
static int misdirected(void) { abort(); }

static const struct { const char *name; int class, slot; void *function; } entries[] = {
    {"clGetPlatformInfo", PLATFORM, PLATFORM_INFO, info},
    {"clGetDeviceIDs", PLATFORM, DEVICE_IDS, device_ids},
    {"clGetDeviceInfo", DEVICE, DEVICE_INFO, info},
    {"clCreateContext", DEVICE, CREATE_CONTEXT, create_context},
    {"clReleaseContext", CONTEXT, RELEASE_CONTEXT, release_context},
    {"clCreateUserEvent", CONTEXT, CREATE_EVENT, create_event},
    {"clSetUserEventStatus", EVENT, SET_STATUS, succeed},
    {"clWaitForEvents", EVENT, WAIT, succeed},
    {"clReleaseEvent", EVENT, RELEASE_EVENT, succeed},
};
enum { ENTRIES = sizeof entries / sizeof *entries };

int clIcdGetPlatformIDsKHR(unsigned room, Object **all, unsigned *count) {
#ifdef TAGS
    if (TAGS & 1) tables[PLATFORM][FIRST_TAG] = TAG;
    if (TAGS & 2) tables[PLATFORM][SECOND_TAG] = TAG;
#else
    for (int n = 0; n < ENTRIES; n++) {
#ifdef OWN_TABLES
        if (OWN_TABLES) tables[PLATFORM][entries[n].slot] = misdirected;
        tables[entries[n].class][entries[n].slot] = entries[n].function;
#else
        tables[PLATFORM][entries[n].slot] = entries[n].function;
#endif
    }
#endif
    return list(PLATFORM, all, count);
}

void *clIcdGetFunctionAddressForPlatformKHR(Object *platform, const char *name) {
    for (int n = 0; n < ENTRIES; n++)
        if (!strcmp(name, entries[n].name)) return entries[n].function;
    return NULL;
}

#ifndef NO_SETTER
int clIcdSetPlatformDispatchDataKHR(Object *platform, void *data) { return platform->data = data, 0; }
#endif

void *clGetExtensionFunctionAddress(const char *name) {
#ifndef ONLY_EXPORTS
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return clIcdGetPlatformIDsKHR;
    if (!strcmp(name, "clIcdGetFunctionAddressForPlatformKHR")) return clIcdGetFunctionAddressForPlatformKHR;
#ifndef NO_SETTER
    if (!strcmp(name, "clIcdSetPlatformDispatchDataKHR")) return clIcdSetPlatformDispatchDataKHR;
#endif
#endif
    return NULL;
}
