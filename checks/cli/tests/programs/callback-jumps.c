// Leaves a callback by longjmp. The wait that follows is not the callback's.
#include "case.h"
#include <setjmp.h>

static jmp_buf back;
static void CL_CALLBACK jump(cl_event e, cl_int status, void *unused) { longjmp(back, 1); }

int main(void) {
    setup();
    cl_event e = new_user_event();
    OK(clSetUserEventStatus(e, CL_COMPLETE));
    if (!setjmp(back)) clSetEventCallback(e, CL_COMPLETE, jump, NULL);
    OK(clFinish(q));
    _exit(0);
}
