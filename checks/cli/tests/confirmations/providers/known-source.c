/* fi_cq(3): fi_cq_readfrom gives the address of the sender. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer(), *c = new_peer();
    learn(a, b);
    fi_addr_t sender = learn(a, c);
    Operation *anyone = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 16);
    post_send(c, learn(c, a), UNTAGGED, "hello", 16);
    AWAIT(anyone->done);
    OK(!anyone->done);
    EXPECT(anyone->source, (int)sender);
    leave(0);
}
