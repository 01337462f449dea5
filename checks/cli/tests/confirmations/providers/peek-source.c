/* fi_tagged(3): the entry of a peek that finds a message has that message's source. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    learn(a, a);
    fi_addr_t sender = learn(a, b);
    post_send(b, learn(b, a), 0, "hello", 16);
    EXPECT(post_peek(a, 0)->source, (int)sender);
    leave(0);
}
