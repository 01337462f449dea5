/* fi_cq(3): reading an empty queue gives -FI_EAGAIN. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    struct fi_cq_tagged_entry entry;
    Peer *a = new_domain();
    open_endpoint(a);
    EXPECT(fi_cq_read(a->cq, &entry, 1), -FI_EAGAIN);
    leave(0);
}
