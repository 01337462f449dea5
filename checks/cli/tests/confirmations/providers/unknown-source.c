/* fi_cq(3): a sender that is not in the address vector is FI_ADDR_NOTAVAIL. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *friend = new_peer(), *stranger = new_peer();
    learn(a, friend);
    Operation *anyone = post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 16);
    post_send(stranger, learn(stranger, a), UNTAGGED, "hello", 16);
    AWAIT(anyone->done);
    OK(!anyone->done);
    EXPECT(anyone->source, (int)FI_ADDR_NOTAVAIL);
    leave(0);
}
