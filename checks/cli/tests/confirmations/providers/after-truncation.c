/* fi_domain(3): a reliable message is not lost because the one before it was too long. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    fi_addr_t target = learn(b, a);
    learn(a, b);
    post_send(b, target, UNTAGGED, "one", 16);
    Operation *second = post_send(b, target, UNTAGGED, "two", 16);
    post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 4);
    SETTLE();
    Operation *roomy = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 16);
    AWAIT(roomy->done);
    FAULT_UNLESS(roomy->done || second->entry.err, "the second message was lost without an error");
    leave(0);
}
