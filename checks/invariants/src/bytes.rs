//! The arbitrary client and driver, steered by a string of bytes. There are no reductions here.

use crate::client::{self, Choice};
use crate::world::{Ruling, Setting, World};
use crate::{Run, Violation, driver};
use std::sync::Arc;
use tenure_model::{
    Call, Function, Id, Param, Profile, Question, Reading, Semantics, Step, Type, Version,
};

const THREADS: u64 = 3;
/// Longer input is ignored, which bounds a run's time and memory.
const MAX_BYTES: usize = 4096;

/// Runs the model under the monitor, with every choice taken from `bytes`.
///
/// The first bytes pick the version, profiles, readings and incidental failures. The rest pick calls of any
/// function with any arguments, and the driver's steps. A step that the model forbids or calls
/// misuse is tried and then taken back, so that the run goes on.
pub fn drive(bytes: &[u8]) -> Run {
    let mut input = Choices(bytes[..bytes.len().min(MAX_BYTES)].iter());
    let setting = input.setting();
    let mut walk = Walk { world: World::new(&setting), setting, steps: Vec::new(), input };
    let violation = walk.go().err();
    Run { semantics: walk.setting.semantics, steps: walk.steps, violation }
}

struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next().map_or(0, |&byte| usize::from(byte) % bound.max(1))
    }

    /// False once the bytes have run out.
    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    fn pick<T>(&mut self, all: impl IntoIterator<Item = T>) -> Option<T> {
        let all: Vec<T> = all.into_iter().collect();
        let index = self.below(all.len());
        all.into_iter().nth(index)
    }

    fn setting(&mut self) -> Setting {
        let version = self.pick(Version::ALL.iter().rev()).copied().unwrap_or(Version::V3_0);
        let profiles: Vec<Profile> =
            Profile::ALL.iter().copied().filter(|_| self.one_in(3)).collect();
        let questions = Question::ALL.iter().filter(|question| question.concerns(version.api()));
        let answer = |question: &Question| question.readings().get(self.below(4)).copied();
        let readings: Vec<Reading> = questions.filter_map(answer).collect();
        let bare = Semantics::new(version).with_readings(&readings);
        Setting::new(if self.one_in(4) { bare.with_incidental_failures() } else { bare }, &profiles)
    }
}

struct Walk<'a> {
    setting: Setting,
    world: World,
    steps: Vec<Step>,
    input: Choices<'a>,
}

impl Walk<'_> {
    fn go(&mut self) -> Result<(), Violation> {
        while self.input.0.len() > 0 {
            match self.input.below(8) {
                0..4 => self.make_call()?,
                4..7 => {
                    let step =
                        self.input.pick(driver::candidates(&self.world, &self.setting, true));
                    self.attempt(step)?;
                }
                _ => {
                    let step = self.input.pick(driver::unprompted_steps(&self.world));
                    self.attempt(step)?;
                }
            }
        }
        Ok(())
    }

    fn make_call(&mut self) -> Result<(), Violation> {
        let model = &self.world.model;
        let threads = client::idle_threads(model, THREADS).chain(client::callback_threads(model));
        let Some(thread) = self.input.pick(threads) else { return Ok(()) };
        let Some(call) = self.choose_call() else { return Ok(()) };
        let (enter, effect) =
            (Step::Enter(thread, Arc::new(call.clone())), Step::TakeEffect(call.id));

        // Most calls go through at once. Otherwise the threads would all be stuck in them.
        if self.input.one_in(8) {
            self.attempt([enter])?;
        } else if self.attempt([enter, effect])? {
            let reply = self.input.pick(driver::returns(&self.world, &self.setting, thread));
            self.attempt(reply)?;
        }
        Ok(())
    }

    fn choose_call(&mut self) -> Option<Call> {
        let (monitor, version) = (&self.world.monitor, self.setting.semantics.version());
        let is_wild = self.input.one_in(8);
        let choices = |function, param| -> Vec<Choice> {
            let all = client::choices(monitor, function, param).into_iter();
            all.filter(|choice| is_wild || !choice.is_bad).collect()
        };
        let is_callable = |function: &Function| {
            let is_handle = |param: &&Param| matches!(param.ty(), Type::Handle(_));
            let mut handles = function.required().iter().filter(is_handle);
            version.has(*function) && handles.all(|&param| !choices(*function, param).is_empty())
        };
        let function = self.input.pick(Function::ALL.iter().copied().filter(is_callable))?;

        let mut call = Call::new(Id::nth(0), function);
        for param in function.params() {
            let odds = if matches!(param, Param::Fail | Param::Abort) { 16 } else { 2 };
            if function.required().contains(&param) || self.input.one_in(odds) {
                let given =
                    choices(function, param).into_iter().filter(|choice| choice.value.is_some());
                if let Some(choice) = self.input.pick(given) {
                    call = choice.given_to(call, param);
                } else if function.required().contains(&param) {
                    return None;
                }
            }
        }
        Some(client::with_canonical_id(monitor, call))
    }

    /// Takes all of the steps, or none if the model objects to one.
    fn attempt(&mut self, steps: impl IntoIterator<Item = Step>) -> Result<bool, Violation> {
        let (mut world, length) = (self.world.clone(), self.steps.len());
        for step in steps {
            self.steps.push(step.clone());
            if world.take(&self.setting, &step)? != Ruling::Allowed {
                self.steps.truncate(length);
                return Ok(false);
            }
        }
        self.world = world;
        driver::check_obligations(&self.world, &self.setting).map(|_| true)
    }
}
