/* fi_tagged(3): reserved messages may be claimed in any order. */
#include "common.h"
#include <malloc.h>

static void claim(Peer *peer, Operation *peek) {
    struct iovec piece = {peek->bytes, 16};
    struct fi_msg_tagged message = {&piece, NULL, 1, FI_ADDR_UNSPEC, 0, 0, peek, 0};
    POST(fi_trecvmsg(peer->ep, &message, FI_CLAIM));
    SETTLE();
}

int main(int argc, char **argv) {
    set_up(argc, argv);
    /* So that a use of freed memory shows. */
    mallopt(M_PERTURB, 0x5a);
    Peer *a = new_peer(), *b = new_peer();
    fi_addr_t target = learn(b, a);
    post_send(b, target, 0, "first", 16);
    post_send(b, target, 0, "second", 16);
    Operation *earlier = post_peek(a, FI_CLAIM), *later = post_peek(a, FI_CLAIM);
    claim(a, later);
    claim(a, earlier);
    Operation *idle = post_receive(a, FI_ADDR_UNSPEC, 0, 0, 16);
    SETTLE();
    EXPECT(idle->done, 0);
    leave(0);
}
