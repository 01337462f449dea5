//! A scenario in the making, for the APIs in which operations are posted and completed.
//!
//! Only `main` starts threads and registers callbacks, and each is written whole at that point. So
//! whatever runs beside one of `main`'s statements is in view when that statement is written.

mod wild;

use crate::choices::Choices;
use crate::routine::{Var, block};
use crate::{Bounds, Mode};
use tenure_model::*;
use tenure_scenario::Operand;

/// One API's part: what it keeps track of, and the things that a scenario sets out to do.
pub(crate) trait World: Sized + 'static {
    /// Each with its weight.
    const ACTIONS: &[(usize, Action<Self>)];

    fn new(choices: &mut Choices, bounds: Bounds) -> Self;

    /// Makes the objects that nearly every action needs.
    fn open(script: &mut Script<Self>);

    fn wind_down(script: &mut Script<Self>);
}

/// Writes one thing, as far as that is possible.
pub(crate) type Action<W> = fn(&mut Script<'_, '_, W>) -> Option<()>;

/// A thread or a callback, by the order of writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Actor(usize);

pub(crate) const MAIN: Actor = Actor(0);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Running,
    Joined,
    /// It may run at any time, or never.
    Callback,
}

struct Variable {
    name: String,
    kind: Kind,
}

pub(crate) struct Script<'a, 'bytes, W> {
    pub choices: Choices<'a, 'bytes>,
    pub world: W,
    /// What is left of the actions and threads, and the scenario's version.
    pub bounds: Bounds,
    mode: Mode,
    variables: Vec<Variable>,
    actors: Vec<Standing>,
    /// Whose statements are being written.
    pub actor: Actor,
    lines: Vec<String>,
    callback_blocks: Vec<String>,
}

impl<'a, 'bytes, W: World> Script<'a, 'bytes, W> {
    pub fn write(mut choices: Choices<'a, 'bytes>, mode: Mode, bounds: Bounds) -> String {
        let mut script = Script {
            world: W::new(&mut choices, bounds),
            choices,
            bounds,
            mode,
            variables: Vec::new(),
            actors: vec![Standing::Running],
            actor: MAIN,
            lines: vec![format!("{} {}", bounds.version.api(), bounds.version)],
            callback_blocks: Vec::new(),
        };
        if mode == Mode::Any {
            script
                .lines
                .extend(crate::wild::reading_line(&mut script.choices, bounds.version.api()));
        }
        W::open(&mut script);
        let emphasis = script.choices.emphasis(W::ACTIONS.len());
        let stress = |(&(weight, action), factor)| (weight * factor, action);
        script.fill(bounds.actions, &Vec::from_iter(W::ACTIONS.iter().zip(emphasis).map(stress)));
        if !script.slips() {
            script.join_all();
            W::wind_down(&mut script);
        }
        [script.lines, script.callback_blocks].concat().join("\n")
    }

    /// Writes up to this many of these actions. One that is not possible costs only an attempt.
    pub fn fill(&mut self, actions: usize, options: &[(usize, Action<W>)]) {
        let mut done = 0;
        for _ in 0..4 * actions {
            if done == actions || self.bounds.actions == 0 || self.choices.is_spent() {
                break;
            }
            self.bounds.actions -= 1;
            let written = self.lines.len();
            if self.mode == Mode::Any && self.choices.one_in(5) {
                self.wild_statement();
            } else if let Some(action) = self.choices.weighted(options) {
                action(self);
            }
            if self.lines.len() == written {
                self.bounds.actions += 1;
            } else {
                done += 1;
            }
        }
    }

    /// Whether to leave out something that a legal scenario needs.
    pub fn slips(&mut self) -> bool {
        self.mode == Mode::Any && self.choices.one_in(8)
    }

    /// Writes a call whose result, if it has one, is not used.
    pub fn call(&mut self, call: &Call<Operand>) {
        // A label makes the call's result part of the outcome.
        let operation = call.function.operation();
        let is_observed = matches!(operation, Operation::Cancel | Operation::Poll)
            || call.function.answers_number();
        let label = is_observed.then(|| format!("call{}_{}: ", self.actor.0, self.lines.len()));
        self.lines.push(label.unwrap_or_default() + &self.spell(call));
    }

    /// Writes a call that makes an object or starts an operation, and names that.
    pub fn make(&mut self, stem: &str, call: &Call<Operand>) -> Var {
        let (variable, kind) =
            (self.variables.len(), call.function.makes().unwrap_or(Kind::Operation));
        let name = format!("{stem}{variable}");
        self.lines.push(format!("{name} = {}", self.spell(call)));
        self.variables.push(Variable { name, kind });
        variable
    }

    fn spell(&self, call: &Call<Operand>) -> String {
        let name = |variable: Var| self.variables[variable].name.as_str();
        let spell = |(param, value)| {
            format!("{param}: {}", tenure_scenario::value_text(param, value, None, name))
        };
        format!("{}({})", call.function, call.args().map(spell).collect::<Vec<_>>().join(", "))
    }

    pub fn kind(&self, variable: Var) -> Kind {
        self.variables[variable].kind
    }

    pub fn await_operation(&mut self, operation: Var) {
        self.lines.push(format!("await {}", self.variables[operation].name));
    }

    pub fn may_spawn(&self) -> bool {
        self.actor == MAIN && self.bounds.threads > 1
    }

    /// Writes `body` as a thread if there is room for one, and else in place.
    pub fn aside(&mut self, body: impl FnOnce(&mut Self)) {
        if !self.may_spawn() {
            return body(self);
        }
        self.bounds.threads -= 1;
        let (Actor(thread), lines) = self.record(Standing::Running, body);
        self.lines.extend(block("thread", &format!("thread{thread}"), &lines));
    }

    /// Writes `body` as what the completion of `operation` does.
    pub fn on_completion(&mut self, operation: Var, body: impl FnOnce(&mut Self)) {
        let (_, lines) = self.record(Standing::Callback, body);
        self.callback_blocks.extend(block("callback", &self.variables[operation].name, &lines));
    }

    fn record(&mut self, standing: Standing, body: impl FnOnce(&mut Self)) -> (Actor, Vec<String>) {
        let actor = Actor(self.actors.len());
        self.actors.push(standing);
        let outer = (std::mem::replace(&mut self.actor, actor), std::mem::take(&mut self.lines));
        body(self);
        self.actor = outer.0;
        (actor, std::mem::replace(&mut self.lines, outer.1))
    }

    /// Joins the oldest thread that is still running.
    pub fn join_one(&mut self) -> Option<()> {
        let thread =
            (1..self.actors.len()).find(|&actor| self.actors[actor] == Standing::Running)?;
        self.actors[thread] = Standing::Joined;
        self.lines.push(format!("join thread{thread}"));
        Some(())
    }

    pub fn join_all(&mut self) {
        while self.join_one().is_some() {}
    }

    pub fn is_in_callback(&self) -> bool {
        self.actors[self.actor.0] == Standing::Callback
    }

    /// Whether all that has been written for `actor` comes before the next statement.
    pub fn comes_after(&self, actor: Actor) -> bool {
        [MAIN, self.actor].contains(&actor) || self.actors[actor.0] == Standing::Joined
    }
}

/// The argument that chooses `name`.
pub(crate) fn choice(param: Param, name: &str) -> Value<Operand> {
    let Type::Choice(names) = param.ty() else { unreachable!("{param} is no choice") };
    Value::Number(
        names.iter().zip(0..).find(|choice| *choice.0 == name).expect("a name of its own").1,
    )
}

pub(crate) fn progress(is_automatic: bool) -> Value<Operand> {
    choice(Param::Progress, if is_automatic { "FI_PROGRESS_AUTO" } else { "FI_PROGRESS_MANUAL" })
}
