/* N threads retain and release two buffers that have destructors. A call is one step unless a claim
   can see inside it, and so is a destructor. */

byte references[2] = N + 1; /* The main thread's, and one for each user. */
bit has_dropped, has_newer_run, has_other_run;
bit newer_before_older, other_before_older, dropped_before_newer;

inline retain(buffer)  { d_step { assert(references[buffer] > 0); references[buffer]++ } }
inline release(buffer) { d_step { assert(references[buffer] > 0); references[buffer]-- } }

active [N] proctype user() {
    retain(0); retain(1);
    release(0); release(1);
    release(0); release(1)
}

active proctype main_thread() {
    release(0);
    has_dropped = 1;
    release(1)
}

active proctype first_buffers_destructors() {
    d_step { references[0] == 0; dropped_before_newer = has_dropped; has_newer_run = 1 };
    d_step { newer_before_older = has_newer_run; other_before_older = has_other_run }
}

active proctype second_buffers_destructor() {
    d_step { references[1] == 0; has_other_run = 1 }
}

active proctype verdict() {
    timeout;
    assert(newer_before_older);
    printf("outcome %d%d%d\n", newer_before_older, other_before_older, dropped_before_newer)
}
