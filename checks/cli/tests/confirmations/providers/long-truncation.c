/* fi_domain(3): a message that overruns its buffer is clipped, or its send fails. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    learn(a, b);
    Operation *small = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 20000);
    Operation *sent = post_send(b, learn(b, a), UNTAGGED, "hello", 70000);
    AWAIT(small->done || sent->entry.err);
    FAULT_UNLESS(small->done || sent->entry.err, "the receive never completed, and the send %s",
                 sent->done ? "succeeded" : "never completed either");
    leave(0);
}
