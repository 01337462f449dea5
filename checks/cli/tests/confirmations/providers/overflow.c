/* fi_cq(3): olen counts the bytes that did not fit. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    learn(a, b);
    Operation *small = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 4);
    post_send(b, learn(b, a), UNTAGGED, "hello", 16);
    AWAIT(small->done);
    OK(!small->done);
    if (small->entry.err) EXPECT(small->entry.olen, 12);
    leave(0);
}
