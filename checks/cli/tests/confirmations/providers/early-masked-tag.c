/* fi_tagged(3): the ignore mask applies to a message that is already waiting. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    learn(a, b);
    post_send(b, learn(b, a), 1, "hello", 16);
    Operation *any_tag = post_receive(a, FI_ADDR_UNSPEC, 0, 0xffff, 16);
    AWAIT(any_tag->done);
    FAULT_UNLESS(any_tag->done, "the receive did not take the message");
    leave(0);
}
