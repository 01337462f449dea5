//! The errors with which a driver may turn down a call that has nothing wrong with it.

use crate::run::{Run, call, standard};
use tenure_model::Excuse::{Feature, Resources};
use tenure_model::Version::*;
use tenure_model::*;

#[test]
fn each_excuse_needs_its_function_its_code_and_its_version() {
    let early_callback = "SetEventCallback status=2 notify";
    for (version, text, code, excuse) in [
        (V3_0, "SetProgramReleaseCallback", Code::INVALID_OPERATION, Some(Feature)),
        (V2_2, "SetProgramReleaseCallback", Code::INVALID_OPERATION, None),
        (V1_2, early_callback, Code::INVALID_VALUE, Some(Feature)),
        (V2_0, early_callback, Code::INVALID_VALUE, None),
        (V1_2, "SetEventCallback status=0 notify", Code::INVALID_VALUE, None),
        (V1_2, "SetEventCallback status=2", Code::INVALID_VALUE, None),
        (V1_2, "CreateCommandQueue out_of_order", Code::INVALID_QUEUE_PROPERTIES, Some(Feature)),
        (V1_2, "CreateCommandQueue", Code::INVALID_QUEUE_PROPERTIES, None),
        (V1_2, "CreateSampler", Code::INVALID_OPERATION, Some(Feature)),
        (V1_2, "CreateBuffer", Code::INVALID_OPERATION, None),
        (Rdm, "fi_send", -Code::FI_EAGAIN, Some(Resources)),
        (Rdm, "fi_cq_sread", -Code::FI_EAGAIN, Some(Resources)),
        (Rdm, "fi_cq_read", -Code::FI_EAGAIN, None),
        (Rdm, "fi_cancel", -Code::FI_ENOSYS, Some(Feature)),
        (Rdm, "fi_endpoint", -Code::FI_ENODATA, Some(Feature)),
        (Rdm, "fi_send", -Code::FI_EMSGSIZE, Some(Feature)),
        (Rdm, "fi_close", -Code::FI_EMSGSIZE, None),
        (Gni, "_gnix_cm_nic_send", -Code::FI_EAGAIN, None),
    ] {
        let found = Excuse::of(&call(text), code, &Semantics::new(version));
        assert_eq!(found, excuse, "{text} in {version}");
    }
}

#[test]
fn only_the_deprecated_release_callback_may_be_lacking_without_incidental_failures() {
    let run = Run::new(standard(), "p = CreateProgramWithSource context=c");
    let lacking = |text| run.then(text).returning(Code::INVALID_OPERATION);
    assert_eq!(lacking("@1 SetProgramReleaseCallback program=p notify"), []);
    assert_eq!(lacking("@1 CreateSampler context=c"), [Rule::CallSucceeds]);
}
