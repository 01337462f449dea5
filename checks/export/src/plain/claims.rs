//! Each claim as one `if`, which says what it saw.

use super::{Condition, Dialect, Variable, Writer};
use crate::text::literal;
use tenure_explore::ClaimStatus;
use tenure_model::Handle;
use tenure_scenario::{Claim, Conjunct, Expected, Fact, Host, Quantifier, Role, Subject};

/// What a variable keeps of a call or a thread. A callback has a record with fields for the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Note {
    Code,
    Number,
    Handle,
    /// The own thread of the queue that the call makes.
    Thread,
    /// Ticks of one clock, or 0 for never.
    Began,
    Ended,
}

/// How a program tells whether a fact is true.
pub(crate) struct Test {
    pub holds: Condition,
    /// When the run does not show it, and `holds` means nothing.
    pub is_open: Condition,
    /// Formats for `printf`, each with its argument.
    pub seen: Vec<(String, String)>,
}

impl Test {
    pub fn new(holds: Condition) -> Test {
        Test { holds, is_open: Condition::FALSE, seen: Vec::new() }
    }

    pub fn seeing(mut self, format: String, value: &str) -> Test {
        self.seen.push((format, value.to_owned()));
        self
    }

    pub fn and(mut self, holds: Condition) -> Test {
        self.holds = Condition::all([self.holds, holds]);
        self
    }
}

impl Writer<'_> {
    /// The variable for this, if some test has asked for one.
    pub fn noted(&self, subject: Subject, note: Note) -> Option<String> {
        self.notes.borrow().get(&(subject, note)).cloned()
    }

    /// A variable that the program is to keep this in.
    pub fn note(&self, subject: Subject, note: Note) -> String {
        if let Some(name) = self.noted(subject, note) {
            return name;
        }
        let (ty, ending) = match note {
            Note::Code => ("int", "code"),
            Note::Number => ("int", "answer"),
            Note::Handle => ("void *", "answer"),
            Note::Thread => ("pthread_t", "own_thread"),
            Note::Began => ("int", "began"),
            Note::Ended => ("int", "ended"),
        };
        let name = match subject {
            Subject::Routine(routine) if self.is_callback(routine) => {
                return format!("{}.{ending}", self.names.mark(routine));
            }
            Subject::Call(site)
                if note == Note::Code && self.scenario.sites[site].label.is_some() =>
            {
                self.pool.fresh(&self.title(subject))
            }
            _ => self.pool.fresh(&format!(
                "{}_{ending}",
                self.title(subject).replace("the fi_", "").replace(" of line", "")
            )),
        };
        let variable = Variable::new(ty, &name);
        self.declare(match note {
            // No call returns 1, so a driver that leaves it unwritten does not seem to succeed.
            Note::Code => variable.initially("1"),
            Note::Thread => variable,
            Note::Number | Note::Handle => variable.initially("0"),
            Note::Began | Note::Ended => variable.initially("0").awaited(),
        });
        self.notes.borrow_mut().insert((subject, note), name.clone());
        name
    }

    pub fn is_callback(&self, routine: usize) -> bool {
        matches!(self.scenario.routines[routine].role, Role::Callback { .. })
    }

    /// What the scenario calls it. That has no `%`.
    pub fn title(&self, subject: Subject) -> String {
        match subject {
            Subject::Call(site) => self.scenario.site_name(site),
            Subject::Routine(routine) => match self.scenario.operation_of(routine) {
                Some(site) => self.scenario.name_of(site.call.id),
                None => self.scenario.routines[routine].name.clone(),
            },
            _ => unreachable!("no program sees it"),
        }
    }

    /// Every thread has ended by the time of the test, but a callback need not have come.
    pub fn ran(&self, subject: Subject) -> Test {
        let title = self.title(subject);
        match subject {
            Subject::Routine(routine) if self.is_callback(routine) => {
                let calls = format!("{}.calls", self.names.mark(routine));
                let verb = if self.scenario.operation_of(routine).is_some() {
                    "completed"
                } else {
                    "was called"
                };
                Test::new(Condition::is(&calls))
                    .seeing(format!("{title} {verb} %d time(s)"), &calls)
            }
            Subject::Call(site) if self.is_callback(self.scenario.sites[site].routine) => {
                self.ran(Subject::Routine(self.scenario.sites[site].routine))
            }
            _ => Test::new(Condition::TRUE),
        }
    }

    fn returned(&self, site: usize, holds: impl FnOnce(&str) -> Condition) -> Test {
        let call = Subject::Call(site);
        let code = self.note(call, Note::Code);
        self.ran(call).and(holds(&code)).seeing(format!("{} returned %d", self.title(call)), &code)
    }

    fn answered(&self, site: usize, expected: Expected) -> Option<Test> {
        let call = Subject::Call(site);
        let test = match self.must_succeed(site) {
            true => self.ran(call),
            false => self.returned(site, |code| Condition::equal(code, "0")),
        };
        let (title, site) = (self.title(call), &self.scenario.sites[site]);
        if let Expected::Handle(handle) = expected {
            let variable = site.result.map(|result| self.names.variable(result));
            let answer = variable.unwrap_or_else(|| self.note(call, Note::Handle));
            return self.is_handle(test, &format!("{title} answered"), &answer, handle);
        }
        let answer = self.note(call, Note::Number);
        let holds = match expected {
            Expected::AtLeast(least) => !Condition::less(&answer, &least.to_string()),
            Expected::Error => Condition::less(&answer, "0"),
            _ => Condition::equal(&answer, &self.checks.value(expected, site.call.info())?),
        };
        Some(test.and(holds).seeing(format!("{title} answered %d"), &answer))
    }

    /// Adds that `value`, of which `words` speak, is this handle.
    pub fn is_handle(&self, test: Test, words: &str, value: &str, handle: Handle) -> Option<Test> {
        let test = test.seeing(format!("{words} %p"), &format!("(void *){value}"));
        let Handle::Of(object) = handle else { return Some(test.and(!Condition::is(value))) };
        let mut variables = 0..self.scenario.variables.len();
        let variable =
            variables.find(|&variable| self.scenario.object_of(variable) == Some(object))?;
        let expected = format!("(void *){}", self.names.variable(variable));
        let name = &self.scenario.variables[variable].name;
        Some(
            test.and(Condition::equal(value, &expected)).seeing(format!("{name} is %p"), &expected),
        )
    }

    fn test(&self, dialect: &impl Dialect, fact: Fact) -> Option<Test> {
        Some(match fact {
            _ if !self.checks.shows(fact) => return None,
            // Either would have kept the program from its test.
            Fact::Crash | Fact::Deadlock => Test::new(Condition::FALSE),
            Fact::Runs(subject) => self.ran(subject),
            Fact::Repeats(routine) => {
                let calls = format!("{}.calls", self.names.mark(routine));
                Test { holds: !Condition::less(&calls, "2"), ..self.ran(Subject::Routine(routine)) }
            }
            Fact::Before(first, second) => {
                let (ended, began) =
                    (self.note(first, Note::Ended), self.note(second, Note::Began));
                Test::new(Condition::all([Condition::is(&ended), Condition::less(&ended, &began)]))
                    .seeing(format!("{} ended at tick %d", self.title(first)), &ended)
                    .seeing(format!("{} began at tick %d", self.title(second)), &began)
            }
            Fact::On(routine, host @ (Host::Thread(_) | Host::Driver)) => {
                let (callback, thread) =
                    (Subject::Routine(routine), format!("{}.thread", self.names.mark(routine)));
                let expected = match host {
                    Host::Thread(thread) => self.title(Subject::Routine(thread)),
                    _ => "the driver's thread".to_owned(),
                };
                let is_other = Condition::is(&format!("strcmp({thread}, {})", literal(&expected)));
                let name = format!("{thread} ? {thread} : \"none\"");
                self.ran(callback)
                    .and(!is_other)
                    .seeing(format!("{} ran on %s", self.title(callback)), &name)
            }
            Fact::Returns(site, Expected::Error) => {
                self.returned(site, |code| Condition::less(code, "0"))
            }
            Fact::Returns(site, expected) => {
                let expected = self.checks.value(expected, None)?;
                self.returned(site, |code| Condition::equal(code, &expected))
            }
            Fact::Answers(site, expected) => self.answered(site, expected)?,
            _ => dialect.test(fact)?,
        })
    }

    /// The statement that stops the program if the claim is broken, unless none is needed.
    pub(super) fn check(&self, dialect: &impl Dialect, claim: &Claim) -> Option<String> {
        let (mut seen, is_always) = (Vec::new(), claim.quantifier == Quantifier::Always);
        let mut offends = |conjunct: &Conjunct| {
            let Some(test) = self.test(dialect, conjunct.fact) else { return Condition::FALSE };
            for sight in test.seen {
                if !seen.contains(&sight) {
                    seen.push(sight);
                }
            }
            let holds = if conjunct.negated == is_always { test.holds } else { !test.holds };
            Condition::all([holds, !test.is_open])
        };
        let offences = Vec::from_iter(claim.conjuncts.iter().map(&mut offends));
        let is_broken = if is_always { Condition::any(offences) } else { Condition::all(offences) };
        let (formats, values): (Vec<String>, Vec<String>) = seen.into_iter().unzip();
        let seen = if formats.is_empty() { "the run ended".to_owned() } else { formats.join(", ") };
        let message = format!("FAIL: expected `{}`, but {seen}\n", claim.text.replace('%', "%%"));
        let stop = format!("STOP(1, {});", [vec![literal(&message)], values].concat().join(", "));
        match is_broken {
            _ if is_broken == Condition::FALSE => None,
            _ if is_broken == Condition::TRUE => Some(stop),
            _ => Some(format!("if ({is_broken}) {stop}")),
        }
    }

    /// The call of `main` after which the claim is decided. A test there comes before whatever
    /// the fault may lead to.
    pub(super) fn deciding_call(&self, claim: &Claim) -> Option<usize> {
        let in_main =
            |site: usize| Some(site).filter(|&site| self.scenario.sites[site].routine == 0);
        let site = |conjunct: &Conjunct| match conjunct.fact {
            Fact::Answers(site, Expected::Handle(Handle::Of(object))) => {
                Some(in_main(site)?.max(in_main(self.checks.maker(object)?)?))
            }
            Fact::Returns(site, _) | Fact::Answers(site, _) => in_main(site),
            _ => None,
        };
        claim.conjuncts.iter().map(site).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// The flag that tells the helpers what a hang is.
    pub(super) fn meaning_of_a_hang(&self) -> &'static str {
        let says_deadlock = |quantifier| {
            let is_deadlock =
                |conjunct: &Conjunct| conjunct.fact == Fact::Deadlock && !conjunct.negated;
            let mut claims = self.checks.claims.iter();
            claims.any(|claim| {
                claim.quantifier == quantifier && claim.conjuncts.iter().any(is_deadlock)
            })
        };
        let is_doubtful =
            self.checks.has_doubtful_claim() && self.checks.ends != ClaimStatus::Refuted;
        if says_deadlock(Quantifier::Always) {
            "hang_passes"
        } else if self.checks.forbids_hang() || is_doubtful {
            "hang_fails"
        } else {
            "hang_is_open"
        }
    }
}
