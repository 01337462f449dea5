/* fi_getinfo(3): FI_DIRECTED_RECV applies to untagged receives too. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer(), *c = new_peer();
    learn(a, c);
    Operation *only_b = post_receive(a, learn(a, b), UNTAGGED, 0, 16);
    post_send(c, learn(c, a), UNTAGGED, "from c", 16);
    FAULT_UNLESS(!only_b->done, "a receive from b got the message %s", only_b->bytes);
    leave(0);
}
