/* pingpong PROVIDER BYTES ROUNDS: two processes send one tagged message back and forth. */
#include "../tests/programs/fabric.h"

int main(int count, char **arguments) {
    if (count != 4) return 2;
    setenv("FI_PROVIDER", arguments[1], 1);
    size_t size = atol(arguments[2]);
    long rounds = atol(arguments[3]);
    char *out = calloc(2, size), *in = out + size;
    struct fi_context sent, received;
    start(0, NULL);
    for (long round = 0; round < rounds; round++) {
        POST(fi_trecv(ep, in, size, NULL, peer, 1, 0, &received));
        if (rank == 1) next_entry();
        memcpy(out, &round, sizeof round);
        POST(fi_tsend(ep, out, size, NULL, peer, 1, &sent));
        next_entry();
        if (rank == 0) next_entry();
    }
    return finish();
}
