/* fi_av(3): addresses may be inserted while a bound endpoint is still disabled. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_domain(), *b = new_peer();
    open_endpoint(a);
    learn(a, b);
    EXPECT(fi_enable(a->ep), 0);
    leave(0);
}
