/* fi_getinfo(3): a directed receive takes messages from the peer that it names. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_peer(), *friend = new_peer(), *stranger = new_peer();
    Operation *only_friend = post_receive(a, learn(a, friend), 1, 0, 16);
    post_send(stranger, learn(stranger, a), 1, "from stranger", 16);
    FAULT_UNLESS(!only_friend->done, "a receive from friend got the message %s", only_friend->bytes);
    leave(0);
}
