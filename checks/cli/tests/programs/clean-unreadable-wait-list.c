// Both calls are refused for their NULL queue, and the list has become unreadable at the second.
#include "case.h"
#include <sys/mman.h>

int main(void) {
    pick_device();
    cl_event *list = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    SHOW(clEnqueueMarkerWithWaitList(NULL, 1, list, NULL));
    mprotect(list, 4096, PROT_NONE);
    SHOW(clEnqueueMarkerWithWaitList(NULL, 1, list, NULL));
    return 0;
}
