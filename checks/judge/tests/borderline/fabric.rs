//! libfabric's reliable endpoints.

use super::{Case, assert_verdicts};
use crate::faulty_operations::fabric::judge;

#[rustfmt::skip]
const CASES: &[Case] = &[
    // NULL is anyone for a receive, and no one for a send.
    ("", "$recv endpoint=a from=null op=1 = 0"),
    ("address.is-inserted", "$send endpoint=a to=null op=1"),
    // A send may fail at once only if its peer has closed.
    ("", "fi_close fid=b = 0; $send endpoint=a to=b op=1 = -113"),
    ("call.succeeds", "$send endpoint=a to=b op=1 = -113"),
    // An overrun may disable posts, even before it is reported, and nothing else.
    ("truncation.endpoint-survives?", "$short; @9 done 1 status=265 message=2; @9 done 2; $recv endpoint=a op=3 = -107"),
    ("truncation.endpoint-survives?", "$send endpoint=b to=a op=1 = 0; @1 $recv endpoint=a len=4 op=2; $recv endpoint=b op=3 = -107"),
    ("call.succeeds", "$short; @9 done 1 status=265 message=2; fi_close fid=a = -107"),
    // A send can be cancelled until it is matched.
    ("", "$send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; @9 done 1 status=125"),
    ("cancel.only-on-request", "$recv endpoint=a op=1 = 0; $send endpoint=b to=a op=2 = 0 handle=s; @9 done 1 message=2; fi_cancel operation=s = 0; @9 done 2 status=125"),
    ("", "$send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; @9 done 1; $recv endpoint=a op=2 = 0; @9 done 2 message=1"),
    ("message.delivered-once", "$send endpoint=b to=a op=1 = 0 handle=s; fi_cancel operation=s = 0; @9 done 1 status=125; $recv endpoint=a op=2 = 0; @9 done 2 message=1"),
    // A wrong completion that overtakes its post's return is blamed like one that follows it.
    ("message.delivered-once", "$send endpoint=b to=c op=1 = 0; $recv endpoint=a op=2; @9 done 2 message=1"),
    ("completion.error-needs-a-cause", "$recv endpoint=a op=1; @9 done 1 status=5"),
    ("cancel.only-on-request", "$recv endpoint=a op=1; @9 done 1 status=125"),
    // What is in a cancelled receive's buffer means nothing, and a wrong sign is one fault.
    ("", "$pair; $recv endpoint=a op=3 = 0; fi_cancel operation=r = 0; @9 done 1 status=125 message=2; @9 done 3 message=2"),
    ("completion.error-is-positive", "$recv endpoint=a op=1 = 0 handle=r; fi_cancel operation=r = 0; @9 done 1 status=-125"),
    // An error needs a cause, such as a receive that is too short for the message.
    ("completion.error-needs-a-cause", "$recv endpoint=a op=1 = 0; @9 done 1 status=5"),
    ("", "$short; @9 done 2 status=265"),
    // A stranger may be named once its address has been inserted.
    ("", "$assembled; $recv endpoint=e op=1 = 0; $send endpoint=b to=e op=2 = 0; fi_av_insert av=v endpoint=b = 0; @9 done 1 message=2 source=b"),
    // A source that is ignored is to blame only if it is not the sender.
    ("receive.source-is-ignored", "fi_endpoint directed=false = 0 handle=e; $recv endpoint=e from=c op=1 = 0; $send endpoint=b to=e op=2 = 0; @9 done 2; await 1; $hang"),
    ("message.arrives", "fi_endpoint directed=false = 0 handle=e; $recv endpoint=e from=b op=1 = 0; $send endpoint=b to=e op=2 = 0; @9 done 2; await 1; $hang"),
];

#[test]
fn each_trace_has_its_verdict() {
    assert_verdicts(judge, CASES);
}
