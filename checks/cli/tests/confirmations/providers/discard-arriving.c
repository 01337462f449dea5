/* fi_tagged(3): a peek may discard the message that it finds, however much of it has come. */
#include "common.h"

static char long_message[64 << 20];

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    fi_addr_t target = learn(b, a);
    learn(a, b);
    post_send(b, target, 1, "connects", 16);
    Operation *send = &operations[operation_count++], *peek = &operations[operation_count++];
    POST(fi_tsend(b->ep, long_message, sizeof long_message, NULL, target, 0, send));
    /* The sender makes no progress, so only the start of the message arrives. */
    for (int ms = 0; ms < 100; ms++, usleep(1000)) fi_cq_read(a->cq, NULL, 0);
    struct fi_msg_tagged message = {.addr = FI_ADDR_UNSPEC, .context = peek};
    POST(fi_trecvmsg(a->ep, &message, FI_PEEK | FI_DISCARD));
    AWAIT(peek->done);
    EXPECT(peek->done, 1);
    if (peek->entry.err != FI_ENOMSG) EXPECT(peek->entry.err, 0);
    leave(0);
}
