//! A scenario's claims as C, as far as a program can tell whether they hold.

use crate::names::Names;
use crate::text::literal;
use std::collections::BTreeSet;
use tenure_explore::{ClaimStatus, Exploration, Explorer, Monitor};
use tenure_model::{Handle, Id, Info, Version};
use tenure_scenario::outcome::{Ending, Watch};
use tenure_scenario::{Claim, Expected, Fact, Host, Quantifier, Scenario, Subject};

/// The claims that the program checks.
pub(crate) struct Checks<'a> {
    scenario: &'a Scenario,
    monitor: &'a Monitor,
    claims: Vec<&'a Claim>,
    /// The indices, among the scenario's claims, of those that are checked and true in the model.
    true_claims: Vec<usize>,
    /// In some run the driver may give up on a context, and then may hang or crash.
    may_be_abandoned: bool,
    pub cautions: Vec<String>,
}

/// It only decides what to be cautious of, so it may give up.
fn search(scenario: &Scenario, monitor: &Monitor) -> Exploration {
    let explorer = Explorer::modest().with_monitor(monitor);
    explorer.explore(scenario, &scenario.semantics(), &Watch::new(scenario, &[]))
}

impl<'a> Checks<'a> {
    pub fn of(scenario: &'a Scenario, monitor: &'a Monitor) -> Checks<'a> {
        let found = search(scenario, monitor);
        let endings = || found.outcomes.iter().map(|allowed| &allowed.outcome.ending);
        let may_be_abandoned = endings().any(|ending| *ending == Ending::ImplementationDefined);
        let mut checks = Checks {
            scenario,
            monitor,
            claims: Vec::new(),
            true_claims: Vec::new(),
            may_be_abandoned,
            cautions: Vec::new(),
        };
        for profile in &scenario.profiles {
            checks
                .cautions
                .push(format!("the claims bind only a driver that promises the profile {profile}"));
        }
        let is_misuse = |fault: &&tenure_explore::Fault| {
            matches!(fault.witness.outcome.ending, Ending::Misuse(_))
        };
        for fault in found.faults.iter().filter(is_misuse) {
            let rule = fault.breach.rule;
            if !fault.disputed {
                let caution = format!(
                    "no claim is checked: the scenario breaks {rule}, after which a driver may do anything"
                );
                return Checks { cautions: vec![caution], ..checks };
            }
            checks.cautions.push(format!("under one reading the scenario itself breaks {rule}"));
        }
        checks.cautions.dedup();
        for (place, result) in found.claims.iter().enumerate() {
            checks.consider(place, result.status);
        }
        if checks.claims.is_empty() {
            checks.cautions.push(
                "there is no `always` or `never` claim to check, so the program cannot fail"
                    .to_owned(),
            );
        }
        checks
    }

    /// The newer versions in which a claim that is true in the scenario's own is not. A driver is
    /// bound by the rules of its own version.
    pub fn exempt_versions(&self) -> Vec<Version> {
        let is_newer =
            |version: &&Version| **version > self.scenario.version && !self.true_claims.is_empty();
        let is_exempt = |&version: &Version| {
            let mut newer = self.scenario.clone();
            newer.version = version;
            let claims = search(&newer, self.monitor).claims;
            self.true_claims.iter().any(|&claim| claims[claim].status != ClaimStatus::Holds)
        };
        self.scenario
            .version
            .api()
            .versions()
            .iter()
            .filter(is_newer)
            .copied()
            .filter(is_exempt)
            .collect()
    }

    fn consider(&mut self, place: usize, status: ClaimStatus) {
        let claim = &self.scenario.claims[place];
        let shown = claim.conjuncts.iter().filter(|conjunct| self.shows(conjunct.fact)).count();
        let is_checkable = match claim.quantifier {
            Quantifier::Sometimes => return,
            Quantifier::Always => shown > 0,
            Quantifier::Never => shown == claim.conjuncts.len(),
        };
        let text = &claim.text;
        if !claim.under.iter().all(|reading| self.scenario.readings.contains(reading)) {
            return self
                .cautions
                .push(format!("`{text}` is not checked, since its reading is not chosen"));
        } else if !is_checkable {
            return self
                .cautions
                .push(format!("`{text}` is not checked, since no program can see that"));
        }
        self.claims.push(claim);
        self.true_claims.extend((status == ClaimStatus::Holds).then_some(place));
        self.cautions.extend(match status {
            ClaimStatus::Holds => None,
            ClaimStatus::Refuted => {
                Some(format!("`{text}` is false in the model, so a conforming driver may break it"))
            }
            ClaimStatus::Disputed => {
                Some(format!("`{text}` is disputed, so a driver that breaks it may still conform"))
            }
            ClaimStatus::Unknown => Some(format!(
                "`{text}` is not known to be true in the model, as the scenario is too large"
            )),
        });
    }

    fn shows(&self, fact: Fact) -> bool {
        match fact {
            Fact::Leak | Fact::Misuse(_) => false,
            Fact::Deadlock => !self.may_be_abandoned,
            _ => !fact.subjects().any(Subject::is_hidden),
        }
    }

    fn facts(&self) -> impl Iterator<Item = Fact> {
        let all =
            self.claims.iter().flat_map(|claim| &claim.conjuncts).map(|conjunct| conjunct.fact);
        all.filter(|&fact| self.shows(fact))
    }

    /// The site whose variable holds an object.
    fn maker(&self, object: Id) -> Option<usize> {
        let variables = &self.scenario.variables;
        (0..variables.len())
            .find(|&variable| self.scenario.object_of(variable) == Some(object))
            .map(|variable| variables[variable].site)
    }

    /// The sites of the calls whose time, result or product some fact is about.
    pub fn watched(&self) -> BTreeSet<usize> {
        let mut sites = BTreeSet::new();
        for fact in self.facts() {
            sites.extend(fact.subjects().filter_map(|subject| {
                if let Subject::Call(site) = subject { Some(site) } else { None }
            }));
            if let Fact::Answers(_, Expected::Handle(Handle::Of(object)))
            | Fact::Given(_, object)
            | Fact::On(_, Host::Queue(object)) = fact
            {
                sites.extend(self.maker(object));
            }
        }
        sites
    }

    /// Whether some fact is about the own thread of the queue that this site makes.
    pub fn needs_thread_of(&self, site: usize) -> bool {
        self.facts().any(
            |fact| matches!(fact, Fact::On(_, Host::Queue(queue)) if self.maker(queue) == Some(site)),
        )
    }

    /// The statements of `check_claims`.
    pub fn statements(&self, names: &Names) -> Vec<String> {
        let statement = |claim: &&Claim| {
            let conjuncts = claim.conjuncts.iter().map(|conjunct| {
                let truth =
                    self.shows(conjunct.fact).then(|| self.truth(names, conjunct.fact)).flatten();
                let truth = truth.unwrap_or("UNKNOWN".to_owned());
                if conjunct.negated { format!("no({truth})") } else { truth }
            });
            let truth =
                conjuncts.reduce(|one, other| format!("both({one}, {other})")).unwrap_or_default();
            let quantifier = claim.quantifier.name();
            format!(
                "{quantifier}({},\n        {truth});",
                literal(claim.text[quantifier.len()..].trim_start())
            )
        };
        let cautions =
            self.cautions.iter().map(|caution| format!("caution({});", literal(caution)));
        self.claims.iter().map(statement).chain(cautions).collect()
    }

    fn truth(&self, names: &Names, fact: Fact) -> Option<String> {
        let mark = |subject| match subject {
            Subject::Call(site) => names.call_mark(site),
            Subject::Routine(routine) => Some(names.mark(routine)),
            _ => None,
        };
        let own = fact.subjects().next().map_or(Some(String::new()), mark)?;
        let maker = |object| names.call_mark(self.maker(object)?);
        let value = |expected, info: Option<Info>| match expected {
            Expected::Code(code) => Some(self.scenario.version.api().describe(code)),
            Expected::Number(number) => {
                Some(info.map_or(number.to_string(), |info| info.describe(number)))
            }
            Expected::Error => Some("ANY_ERROR".to_owned()),
            _ => None,
        };
        Some(match fact {
            Fact::Crash => "crashed()".to_owned(),
            Fact::Deadlock => "deadlocked()".to_owned(),
            Fact::Runs(_) => format!("ran({own})"),
            Fact::Repeats(_) => format!("repeated({own})"),
            Fact::Before(_, second) => format!("before({own}, {})", mark(second)?),
            Fact::On(_, Host::Thread(thread)) => format!("ran_on({own}, {})", names.mark(thread)),
            Fact::On(_, Host::Queue(queue)) => format!("ran_on_queue({own}, {})", maker(queue)?),
            Fact::On(..) => format!("ran_on({own}, DRIVER)"),
            Fact::Returns(_, code) => format!("returned({own}, {})", value(code, None)?),
            Fact::Gets(_, status) => {
                format!("got({own}, {})", value(status, Some(Info::EventStatus))?)
            }
            Fact::Answers(_, Expected::AtLeast(count)) => {
                format!("answered_at_least({own}, {count})")
            }
            Fact::Answers(_, Expected::Handle(Handle::Null)) => format!("has_null({own})"),
            Fact::Answers(_, Expected::Handle(Handle::Of(object))) | Fact::Given(_, object) => {
                format!("has_handle_of({own}, {})", maker(object)?)
            }
            Fact::Answers(site, number) => {
                format!(
                    "answered({own}, {})",
                    value(number, self.scenario.sites[site].call.info())?
                )
            }
            Fact::Matches(_, send) => {
                format!("matched({own}, {})", names.mark(self.scenario.site_of(send)?.callback?))
            }
            Fact::From(_, Handle::Null) => format!("came_from({own}, NULL)"),
            Fact::From(_, peer) => {
                format!(
                    "came_from({own}, &{})",
                    names.variable(self.scenario.site_of(peer.id()?)?.result?)
                )
            }
            Fact::Receives(_, length) => format!("received({own}, {length})"),
            Fact::Overflows(_, length) => format!("overflowed({own}, {length})"),
            Fact::CqData(_, data) => format!("carries_data({own}, {data:#x})"),
            Fact::Tagged(_, tag) => format!("tagged({own}, {tag:#x})"),
            _ => return None,
        })
    }
}
