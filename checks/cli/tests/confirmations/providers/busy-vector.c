/* fi_av(3): closing an address vector in use gives -FI_EBUSY, so it stays open. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    fi_addr_t sender = learn(a, b);
    Operation *pending = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 16);
    EXPECT(fi_close(&a->av->fid), -FI_EBUSY);
    post_send(b, learn(b, a), UNTAGGED, "hello", 16);
    AWAIT(pending->done);
    FAULT_UNLESS(pending->done, "the message did not arrive");
    FAULT_UNLESS(pending->source == sender, "the vector has forgotten the sender");
    EXPECT(fi_close(&a->ep->fid), 0);
    EXPECT(fi_close(&a->av->fid), 0);
    leave(0);
}
