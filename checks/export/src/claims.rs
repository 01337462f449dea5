//! A scenario's claims as C, as far as a program can tell whether they hold.

use crate::Options;
use crate::names::Names;
use crate::text::literal;
use std::collections::BTreeSet;
use tenure_explore::{ClaimStatus, Exploration, Explorer};
use tenure_model::{Api, Code, Handle, Id, Info, Version};
use tenure_scenario::outcome::{Ending, Watch};
use tenure_scenario::{Claim, Conjunct, Expected, Fact, Host, Quantifier, Scenario, Subject};

/// The claims that the program checks.
pub(crate) struct Checks<'a> {
    scenario: &'a Scenario,
    options: &'a Options,
    pub claims: Vec<&'a Claim>,
    /// The indices, among the scenario's claims, of those that are checked and true in the model.
    true_claims: Vec<usize>,
    /// In some run the driver may give up on a context, and then may hang or crash.
    may_be_abandoned: bool,
    /// The scenario is at fault, so a driver may do anything.
    pub has_misuse: bool,
    /// Whether the model shows that no run hangs.
    pub ends: ClaimStatus,
    /// Every schedule was searched, and none has a misuse under any reading.
    pub is_legal: bool,
    /// A conforming driver may break a claim that is checked.
    pub has_false_claim: bool,
    pub cautions: Vec<String>,
    /// Why each claim that is left out is.
    pub omissions: Vec<String>,
}

/// It only decides what to be cautious of, so it may give up.
fn search(scenario: &Scenario, options: &Options) -> Exploration {
    let explorer = Explorer::modest().with_monitor(&options.monitor);
    let explorer = match options.search_time {
        Some(limit) => explorer.with_time_limit(limit),
        None => explorer,
    };
    explorer.explore(scenario, &scenario.semantics(), &Watch::new(scenario, &[]))
}

/// A claim of one fact, for a search to answer.
fn question(quantifier: Quantifier, fact: Fact) -> Claim {
    let (under, text, payloads) = Default::default();
    let conjuncts = vec![Conjunct { negated: false, fact }];
    Claim { quantifier, conjuncts, under, span: 0..0, line: 0, text, payloads }
}

impl<'a> Checks<'a> {
    pub fn of(scenario: &'a Scenario, options: &'a Options) -> Checks<'a> {
        let mut asked = scenario.clone();
        asked.claims.push(question(Quantifier::Never, Fact::Deadlock));
        let mut found = search(&asked, options);
        let ends = found.claims.pop().map_or(ClaimStatus::Unknown, |result| result.status);
        let endings = || found.outcomes.iter().map(|allowed| &allowed.outcome.ending);
        let may_be_abandoned = endings().any(|ending| *ending == Ending::ImplementationDefined);
        let mut checks = Checks {
            scenario,
            options,
            claims: Vec::new(),
            true_claims: Vec::new(),
            may_be_abandoned,
            has_misuse: false,
            is_legal: found.cut.is_none(),
            has_false_claim: false,
            omissions: Vec::new(),
            ends: if may_be_abandoned && ends == ClaimStatus::Holds {
                ClaimStatus::Disputed
            } else {
                ends
            },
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
            checks.is_legal = false;
            if !fault.disputed {
                let caution = format!(
                    "no claim is checked: the scenario breaks {rule}, after which a driver may do anything"
                );
                return Checks { cautions: vec![caution], has_misuse: true, ..checks };
            }
            checks.cautions.push(format!("under one reading the scenario itself breaks {rule}"));
        }
        checks.cautions.dedup();
        for (place, result) in found.claims.iter().enumerate() {
            checks.consider(place, result.status);
        }
        checks
    }

    pub fn all_cautions(&self) -> Vec<String> {
        let only = if self.forbids_hang() { "a crash or a hang" } else { "a crash" };
        let has_none = self.claims.is_empty() && !self.has_misuse;
        let none = has_none.then(|| format!("there is no claim to check, so only {only} fails"));
        [&self.omissions[..], &self.cautions, none.as_slice()].concat()
    }

    /// Whether a hang is the driver's fault under every reading, with or without a claim.
    pub fn forbids_hang(&self) -> bool {
        !self.has_misuse && self.ends == ClaimStatus::Holds
    }

    /// Whether a claim is checked that the model does not show to be true.
    pub fn has_doubtful_claim(&self) -> bool {
        self.true_claims.len() < self.claims.len()
    }

    /// What the model says of each of these claims of one fact.
    pub fn ask(&self, facts: impl Iterator<Item = (Quantifier, Fact)>) -> Vec<ClaimStatus> {
        let mut asked = self.scenario.clone();
        asked.claims = facts.map(|(quantifier, fact)| question(quantifier, fact)).collect();
        search(&asked, self.options).claims.iter().map(|result| result.status).collect()
    }

    /// The newer versions in which a claim that is true in the scenario's own is not. A driver is
    /// bound by the rules of its own version.
    pub fn exempt_versions(&self) -> Vec<Version> {
        let is_newer =
            |version: &&Version| **version > self.scenario.version && !self.true_claims.is_empty();
        let is_exempt = |&version: &Version| {
            let mut newer = self.scenario.clone();
            newer.version = version;
            let claims = search(&newer, self.options).claims;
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
                .omissions
                .push(format!("`{text}` is not checked, since its reading is not chosen"));
        } else if !is_checkable {
            return self
                .omissions
                .push(format!("`{text}` is not checked, since no program can see that"));
        }
        self.claims.push(claim);
        self.has_false_claim |= status == ClaimStatus::Refuted;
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

    pub fn shows(&self, fact: Fact) -> bool {
        match fact {
            Fact::Leak | Fact::Misuse(_) => false,
            Fact::Deadlock => !self.may_be_abandoned,
            _ => !fact.subjects().any(Subject::is_hidden),
        }
    }

    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        let all =
            self.claims.iter().flat_map(|claim| &claim.conjuncts).map(|conjunct| conjunct.fact);
        all.filter(|&fact| self.shows(fact))
    }

    /// The site whose variable holds an object.
    pub fn maker(&self, object: Id) -> Option<usize> {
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

    /// The statements of a full program's `check_claims`.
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
        let cautions = self
            .all_cautions()
            .into_iter()
            .map(|caution| format!("caution({});", literal(&caution)));
        // A replay fails on these too. In libfabric, the wait for a post that was refused hangs.
        let is_opencl = self.scenario.version.api() == Api::OpenCl;
        let implied = [
            (!self.has_misuse, "crash", "crashed()"),
            (self.forbids_hang() && is_opencl, "deadlock", "deadlocked()"),
        ];
        let is_stated =
            |fact| self.claims.iter().any(|claim| claim.text == format!("never {fact}"));
        let implied = (implied.into_iter().filter(|&(holds, fact, _)| holds && !is_stated(fact)))
            .map(|(_, fact, truth)| format!("never(\"{fact}\", {truth});"));
        self.claims.iter().map(statement).chain(implied).chain(cautions).collect()
    }

    /// An OpenCL driver chooses which error a callback gets, so any one stands for them all.
    pub fn status(&self, expected: Expected) -> Expected {
        match (self.scenario.version.api(), expected) {
            (Api::OpenCl, Expected::Number(..0) | Expected::Code(Code(..0))) => Expected::Error,
            _ => expected,
        }
    }

    /// A code or a number, as C writes it.
    pub fn value(&self, expected: Expected, info: Option<Info>) -> Option<String> {
        match expected {
            Expected::Code(code) => Some(self.scenario.version.api().describe(code)),
            Expected::Number(number) => {
                Some(info.map_or(number.to_string(), |info| info.describe(number)))
            }
            _ => None,
        }
    }

    fn truth(&self, names: &Names, fact: Fact) -> Option<String> {
        let mark = |subject| match subject {
            Subject::Call(site) => names.call_mark(site),
            Subject::Routine(routine) => Some(names.mark(routine)),
            _ => None,
        };
        let own = fact.subjects().next().map_or(Some(String::new()), mark)?;
        let maker = |object| names.call_mark(self.maker(object)?);
        let value = |expected, info| match expected {
            Expected::Error => Some("ANY_ERROR".to_owned()),
            _ => self.value(expected, info),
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
                format!("got({own}, {})", value(self.status(status), Some(Info::EventStatus))?)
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
