/* fi_tagged(3): a message takes the first posted receive that fits. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    Operation *older = post_receive(a, FI_ADDR_UNSPEC, 1, 0, 16);
    Operation *newer = post_receive(a, learn(a, b), 1, 0, 16);
    post_send(b, learn(b, a), 1, "hello", 16);
    AWAIT(older->done || newer->done);
    FAULT_UNLESS(!newer->done, "the newer receive got the message");
    leave(0);
}
