/* fi_cq(3): an entry with FI_MULTI_RECV says that the provider has released the buffer. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    more_caps = FI_MULTI_RECV;
    Peer *a = new_peer(), *b = new_peer();
    post_send(b, learn(b, a), UNTAGGED, "hello", 1000000);
    Operation *pool = post_multi_receive(a, 1000000);
    AWAIT(pool->entry.flags & FI_MULTI_RECV);
    int entries = pool->done;
    SETTLE();
    FAULT_UNLESS(pool->done == entries, "a message came after the buffer's release");
    leave(0);
}
