//! A function for `main`, for each thread and for each callback.

use super::scope::words;
use super::{Condition, Dialect, Function, Note, Variable, Writer};
use crate::text::literal;
use std::collections::BTreeMap;
use tenure_explore::ClaimStatus;
use tenure_model::{Api, Operation};
use tenure_scenario::{Action, Fact, Host, Quantifier, Role, Subject};

impl Writer<'_> {
    /// `main` comes last.
    pub(super) fn functions(&self, dialect: &impl Dialect) -> Result<Vec<Function>, String> {
        // The tests and the waits come first, since they say what the calls must note.
        let test = |claim| Some((self.deciding_call(claim), self.check(dialect, claim)?));
        let tests: Vec<_> = self.checks.claims.iter().copied().filter_map(test).collect();
        let ending = self.ending(dialect.patience());
        for (_, action) in self.actions() {
            if let Action::Join(other) | Action::Await(other) = action {
                self.wait_for(other);
            }
        }

        let mut functions: Vec<Function> = Vec::new();
        for routine in (0..self.scenario.routines.len()).rev() {
            let body = self.body(dialect, routine, &tests)?;
            let function = match self.scenario.routines[routine].role {
                Role::Callback { .. } => dialect.callback(routine, body),
                Role::Thread => Some(self.thread(routine, body)),
                Role::Main => {
                    let last = tests
                        .iter()
                        .filter(|(after, _)| after.is_none())
                        .map(|(_, test)| test.clone());
                    let ending = ending.iter().cloned().chain(last).collect();
                    Some(self.main(dialect, body, ending))
                }
            };
            let is_new = |new: &Function| functions.iter().all(|old| old.name != new.name);
            let function = function.filter(is_new);
            functions.extend(function);
        }
        Ok(merged(functions))
    }

    /// Every statement, with its routine.
    fn actions(&self) -> impl Iterator<Item = (usize, Action)> {
        let routines = self.scenario.routines.iter().enumerate();
        routines
            .flat_map(|(index, routine)| routine.body.iter().map(move |step| (index, step.action)))
    }

    pub fn is_awaited(&self, routine: usize) -> bool {
        self.actions().any(|(_, action)| action == Action::Await(routine))
    }

    /// Whether some test asks which thread a callback ran on.
    pub fn names_threads(&self) -> bool {
        self.checks.facts().any(|fact| matches!(fact, Fact::On(_, Host::Thread(_) | Host::Driver)))
    }

    fn body(
        &self,
        dialect: &impl Dialect,
        routine: usize,
        tests: &[(Option<usize>, String)],
    ) -> Result<Vec<String>, String> {
        let mut lines = Vec::new();
        for statement in &self.scenario.routines[routine].body {
            match statement.action {
                Action::Call(site) => {
                    let call = dialect
                        .call(site)
                        .map_err(|reason| format!("line {}: {reason}", statement.line))?;
                    lines.extend(self.timed(Subject::Call(site), call));
                    let due = tests.iter().filter(|(after, _)| *after == Some(site));
                    lines.extend(due.map(|(_, test)| test.clone()));
                }
                Action::Spawn(thread) => {
                    let (id, function) = (self.names.mark(thread), self.names.body(thread));
                    self.declare(Variable::new("pthread_t", &id));
                    lines.push(format!("CHECK(pthread_create(&{id}, NULL, {function}, NULL));"));
                }
                Action::Join(other) | Action::Await(other) => lines.push(self.wait_for(other)),
            }
        }
        Ok(lines)
    }

    fn timed(&self, subject: Subject, lines: Vec<String>) -> Vec<String> {
        let tick = |note| self.noted(subject, note).map(|name| format!("{name} = tick();"));
        tick(Note::Began).into_iter().chain(lines).chain(tick(Note::Ended)).collect()
    }

    /// A thread can be joined only once. libfabric's program holds a lock, so it waits by naps.
    fn wait_for(&self, routine: usize) -> String {
        let joins = self.actions().filter(|&(_, action)| action == Action::Join(routine));
        let joiners: Vec<usize> = joins.map(|(joiner, _)| joiner).collect();
        let starter = self.actions().find(|&(_, action)| action == Action::Spawn(routine));
        let is_simple = starter
            .is_some_and(|(starter, _)| joiners == [starter] || joiners.is_empty() && starter == 0);
        if is_simple && self.scenario.version.api() == Api::OpenCl {
            return format!("CHECK(pthread_join({}, NULL));", self.names.mark(routine));
        }
        format!("AWAIT({});", self.end_of(routine))
    }

    /// What is no longer 0 once the routine has ended.
    fn end_of(&self, routine: usize) -> String {
        match self.is_callback(routine) && !self.counts_on_entry(routine) {
            true => format!("{}.calls", self.names.mark(routine)),
            false => self.note(Subject::Routine(routine), Note::Ended),
        }
    }

    /// Whether a callback counts its call before the rest of its work, and not after.
    pub fn counts_on_entry(&self, routine: usize) -> bool {
        !self.scenario.routines[routine].body.is_empty()
            || self.scenario.registration_of(routine).is_some_and(|site| site.call.reports_errors())
    }

    fn thread(&self, routine: usize, body: Vec<String>) -> Function {
        let (name, subject) = (self.names.body(routine), Subject::Routine(routine));
        let mut lines = self.opening(routine);
        lines.extend(self.timed(subject, body));
        lines.extend(self.holds_a_lock().then(|| "pthread_mutex_unlock(&api_lock);".to_owned()));
        lines.push("return user_data;".to_owned());
        Function { signature: format!("static void *{name}(void *user_data)"), name, lines }
    }

    /// Whether threads take turns with the API, which libfabric's closes need.
    pub fn holds_a_lock(&self) -> bool {
        self.scenario.version.api() == Api::Fabric
            && (self.names_threads()
                || self.scenario.routines[1..]
                    .iter()
                    .any(|routine| routine.role == Role::Thread || !routine.body.is_empty()))
    }

    fn opening(&self, routine: usize) -> Vec<String> {
        let title = literal(&self.title(Subject::Routine(routine)));
        let name = self.names_threads().then(|| format!("thread_name = {title};"));
        let lock = self.holds_a_lock().then(|| "pthread_mutex_lock(&api_lock);".to_owned());
        name.into_iter().chain(lock).collect()
    }

    fn main(&self, dialect: &impl Dialect, body: Vec<String>, ending: Vec<String>) -> Function {
        let guards = [
            "signal(SIGSEGV, on_signal), signal(SIGABRT, on_signal), signal(SIGALRM, on_signal);",
            &format!("alarm({});", 3 * dialect.patience()),
            "#ifdef M_PERTURB",
            "mallopt(M_PERTURB, 0xa5); /* Overwrites freed memory, so that a use of it shows. */",
            "#endif",
        ];
        let mut set_up = dialect.set_up();
        let bind = |profile| {
            format!(r#"printf("This binds only a driver that promises the profile {profile}.\n");"#)
        };
        set_up.extend(self.scenario.profiles.iter().map(bind));
        let parameters =
            if set_up.concat().contains("argv[") { "int argc, char **argv" } else { "void" };
        let (gap, pass) = (vec![String::new()], vec![r#"STOP(0, "PASS\n");"#.to_owned()]);
        let body = self.timed(Subject::Routine(0), body);
        let guards = guards.map(str::to_owned).to_vec();
        let lines =
            [guards, self.opening(0), set_up, gap.clone(), body, gap, ending, pass].concat();
        Function { signature: format!("int main({parameters})"), name: "main".to_owned(), lines }
    }

    /// Waits for what the scenario leaves running, and for the callbacks that must still come.
    fn ending(&self, patience: u32) -> Vec<String> {
        let routines = &self.scenario.routines;
        let is_waited_for = |routine| {
            self.actions().any(|(waiter, action)| {
                !self.is_callback(waiter)
                    && [Action::Join(routine), Action::Await(routine)].contains(&action)
            })
        };
        let left = (1..routines.len()).filter(|&routine| !is_waited_for(routine));
        let (callbacks, threads): (Vec<usize>, Vec<usize>) =
            left.partition(|&routine| self.is_callback(routine));
        let mut lines: Vec<String> =
            threads.into_iter().map(|thread| self.wait_for(thread)).collect();

        let is_due = |&&routine: &&usize| self.is_due(routine);
        let due =
            callbacks.iter().filter(is_due).map(|&routine| Condition::is(&self.end_of(routine)));
        let is_early = !Condition::all(due);
        if is_early != Condition::FALSE {
            // A poll of libfabric's can take much longer than the pause after it.
            let (start, is_in_time, step) = match self.scenario.version.api() {
                Api::Fabric => (
                    format!("time_t deadline = time(NULL) + {patience}"),
                    Condition::less("time(NULL)", "deadline"),
                    "",
                ),
                _ => (
                    "int ms = 0".to_owned(),
                    Condition::less("ms", &(1000 * patience).to_string()),
                    " ms += 10",
                ),
            };
            let goes_on = Condition::all([is_in_time, is_early]);
            lines.push(format!("for ({start}; {goes_on};{step}) {};", self.sleep(10)));
        }
        let mut calls = self.scenario.sites.iter().map(|site| site.call.function.operation());
        if routines.len() > 1 || calls.any(|operation| operation == Operation::Enqueue) {
            lines.push(format!("{}; /* For anything that comes late. */", self.sleep(100)));
        }
        let with_bodies = callbacks.iter().filter(|&&routine| !routines[routine].body.is_empty());
        let is_over = Condition::all(with_bodies.map(|&routine| {
            let ended = Condition::is(&self.end_of(routine));
            Condition::any([ended, !self.ran(Subject::Routine(routine)).holds])
        }));
        lines.extend((is_over != Condition::TRUE).then(|| format!("AWAIT({is_over});")));
        lines
    }

    /// Whether the end of the run waits for a callback: it matters, and it must come.
    fn is_due(&self, routine: usize) -> bool {
        let concerns = |fact: Fact| {
            fact.subjects().any(|subject| match subject {
                Subject::Call(site) => self.scenario.sites[site].routine == routine,
                _ => subject == Subject::Routine(routine),
            })
        };
        let is_promised = self.checks.claims.iter().any(|claim| {
            let is_always = claim.quantifier == Quantifier::Always;
            claim
                .conjuncts
                .iter()
                .any(|conjunct| conjunct.negated != is_always && concerns(conjunct.fact))
        });
        let matters =
            !self.scenario.routines[routine].body.is_empty() || self.checks.facts().any(concerns);
        is_promised || matters && self.runs[routine] != ClaimStatus::Refuted
    }

    fn sleep(&self, milliseconds: u32) -> String {
        match self.scenario.version.api() {
            Api::Fabric => format!("progress({milliseconds})"),
            _ => format!("usleep({milliseconds} * 1000)"),
        }
    }
}

/// Functions that differ only in name, as those of a `repeat` do, become the last of them.
fn merged(functions: Vec<Function>) -> Vec<Function> {
    let shape = |function: &Function| {
        (function.signature.replacen(&function.name, "", 1), function.lines.clone())
    };
    let kept: BTreeMap<_, &str> =
        functions.iter().map(|function| (shape(function), function.name.as_str())).collect();
    let names: BTreeMap<&str, &str> =
        functions.iter().map(|function| (function.name.as_str(), kept[&shape(function)])).collect();
    let rename = |line: &String| {
        let mut renamed = line.clone();
        for word in words(line).into_iter().rev() {
            if let Some(name) = names.get(&line[word.clone()]) {
                renamed.replace_range(word, name);
            }
        }
        renamed
    };
    let renamed = |Function { name, signature, lines }: &Function| Function {
        name: name.clone(),
        signature: signature.clone(),
        lines: lines.iter().map(rename).collect(),
    };
    functions
        .iter()
        .filter(|function| names[function.name.as_str()] == function.name)
        .map(renamed)
        .collect()
}
