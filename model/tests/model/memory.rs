//! A judge keeps a name for as long as the state remembers it, and no longer.

use crate::run::{Run, standard};
use tenure_model::{Id, Version};

#[track_caller]
fn assert_remembers(run: &Run, kept: &[&str], forgotten: &[&str]) {
    for name in kept.iter().chain(forgotten) {
        assert_eq!(run.state.remembers(run.id(name)), kept.contains(name), "{name}");
    }
    assert!(!run.state.remembers(Id::nth(1000)));
}

#[test]
fn opencl_remembers_objects_callbacks_and_calls_in_progress() {
    let script = "gone = SetMemObjectDestructorCallback memory=b notify; ReleaseMemObject memory=b;
        done = Flush queue=q; @1 flushing = Flush queue=q";
    let run = Run::new(standard(), script);
    assert_remembers(&run, &["b", "gone", "flushing"], &["done"]);
    assert_remembers(&run.then("run gone"), &[], &["b", "gone"]);
}

#[test]
fn a_context_keeps_its_sub_device() {
    let script =
        "d = GetDeviceIDs; part = CreateSubDevices device=d; x = CreateContext devices=part;
        ReleaseDevice device=part";
    let run = Run::new(standard(), script);
    assert_remembers(&run, &["part"], &[]);
    assert_remembers(&run.then("ReleaseContext context=x"), &[], &["part"]);
}

#[test]
fn libfabric_remembers_closed_endpoints_and_operations_that_have_more_to_come() {
    let script =
        "f = fi_fabric; a = fi_endpoint; r = fi_recv endpoint=a; s = fi_send endpoint=a to=a";
    let run = Run::of(Version::Rdm, script);
    assert_remembers(&run.then("run s"), &["f", "a", "r", "s"], &[]);
    let ended = run.then("settle; run r; run s; fi_close fid=a; fi_close fid=f");
    assert_remembers(&ended, &["a"], &["f", "r", "s"]);
}

#[test]
fn gni_remembers_whatever_a_callback_or_a_leak_could_still_name() {
    let nics = Run::of(Version::Gni, "a = _gnix_cm_nic_alloc; b = _gnix_cm_nic_alloc");
    assert_remembers(&nics.then("_gnix_cm_nic_free nic=b"), &["a"], &["b"]);

    let slot = nics.then("d = _gnix_dgram_alloc nic=a type=GNIX_DGRAM_BND");
    assert_remembers(&slot.then("_gnix_cm_nic_free nic=a"), &["a", "d"], &[]);

    let posted = slot.then("request = _gnix_dgram_bnd_post dgram=d to=b");
    assert_remembers(&posted.then("_gnix_cm_nic_free nic=b"), &["b", "d", "request"], &[]);
    let paired = posted.then(
        "w = _gnix_dgram_alloc nic=b type=GNIX_DGRAM_WC; wildcard = _gnix_dgram_wc_post dgram=w;
        settle; run wildcard",
    );
    assert_remembers(&paired, &["wildcard"], &[]);
    assert_remembers(&paired.then("run request"), &[], &["wildcard", "request"]);

    for errand in [
        "_gnix_cm_nic_enable nic=b; _gnix_cm_nic_send nic=b to=a data=hi",
        "_gnix_cm_nic_enable nic=a; _gnix_vc_connect nic=a to=b",
    ] {
        assert_remembers(&nics.then(errand).then("_gnix_cm_nic_free nic=b"), &["b"], &[]);
    }
}
