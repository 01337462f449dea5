/* fi_endpoint(3): an endpoint may be closed while its send is outstanding. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    learn(a, b);
    post_send(b, learn(b, a), UNTAGGED, "hello", 300000);
    close_endpoint(b);
    SETTLE();
    post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 300000);
    SETTLE();
    leave(0);
}
