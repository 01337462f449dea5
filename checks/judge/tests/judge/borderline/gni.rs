//! The GNI provider.

use super::{Case, assert_verdicts};
use crate::faulty_operations::gni::judge;

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("gni-handle.is-live", "$progress nic=m awaiting=a"),
    // A loop ends with the callback that it awaits.
    ("gni-poll.reaps-one", "$manual; $bnd nic=m = 0 handle=e; $call dgram=e to=b timeout=true op=3 = 0; $progress nic=m awaiting=r; done 1; done 3 status=110"),
    // A message may outlive its sender, but not its target.
    ("", "$enabled; $send nic=a to=b op=1 = 0; $close nic=a = 0; @9 done 1"),
    ("gni-teardown.is-silent", "$enabled; $send nic=a to=b op=1 = 0; $close nic=b = 0; @9 done 1"),
    // An unpack that the buffer can satisfy is not one that is clipped.
    ("gni-buffer.keeps-bytes", "$slot; $unpack $in len=2 op=1; done 1 length=1"),
    // The bytes that come with a failure mean nothing.
    ("gni-failure.needs-a-cause", "$slot; $call dgram=d to=b op=1 = 0; @8 done 1 status=125 message=1"),
    // Only a connect may complete inside its own call, and inside no other.
    ("", "$enabled; $connect nic=a to=b op=1; done 1; = 0"),
    ("gni-callback.thread", "$enabled; $connect nic=a to=b op=1 = 0; fi_getname nic=a; done 1"),
    ("gni-callback.thread", "$enabled; $send nic=a to=b op=1; done 1"),
    // A message that crosses a connect makes a backlog, and no simultaneous connect.
    ("gni-vc.backlog-drains", "$enabled; $connect nic=a to=b op=1 = 0; $send nic=b to=a op=2 = 0; @8 done 2; await 1; $hang"),
];

#[test]
fn each_trace_has_its_verdict() {
    assert_verdicts(judge, CASES);
}
