/* fi_msg(3): messages are packed into a multi-receive buffer, and not beyond it. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    more_caps = FI_MULTI_RECV;
    Peer *a = new_peer(), *b = new_peer();
    Operation *pool = post_multi_receive(a, 8);
    post_send(b, learn(b, a), UNTAGGED, "more than eight bytes", 32);
    FAULT_UNLESS(!pool->bytes[8], "the bytes after the buffer were overwritten");
    leave(0);
}
