/* fi_domain(3): a send to an endpoint that cannot be reached ends in an error. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *gone = new_peer(), *b = new_peer();
    fi_addr_t target = learn(b, gone);
    close_endpoint(gone);
    fi_send(b->ep, operations->bytes, 16, NULL, target, operations);
    SETTLE();
    leave(0);
}
