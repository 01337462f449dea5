//! Turns breaches into findings: one for each rule and place, and none for a mere consequence.

use super::coverage::Source;
use super::names::{Entity, Names};
use super::process::{Noted, given_up_by};
use super::test_spans::TestSpans;
use crate::{Finding, Frame, Related, Unchecked};
use foldhash::HashMap;
use std::sync::Arc;
use tenure_model::{Breach, Function, Id, Kind, Party, Presumption, Question, Rule, Stance, State};

/// The most findings kept for one rule.
const MAX_PER_RULE: usize = 10_000;

/// The most objects whose faults are remembered.
const MAX_OBJECTS: usize = 1 << 16;

/// How firmly a breach can be laid on its party.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Weight {
    Firm,
    Disputed(Question),
    Unproven(Doubt),
}

/// Why a trace cannot prove a breach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Doubt {
    AfterWarning,
    MayBeNumber,
    SvmAtomics,
    KeptUntilExit,
    CallbackToCome,
    Presumed(Presumption),
    UnseenWriter,
    WriteBack,
    NativeKernelWaits,
    WhichMap,
    BuffersInTurn,
    AddressReused,
    FlushByAnother,
    PollMayEnd,
    MayNotHaveWaited,
}

impl Doubt {
    pub fn caution(self) -> &'static str {
        match self {
            Doubt::AfterWarning => "an earlier warning may be the real cause",
            Doubt::MayBeNumber => "the value may be a number that only equals the handle",
            Doubt::SvmAtomics => {
                "a later kernel may have told the host through SVM that the command had ended"
            }
            Doubt::KeptUntilExit => {
                "its context was never released, so it may be meant to last until exit"
            }
            Doubt::CallbackToCome => {
                "a callback was running or still to come, and might have released it"
            }
            Doubt::Presumed(Presumption::KernelTouchesAll) => {
                "the kernel may touch less than its parameters and the memory flags allow"
            }
            Doubt::Presumed(Presumption::NoAgreement) => {
                "the two threads may have agreed on that, or have set the same number"
            }
            Doubt::Presumed(Presumption::ResultMatters) => {
                "the program may have no use for the result"
            }
            Doubt::Presumed(Presumption::ContextIsUsed) => {
                "this provider asks for no FI_CONTEXT, so only the program depends on it"
            }
            Doubt::Presumed(Presumption::NoOtherNews) => {
                "the program may have learnt in some other way that the silent operation had ended"
            }
            Doubt::Presumed(Presumption::RightGuess) => {
                "some messages could not be told apart by their tag, length, data, source or bytes"
            }
            Doubt::UnseenWriter => "a kernel may have written that memory, and not the host",
            Doubt::WriteBack => {
                "the driver may have written back its copy of a buffer on that memory"
            }
            Doubt::NativeKernelWaits => {
                "a native kernel may hold one of them back until the host lets it go"
            }
            Doubt::WhichMap => {
                "several maps returned that pointer, and the unmap may be meant for another"
            }
            Doubt::BuffersInTurn => {
                "the older buffer's commands had all ended before the newer one was made"
            }
            Doubt::AddressReused => "other memory may have come to lie at that address",
            Doubt::FlushByAnother => {
                "another thread did not flush the queue, but might have if the wait had lasted"
            }
            Doubt::PollMayEnd => "the loop might have given up, or flushed, had it gone on",
            Doubt::MayNotHaveWaited => {
                "the thread may have been busy with other work, or another might have flushed"
            }
        }
    }

    /// Whether the fault, if it is one, could make an innocent driver seem to break a rule.
    fn could_mislead(self) -> bool {
        use Doubt::*;
        matches!(self, AfterWarning | MayBeNumber | SvmAtomics | KeptUntilExit | CallbackToCome)
    }
}

/// What each party has done so far that bears on whether the other can be blamed.
#[derive(Default)]
pub(super) struct Standing {
    /// The application has broken its side, so nothing after that says anything of the driver.
    pub misused: bool,
    /// It has done so under one answer to this question.
    disputed: Option<Question>,
    /// It has probably done so.
    suspected: bool,
    /// The driver has broken its side, and the application's next moves may be answers to that.
    pub driver_failed: bool,
}

impl Standing {
    /// A mere consequence has no weight.
    fn weigh(&mut self, breach: &Breach, doubt: Option<Doubt>) -> Option<Weight> {
        let question = breach.question();
        if breach.rule.party() == Party::Application {
            self.misused |= question.is_none() && doubt.is_none();
            if self.driver_failed {
                return None;
            }
            self.disputed = self.disputed.or(question);
            // A kernel that does touch freed memory can take the driver down.
            self.suspected |= doubt.is_some_and(|doubt| {
                doubt.could_mislead() || breach.rule == Rule::SvmFreeAfterCommands
            });
            let weight = question.map(Weight::Disputed).or(doubt.map(Weight::Unproven));
            return Some(weight.unwrap_or(Weight::Firm));
        }
        if self.misused {
            return None;
        }
        self.driver_failed |=
            breach.after_termination || breach.after_refusal.is_some() || question.is_none();
        Some(match question.or(self.disputed) {
            Some(question) => Weight::Disputed(question),
            None if self.suspected => Weight::Unproven(Doubt::AfterWarning),
            None => Weight::Firm,
        })
    }
}

/// When a breach came to light.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    line: usize,
    /// The call or callback whose record that line is.
    during: Option<Id>,
}

impl Occasion {
    pub fn at(line: usize) -> Occasion {
        Occasion { line, during: None }
    }

    pub fn during(id: Id, line: usize) -> Occasion {
        Occasion { line, during: Some(id) }
    }
}

/// Breaches with the same cause are one finding.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Cause {
    rule: Rule,
    weight: Weight,
    place: Place,
    test: Option<Arc<str>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    /// A program's call may run any number of times, on any objects. The second stack is that of
    /// the other party, where that makes it another fault.
    Stack(Option<Function>, u64, u64),
    /// A scenario's line, with what was seen there.
    Statement(Option<u32>, String),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub finding: Finding,
    pub weight: Weight,
    /// The numbers of the stacks for its `at`, `created` and `released`.
    pub stacks: [u64; 3],
    /// In a job, the process that it shows in.
    member: Option<u64>,
    /// The latest call that was counted.
    latest: Option<Id>,
}

impl Entry {
    /// Says where the finding is: in which process, and at which stacks.
    pub fn locate(
        &mut self,
        process: Option<u64>,
        noted: &Noted,
        stack: &dyn Fn(u64) -> Vec<Frame>,
    ) {
        let finding = &mut self.finding;
        [finding.at, finding.created, finding.released] = self.stacks.map(stack);
        finding.related.iter_mut().for_each(|other| other.at = stack(other.stack));
        (finding.process, finding.command) = (process, noted.command.clone());
        if let Some(job) = &noted.job {
            let member = self.member.and_then(|process| job.members.get(&process));
            (finding.process, finding.rank) = (self.member, member.and_then(|member| member.rank));
            finding.command = member.map(|member| member.command.clone());
        }
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    pub entries: Vec<Entry>,
    pub unchecked: Vec<Unchecked>,
    pub standing: Standing,
    pub tests: TestSpans,
    /// The entry to whose count the latest breach has added, if any.
    pub counted: Option<usize>,
    /// How many findings each rule has had, kept or not.
    tally: HashMap<Rule, usize>,
    /// Each cause's place in `entries`.
    causes: HashMap<Cause, usize>,
    /// How each object was first misused.
    misused: HashMap<Id, Cause>,
    /// Where the driver was first seen to break each rule on each object.
    mistreated: HashMap<(Id, Rule, Weight), Cause>,
}

impl Ledger {
    /// Gives the finding if it is a new one.
    pub fn add(
        &mut self,
        names: &Names,
        state: &State,
        breach: &Breach,
        Occasion { line, during }: Occasion,
        doubt: Option<Doubt>,
    ) -> Option<&mut Finding> {
        let presumed = breach.presumes.filter(|_| names.source == Source::Program);
        let (breach, doubt) = (&breach.restated(), doubt.or(presumed.map(Doubt::Presumed)));
        self.counted = None;
        let Some(weight) = self.standing.weigh(breach, doubt) else {
            self.set_aside(breach.rule);
            return None;
        };
        if breach.stance == Stance::Off {
            return None;
        }
        let (call, describe) = (breach.call.map(|(id, _)| id), |id| names.describe(id));
        // A breach that shows in no call is put where its object was made, if nowhere better.
        let during = during.filter(|_| names.source == Source::Program);
        let origin = names.get(call.or(during).unwrap_or(breach.about));
        let (function, site) = origin.map(|origin| (origin.function, origin.site)).unzip();
        let (source_line, stack) = site.map_or((None, 0), |site| (site.line, site.stack));
        let others = || breach.mentioned().into_iter().filter(|&id| Some(id) != call);
        let place = match names.source {
            Source::Program if breach.rule.guards_contents() => {
                let is_call = |other: &&Entity| other.kind().is_none_or(|kind| kind == Kind::Event);
                let other = others().find_map(|id| names.get(id).filter(is_call));
                Place::Stack(function, stack, other.map_or(0, |other| other.site.stack))
            }
            Source::Program => Place::Stack(function, stack, 0),
            Source::Scenario => Place::Statement(source_line, breach.seen(&describe)),
        };
        let test = self.tests.at(site.map_or(line, |site| site.record));
        let cause = self.first_sight(breach, Cause { rule: breach.rule, weight, place, test });
        if self.follows_from_another(breach, &cause) {
            return None;
        }
        if let Some(&index) = self.causes.get(&cause) {
            let entry = &mut self.entries[index];
            let is_new = call.is_none() || std::mem::replace(&mut entry.latest, call) != call;
            entry.finding.count += u64::from(is_new);
            self.counted = is_new.then_some(index);
            return None;
        }
        let tally = self.tally.entry(breach.rule).or_default();
        *tally += 1;
        if *tally > MAX_PER_RULE {
            return None;
        }

        let mut finding = Finding::new(breach, weight, line, &describe);
        (finding.call, finding.line) = (function, source_line);
        if breach.rule == Rule::MessageIsIntact && names.source == Source::Program {
            let caution = "a write of the program's to either buffer is not ruled out";
            finding.caution.get_or_insert(caution.to_owned());
        }
        finding.test = cause.test.as_deref().map(str::to_owned);
        let mut mentioned = breach.mentioned();
        mentioned.sort();
        mentioned.dedup();
        finding.histories.extend(mentioned.into_iter().filter_map(|id| names.history(id, state)));
        let mut stacks = [stack, 0, 0];
        if let Some(entity @ Entity { noun: Some(noun), .. }) = names.get(breach.about)
            && let Some(name) = entity.numbered()
        {
            // Such a name says what its object is, so `the event event#1` would stutter.
            finding.seen = finding.seen.replace(&format!("the {} {name}", noun.name()), &name);
            finding.object = Some(name);
            stacks = [stack, entity.site.stack, last_release(names, state, breach.about, call)];
        }
        finding.related = related(names, state, breach, others().collect());
        let member = origin.and_then(|origin| origin.process);
        self.counted = Some(self.entries.len());
        self.causes.insert(cause, self.entries.len());
        self.entries.push(Entry { finding, weight, stacks, member, latest: call });
        self.entries.last_mut().map(|entry| &mut entry.finding)
    }

    /// Drops what has been withdrawn, and each warning that a firm finding has since borne out.
    pub fn drop_superseded(&mut self) {
        let subject = |entry: &Entry| (entry.finding.rule, entry.finding.object.clone());
        let is_firm =
            |entry: &&Entry| entry.finding.is_firm() && entry.finding.rule == Rule::HostOneBuffer;
        let proved: Vec<_> = self.entries.iter().filter(is_firm).map(subject).collect();
        self.entries.retain(|entry| {
            entry.finding.count > 0 && !(entry.finding.warning && proved.contains(&subject(entry)))
        });
        self.causes.clear();
    }

    pub fn has_firm_finding(&self) -> bool {
        self.entries.iter().any(|entry| entry.finding.is_firm())
    }

    /// Why the findings are incomplete, if they are. One that was dropped may be the only one that
    /// is not known already, so nothing passes after that.
    pub fn overrun(&self) -> Option<String> {
        let dropped: usize = self.tally.values().map(|n| n.saturating_sub(MAX_PER_RULE)).sum();
        let reason = || format!("{dropped} findings were dropped, past {MAX_PER_RULE} for a rule");
        (dropped > 0).then(reason)
    }

    /// The earlier fault may be suppressed or expected, and must not hide this one in silence.
    fn set_aside(&mut self, rule: Rule) {
        let why = match rule.party() {
            Party::Driver => "after a misuse, the driver is not blamed",
            Party::Application => "after a fault of the driver's, the program is not blamed",
        };
        if !self.unchecked.iter().any(|check| check.what == rule.name() && check.why == why) {
            self.unchecked.push(Unchecked::new(rule.name(), why));
        }
    }

    /// One fault of the driver is one finding, from however many stacks a program sees it.
    fn first_sight(&mut self, breach: &Breach, cause: Cause) -> Cause {
        if breach.rule.party() != Party::Driver || matches!(cause.place, Place::Statement(..)) {
            return cause;
        }
        if self.mistreated.len() >= MAX_OBJECTS {
            self.mistreated.clear();
        }
        self.mistreated.entry((breach.about, breach.rule, cause.weight)).or_insert(cause).clone()
    }

    /// Once an object has been misused, only repeats of that same call are worth counting.
    /// Another test that misuses it must not pass, though.
    fn follows_from_another(&mut self, breach: &Breach, cause: &Cause) -> bool {
        if let Some(first) = self.misused.get(&breach.about)
            && (first.test == cause.test || breach.call.is_none())
        {
            return first != cause || breach.call.is_none();
        }
        if breach.is_misuse() && cause.weight == Weight::Firm && !breach.rule.guards_contents() {
            if self.misused.len() >= MAX_OBJECTS {
                self.misused.clear();
            }
            self.misused.insert(breach.about, cause.clone());
        }
        false
    }
}

/// The calls behind the `others` that a breach names. Commands, maps and callbacks come first.
fn related(names: &Names, state: &State, breach: &Breach, mut others: Vec<Id>) -> Vec<Related> {
    others.sort();
    others.dedup();
    // A leak shows where its object was made.
    others.retain(|_| !breach.rule.is_leak() || breach.presumes.is_some());
    let release = names.get(breach.about).filter(|_| !state.is_valid(breach.about));
    let release = release.and_then(|entity| entity.released_by.zip(entity.released));
    let release = release.map(|(function, site)| names.related(breach.about, function, site));
    let mut all: Vec<_> =
        others.into_iter().filter_map(|id| names.maker(id)).chain(release).collect();
    all.sort_by_key(|other| Related::role(other.call) == "creation");
    all
}

/// The stack at which an object's last reference went, or is going in a call that overlaps `culprit`.
fn last_release(names: &Names, state: &State, object: Id, culprit: Option<Id>) -> u64 {
    let others = state.activations().map(|(_, open)| open).filter(|open| Some(open.id) != culprit);
    let racing = others.filter(|open| given_up_by(&open.call).any(|id| id == object));
    let racing = racing.filter_map(|open| Some(names.get(open.id)?.site));
    let is_given_up = names.history(object, state).is_some_and(|life| life.released.is_some());
    let done = names.get(object).and_then(|entity| entity.released).filter(|_| is_given_up);
    racing.max_by_key(|site| site.record).or(done).map_or(0, |site| site.stack)
}
