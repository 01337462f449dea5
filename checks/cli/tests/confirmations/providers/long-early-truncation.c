/* fi_cq(3): a receive that clips a waiting message has one completion. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    learn(a, b);
    post_send(b, learn(b, a), UNTAGGED, "hello", 70000);
    Operation *small = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 20000);
    AWAIT(small->done);
    SETTLE();
    FAULT_UNLESS(small->done == 1, "the receive completed %d times", small->done);
    leave(0);
}
