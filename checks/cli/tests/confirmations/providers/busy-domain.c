/* fi_domain(3): closing a domain that is in use gives -FI_EBUSY, so it stays open. */
#include "common.h"

int main(int argc, char **argv) {
    set_up(argc, argv);
    Peer *a = new_domain();
    open_vector(a);
    EXPECT(fi_close(&a->domain->fid), -FI_EBUSY);
    struct fi_cq_attr attributes[PADDED] = {{.format = FI_CQ_FORMAT_TAGGED}};
    EXPECT(fi_cq_open(a->domain, attributes, &a->cq, NULL), 0);
    EXPECT(fi_close(&a->av->fid), 0);
    EXPECT(fi_close(&a->domain->fid), -FI_EBUSY);
    EXPECT(fi_close(&a->cq->fid), 0);
    EXPECT(fi_close(&a->domain->fid), 0);
    leave(0);
}
