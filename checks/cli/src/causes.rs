//! When two findings are counted as one fault.

use crate::schema::{Finding, saved};
use std::fmt::Debug;
use tenure_model::Rule;

/// Findings under one rule are taken to have one cause, unless unrelated mistakes can break it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    rule: String,
    is_firm: bool,
    place: Option<Place>,
}

/// What tells such mistakes apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// Where in the driver it crashed.
    Frames(Vec<String>),
    Call(String),
}

impl Cause {
    pub fn of(finding: &Finding) -> Cause {
        let crash_site = finding.scene.as_ref().map_or(&[][..], |scene| &scene.crash_site.0);
        Cause::new(finding.rule.name(), finding.is_firm(), finding.call, crash_site)
    }

    pub fn of_saved(finding: &saved::Finding) -> Cause {
        let is_firm = !finding.disputed && !finding.warning;
        Cause::new(&finding.rule, is_firm, finding.call.as_deref(), &finding.crash_site)
    }

    fn new(rule: &str, is_firm: bool, call: Option<&str>, crash_site: &[impl Debug]) -> Cause {
        // The innermost alone may be a helper that many mistakes end in, such as a lock's.
        let frames = Vec::from_iter(crash_site.iter().take(2).map(|frame| format!("{frame:?}")));
        let frame = (!frames.is_empty()).then_some(Place::Frames(frames));
        let place = frame.or(call.map(|call| Place::Call(call.to_owned())));
        let has_many = Rule::from_name(rule).is_some_and(tenure_hunt::has_many_causes);
        Cause { rule: rule.to_owned(), is_firm, place: place.filter(|_| has_many) }
    }

    /// Its rule, and if that says too little, the `call` of one of its findings.
    pub fn describe(&self, call: Option<&str>) -> String {
        match call.filter(|_| self.place.is_some()) {
            Some(call) => format!("{} in {call}", self.rule),
            None => self.rule.clone(),
        }
    }
}
