/* fi_tagged(3): a message of no bytes needs no msg_iov. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    struct fi_msg_tagged message = {.addr = learn(b, a), .context = operations};
    POST(fi_tsendmsg(b->ep, &message, 0));
    SETTLE();
    leave(0);
}
