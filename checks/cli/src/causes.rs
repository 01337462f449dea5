//! When two findings are counted as one fault.

use crate::schema::{Finding, saved};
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
    Frame(String),
    Call(String),
}

impl Cause {
    pub fn of(finding: &Finding) -> Cause {
        let crash_site = finding.scene.as_ref().and_then(|scene| scene.crash_site.0.first());
        Cause::new(finding.rule.name(), finding.is_firm(), finding.call, crash_site)
    }

    pub fn of_saved(finding: &saved::Finding) -> Cause {
        let call = finding.call.as_deref();
        let crash_site = finding.crash_site.first().map(tenure_judge::Frame::from);
        Cause::new(&finding.rule, !finding.disputed && !finding.warning, call, crash_site)
    }

    fn new(
        rule: &str,
        is_firm: bool,
        call: Option<&str>,
        crash_site: Option<impl ToString>,
    ) -> Cause {
        let frame = crash_site.map(|frame| Place::Frame(frame.to_string()));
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
