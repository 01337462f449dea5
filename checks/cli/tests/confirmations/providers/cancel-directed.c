/* fi_endpoint(3): a pending receive that is cancelled completes with FI_ECANCELED. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    Operation *pending = post_receive(a, learn(a, b), UNTAGGED, 0, 16);
    fi_cancel(&a->ep->fid, pending);
    AWAIT(pending->done);
    EXPECT(pending->entry.err, FI_ECANCELED);
    leave(0);
}
