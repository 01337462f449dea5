//! When two findings are counted as one fault.

use crate::schema::Finding;
use std::fmt;
use tenure_model::Rule;

/// Findings under one rule are taken to have one cause, unless unrelated mistakes can break it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    rule: String,
    is_firm: bool,
    /// The function that tells such mistakes apart.
    place: Option<String>,
}

impl Cause {
    pub fn new(rule: &str, is_firm: bool, call: Option<&str>) -> Cause {
        let has_many = Rule::from_name(rule).is_some_and(tenure_hunt::has_many_causes);
        let place = call.filter(|_| has_many).map(str::to_owned);
        Cause { rule: rule.to_owned(), is_firm, place }
    }

    pub fn of(finding: &Finding) -> Cause {
        Cause::new(finding.rule.name(), finding.is_firm(), finding.call)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.rule)?;
        self.place.iter().try_for_each(|place| write!(f, " in {place}"))
    }
}
