/* fi_msg(3): a wildcard and a directed receive may be posted together. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    Operation *older = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 16);
    post_receive(a, learn(a, b), UNTAGGED, 0, 16);
    post_send(b, learn(b, a), UNTAGGED, "hello", 16);
    AWAIT(older->done);
    FAULT_UNLESS(older->done, "the older receive got nothing");
    leave(0);
}
