/* fi_cq(3): a queue can be read once one of its endpoints is enabled. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    struct fi_cq_tagged_entry entry;
    Peer *a = new_peer();
    new_disabled_sibling(a);
    EXPECT(fi_cq_read(a->cq, &entry, 1), -FI_EAGAIN);
    leave(0);
}
