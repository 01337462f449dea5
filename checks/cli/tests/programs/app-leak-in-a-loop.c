// expect: leak.reference 300
// One site leaks, whoever calls it and however large the frames on the way are.
#include "case.h"

static void forget_a_buffer(int scratch_size) {
    volatile char scratch[scratch_size];
    scratch[0] = 0;
    new_buffer(64); /* FAULT */
}

int main(void) {
    setup();
    for (int i = 0; i < 100; i++) forget_a_buffer(1 + 40 * (i % 7));
    for (int i = 0; i < 200; i++) forget_a_buffer(1);
    return teardown();
}
