/* fi_cq(3): an entry has the context of its operation, and FI_INJECT does not suppress the entry. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    fi_addr_t target = learn(b, a);
    post_receive(a, FI_ADDR_UNSPEC, UNTAGGED, 0, 16);
    Operation *send = &operations[operation_count++];
    struct iovec piece = {send->bytes, 16};
    struct fi_msg message = {&piece, NULL, 1, target, send, 0};
    POST(fi_sendmsg(b->ep, &message, FI_INJECT | FI_COMPLETION));
    AWAIT(send->done);
    EXPECT(send->done, 1);
    leave(0);
}
