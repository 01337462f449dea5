/* Glossary, Valid Object: NULL must be detected, here in a wait list. */
#include "common.h"

int main(void) {
    set_up();
    cl_event null = NULL;
    EXPECT(try_write(new_buffer(), &null, NULL), CL_INVALID_EVENT_WAIT_LIST);
}
