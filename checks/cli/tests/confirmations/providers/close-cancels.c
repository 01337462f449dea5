/* fi_endpoint(3): fi_close drops outstanding operations with no completion. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer();
    Operation *pending = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 16);
    close_endpoint(a);
    SETTLE();
    FAULT_UNLESS(!pending->done, "the receive completed with error %d", pending->entry.err);
    leave(0);
}
