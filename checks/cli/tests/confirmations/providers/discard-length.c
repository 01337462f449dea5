/* fi_tagged(3): the entry of a peek that finds a message has that message's length. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *b = new_peer();
    post_send(b, learn(b, a), 0, "hello", 16);
    EXPECT(post_peek(a, FI_DISCARD)->entry.len, 16);
    leave(0);
}
