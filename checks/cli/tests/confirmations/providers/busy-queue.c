/* fi_cq(3): closing a completion queue in use gives -FI_EBUSY, so it stays open. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer();
    EXPECT(fi_close(&a->cq->fid), -FI_EBUSY);
    EXPECT(fi_close(&a->ep->fid), 0);
    EXPECT(fi_close(&a->cq->fid), 0);
    leave(0);
}
