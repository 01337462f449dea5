//! OpenCL's situations, and the sketches of those that need no callback.

use super::objects::{Need, Sketch, parents};
use super::{acts, callbacks};
use crate::routine::{Var, block};
use crate::{Act, Situation, Verb};
use tenure_model::{Function, Kind, Operation, Param};

/// A call is over in microseconds, so each thread makes its own up to this many times.
const MOST_REPEATS: usize = 4;

pub(super) fn situations() -> Vec<Situation> {
    let (mut situations, acts) = (callbacks::situations(), acts::broad());
    for &act in &acts {
        let parents = parents(act.kind).iter().filter(|&&parent| can_do_without(act, parent));
        situations.extend(parents.map(|&parent| Situation::Outlives { parent, act }));
    }
    let racers = || acts.iter().copied().filter(|&act| can_race(act));
    for (one, other) in racers().flat_map(|one| racers().map(move |other| (one, other))) {
        let releases = [one, other].map(|act| act.verb == Verb::LastRelease);
        let fits = match one.kind == other.kind {
            true => one <= other && releases == [false; 2],
            false => {
                parents(other.kind).contains(&one.kind)
                    && releases.contains(&true)
                    && (!releases[0] || can_do_without(other, one.kind))
                    && one.verb != Verb::Call(Function::SetUserEventStatus)
            }
        };
        situations.extend(fits.then(|| Situation::overlap(one, other)));
    }
    situations
}

/// Whether a sketch of the act names no such parent once it has been set up.
fn can_do_without(act: Act, parent: Kind) -> bool {
    let Verb::Call(function) = act.verb else { return true };
    let needs_svm = function.params().any(|param| matches!(param, Param::Svm | Param::Regions));
    !(needs_svm && parent == Kind::Context)
}

/// A retain comes with a release. Kernels' setters are not thread-safe, and builds are slow.
fn can_race(act: Act) -> bool {
    match act.verb {
        Verb::Call(function) => !matches!(
            function.operation(),
            Operation::Retain | Operation::SetArgument | Operation::Build | Operation::SvmFree
        ),
        verb => verb != Verb::Create || act.kind != Kind::Kernel,
    }
}

impl Sketch<'_, '_> {
    pub fn write(self, situation: Situation) -> Option<Vec<String>> {
        match situation {
            Situation::Inside { callback, act, relation } => self.inside(callback, act, relation),
            Situation::Outlives { parent, act } => self.outlive(parent, act),
            Situation::Overlap(one, other) if parents(one.kind).contains(&other.kind) => {
                self.overlap(other, one)
            }
            Situation::Overlap(one, other) => self.overlap(one, other),
            _ => None,
        }
    }

    fn outlive(mut self, parent: Kind, act: Act) -> Option<Vec<String>> {
        let parent = self.create(parent, None);
        let subject = self.subject(act, Some(parent));
        let statements = self.act(act.verb, subject)?;
        let mut releases = vec![self.release(parent)];
        if self.choices.one_in(2) {
            releases.extend(self.release_all(Need::ForSetUp));
        }
        Some(self.around([releases, statements].concat()))
    }

    /// The second act is on the same object as the first, or on a child of it.
    fn overlap(mut self, first: Act, second: Act) -> Option<Vec<String>> {
        let sets = Verb::Call(Function::SetUserEventStatus);
        let is_one_object = first.kind == second.kind;
        let elder =
            self.subject(if is_one_object && second.verb == sets { second } else { first }, None);
        let younger = if is_one_object { elder } else { self.subject(second, Some(elder)) };
        if is_one_object && first.kind == Kind::Queue {
            // A wait for nothing is over before anything can overlap it.
            let command = self.act(Verb::Enqueue, elder)?;
            self.set_up.extend(command);
        }
        let repeats = 1 + self.choices.up_to(MOST_REPEATS - 1);
        let mut bodies = vec![
            self.repeat(first.verb, elder, repeats)?,
            self.repeat(second.verb, younger, repeats)?,
        ];
        bodies = self.choices.shuffled(bodies);
        let threads = [block("thread", "one", &bodies[0]), block("thread", "other", &bodies[1])];
        Some(self.around([threads.concat(), vec!["join one; join other".to_owned()]].concat()))
    }

    fn repeat(&mut self, verb: Verb, subject: Var, times: usize) -> Option<Vec<String>> {
        let is_final = matches!(verb, Verb::LastRelease | Verb::Call(Function::SetUserEventStatus));
        let each = (0..if is_final { 1 } else { times }).map(|_| self.act(verb, subject));
        let mut statements = each.collect::<Option<Vec<_>>>()?.concat();
        // A release of the queue beside them may wait for these commands.
        let is_on_queue = verb == Verb::Enqueue && self.objects[subject].kind == Kind::Queue;
        statements.extend(is_on_queue.then(|| format!("clFlush({})", self.name(subject))));
        Some(statements)
    }
}
