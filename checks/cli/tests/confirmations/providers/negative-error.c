/* fi_cq(3): err is positive. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    learn(a, b);
    Operation *small = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 4);
    post_send(b, learn(b, a), UNTAGGED, "hello", 16);
    AWAIT(small->done);
    OK(!small->done);
    FAULT_UNLESS(small->entry.err >= 0, "err is %d", small->entry.err);
    leave(0);
}
