/* fi_endpoint(3): fi_close takes an endpoint in any state. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_domain();
    OK(fi_endpoint(a->domain, a->info, &a->ep, NULL));
    EXPECT(fi_close(&a->ep->fid), 0);
    open_endpoint(a);
    EXPECT(fi_close(&a->ep->fid), 0);
    leave(0);
}
