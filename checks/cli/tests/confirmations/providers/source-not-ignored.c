/* fi_msg(3): an endpoint without FI_DIRECTED_RECV ignores src_addr. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_domain(), *b = new_peer(), *c = new_peer();
    /* The domain has the capability, and this endpoint does without it. */
    a->info->caps &= ~FI_DIRECTED_RECV;
    a->info->rx_attr->caps &= ~FI_DIRECTED_RECV;
    open_endpoint(a);
    OK(fi_enable(a->ep));
    Operation *names_b = post_receive(a, learn(a, b), UNTAGGED, 0, 16);
    Operation *names_c = post_receive(a, learn(a, c), UNTAGGED, 0, 16);
    post_send(c, learn(c, a), UNTAGGED, "hello", 16);
    AWAIT(names_b->done || names_c->done);
    FAULT_UNLESS(!names_c->done, "the message went to the receive that names its sender");
    leave(0);
}
