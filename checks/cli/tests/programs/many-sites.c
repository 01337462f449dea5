// Leaks 150 buffers from sites of their own, and with an argument an event too.
#include "case.h"
#define TEN(x) x x x x x x x x x x
#define LEAK clCreateBuffer(ctx, CL_MEM_READ_WRITE, 64, NULL, NULL);

static void known(void) { TEN(TEN(LEAK)) TEN(LEAK LEAK LEAK LEAK LEAK) }

int main(int argc, char **argv) {
    setup();
    known();
    if (argc > 1) clCreateUserEvent(ctx, NULL);
    return teardown();
}
