/* N threads retain and release two buffers that have destructors. A call is one step unless a claim
   can see inside it, and so is a destructor. The threads are alike, so only their number at each
   step is kept. */

byte references[2] = N + 1; /* The main thread's, and one for each user. */
bit has_dropped, has_newer_run, has_other_run;
bit newer_before_older, other_before_older, dropped_before_newer;

inline release(buffer) { d_step { assert(references[buffer] > 0); references[buffer]-- } }

byte at[7];

inline call(step, buffer, change) {
    d_step {
        at[step] > 0;
        assert(references[buffer] > 0);
        references[buffer] = references[buffer] + change;
        at[step]--;
        at[step + 1]++
    }
}

active proctype users() {
    at[0] = N;
end:
    do
    :: call(0, 0, 1)
    :: call(1, 1, 1)
    :: call(2, 0, -1)
    :: call(3, 1, -1)
    :: call(4, 0, -1)
    :: call(5, 1, -1)
    od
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
