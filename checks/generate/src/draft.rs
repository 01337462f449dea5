//! A scenario in the making, and the one way by which a checked call gets into it.
//!
//! A thread or callback is written whole at the statement that starts or registers it. So the
//! order of writing is itself a schedule, and whatever runs beside a statement was written either
//! before it, or with it in view.

use crate::choices::Choices;
use crate::routine::{Role, Routine, Var};
use crate::shadow::{Opinion, Shadow};
use crate::{Bounds, Mode};
use tenure_model::*;
use tenure_scenario::Operand;

pub(crate) struct Draft<'a, 'bytes> {
    pub choices: Choices<'a, 'bytes>,
    pub mode: Mode,
    /// What is left of the actions and threads, and the scenario's own version.
    pub bounds: Bounds,
    shadow: Shadow,
    /// A factor for the weight of each action.
    emphasis: Vec<usize>,
    pub objects: Vec<Object>,
    /// The number of the next call.
    pub calls: usize,
    /// The releases so far, other than those of events.
    pub releases: Vec<usize>,
    /// Whether an event may fail anywhere in the scenario.
    pub allows_failure: bool,
    /// Whether one may fail in what has been written.
    pub has_failure: bool,
    pub thread_names: Vec<String>,
    pub callback_names: Vec<String>,
    pub callback_blocks: Vec<String>,
}

/// Writes one thing that a routine sets out to do, as far as that is possible.
type Action<D> = fn(&mut D, &mut Routine) -> Option<()>;

const ACTIONS: usize = 27;

/// What a variable holds.
pub(crate) struct Object {
    pub name: String,
    pub id: Id,
    /// None for the answer to a query.
    pub kind: Option<Kind>,
    /// The name of the routine that made it.
    pub maker: String,
    /// The first handle given to the call that made it, such as a command's queue.
    pub source: Option<Var>,
    /// The kind of a kernel's parameter.
    pub parameter: Option<Kind>,
    /// On some schedule its call fails, and it is NULL.
    pub may_be_null: bool,
    /// The call that sets this user event or builds this program.
    pub settled_by: Option<usize>,
    /// That call's effect is bound to come without the help of a callback.
    pub settles_unaided: bool,
    /// A user event that a command may wait for while it is unset.
    pub is_gate: bool,
}

/// A call that succeeds.
#[derive(Clone, Copy)]
pub(crate) struct Made {
    pub number: usize,
    pub result: Option<Var>,
    pub event: Option<Var>,
}

/// A call with these handles for its first parameters. It is numbered when it is written.
pub(crate) fn call_on(function: Function, objects: &[Var]) -> Call<Operand> {
    let arguments = function.required().iter().zip(objects);
    arguments.fold(Call::new(Id::nth(0), function), |call, (&param, &object)| {
        call.with(param, one(object))
    })
}

pub(crate) fn takes(function: Function, param: Param) -> bool {
    function.params().any(|own| own == param)
}

pub(crate) fn one(object: Var) -> Value<Operand> {
    Value::Handle(Operand::Variable(object))
}

pub(crate) fn list(objects: &[Var]) -> Value<Operand> {
    Value::Handles(objects.iter().copied().map(Operand::Variable).collect())
}

pub(crate) fn variables(call: &Call<Operand>) -> impl Iterator<Item = Var> {
    call.args().flat_map(|(_, value)| value.handles()).filter_map(|operand| match *operand {
        Operand::Variable(object) => Some(object),
        Operand::Null | Operand::Garbage => None,
    })
}

impl<'a, 'bytes> Draft<'a, 'bytes> {
    pub fn new(mut choices: Choices<'a, 'bytes>, mode: Mode, bounds: Bounds) -> Self {
        let older = Version::ALL.iter().copied().filter(|&version| version <= bounds.version);
        let older = choices.one_in(3).then(|| choices.pick(&older.collect::<Vec<_>>())).flatten();
        let version = older.unwrap_or(bounds.version);
        Draft {
            allows_failure: choices.one_in(3),
            emphasis: choices.emphasis(ACTIONS),
            choices,
            mode,
            bounds: bounds.with_version(version),
            shadow: Shadow::new(version),
            objects: Vec::new(),
            calls: 0,
            releases: Vec::new(),
            has_failure: false,
            thread_names: Vec::new(),
            callback_names: Vec::new(),
            callback_blocks: Vec::new(),
        }
    }

    pub fn write(mut self) -> String {
        let mut lines = vec![format!("opencl {}", self.bounds.version)];
        if self.mode == Mode::Any {
            lines.extend(self.wild_header());
        }
        let mut main = Routine { name: "main".to_owned(), ..Routine::default() };
        self.provide(&mut main, Kind::Context);
        self.fill(&mut main, self.bounds.actions);
        [lines, main.lines, self.callback_blocks].concat().join("\n")
    }

    /// Writes up to this many actions, then what the routine must do before it ends.
    pub fn fill(&mut self, routine: &mut Routine, actions: usize) {
        // An action that is not possible here costs nothing, so the attempts need their own bound.
        let mut done = 0;
        for _ in 0..4 * actions {
            if done == actions || self.bounds.actions == 0 || self.choices.is_spent() {
                break;
            }
            self.bounds.actions -= 1;
            let written = routine.lines.len();
            self.act(routine);
            if routine.lines.len() == written {
                self.bounds.actions += 1;
            } else {
                done += 1;
            }
        }
        if !(self.mode == Mode::Any && self.choices.one_in(8)) {
            self.wind_down(routine);
        }
    }

    fn act(&mut self, routine: &mut Routine) -> Option<()> {
        let unchecked = if self.mode == Mode::Any { 16 } else { 0 };
        let mut actions: [(usize, Action<Self>); ACTIONS] = [
            (10, Self::transfer),
            (8, Self::create_any),
            (3, Self::retain_any),
            (10, Self::release_any),
            (5, Self::query),
            (8, Self::add_event_callback),
            (6, Self::add_destructor),
            (7, Self::gate_a_command),
            (5, Self::set_any_user_event),
            (7, Self::flush_or_wait),
            (8, Self::spawn),
            (2, Self::join_or_await),
            (3, Self::launch),
            (2, Self::build_with_callback),
            (1, Self::race_builds),
            (1, Self::outlive_a_sub_device),
            (2, Self::map_and_unmap),
            (2, Self::use_svm),
            (2, Self::call_on_null),
            (4, Self::provoke_refusal),
            (4, Self::query_statuses),
            (3, Self::destroy_and_await),
            (3, Self::watch_a_user_event),
            (2, Self::fence),
            (2, Self::native_kernel),
            (4, Self::share_bytes),
            (unchecked, Self::wild_statement),
        ];
        actions.iter_mut().zip(&self.emphasis).for_each(|(action, factor)| action.0 *= factor);
        self.choices.weighted(&actions)?(self, routine)
    }

    fn wind_down(&mut self, routine: &mut Routine) {
        self.set_own_user_events(routine);
        while !routine.children.is_empty() {
            self.join(routine, 0);
        }
        // A thread may leave references to whoever joins it.
        let mut keeps_going = routine.role != Role::Thread || self.choices.one_in(2);
        while keeps_going {
            keeps_going = self.release_any(routine).is_some();
        }
    }

    /// Writes a call unless it would be illegal here. One that must fail is written now and then.
    pub fn call(&mut self, routine: &mut Routine, call: Call<Operand>) -> Option<Made> {
        let makes = call.function.makes();
        self.is_within_reach(routine, &call).then_some(())?;
        let opinion = self.shadow.attempt(self.bound(&call));
        if opinion == Opinion::Misuse || (opinion == Opinion::Refused && self.choices.one_in(2)) {
            return None;
        }

        variables(&call).for_each(|object| routine.note_use(object));
        routine.is_stalled |= call.blocks() && self.has_closed_gate();
        let made = self.write_call(routine, call);
        if opinion == Opinion::Refused {
            return None;
        }
        routine.owned.extend(made.event);
        match makes {
            Some(Kind::Platform | Kind::RootDevice | Kind::Svm | Kind::Mapping) => {
                routine.on_loan.extend(made.result);
            }
            Some(_) => routine.owned.extend(made.result),
            None => {}
        }
        Some(made)
    }

    /// Writes a command that the caller knows to be legal, for reasons that the shadow cannot see.
    pub fn vouch_for(&mut self, routine: &mut Routine, call: Call<Operand>) -> Made {
        // The shadow needs its event, and must not hear of its bytes.
        let stand_in =
            call_on(Function::EnqueueMarker, &variables(&call).take(1).collect::<Vec<_>>());
        self.shadow.attempt(self.bound(&stand_in.with(Param::WantEvent, Value::Flag(true))));
        variables(&call).for_each(|object| routine.note_use(object));
        let made = self.write_call(routine, call);
        routine.owned.extend(made.event);
        made
    }

    /// Writes a call only if the model refuses it. The reason must hold on every schedule.
    pub fn call_in_vain(&mut self, routine: &mut Routine, call: Call<Operand>) -> Option<()> {
        self.is_within_reach(routine, &call).then_some(())?;
        (self.shadow.clone().attempt(self.bound(&call)) == Opinion::Refused).then_some(())?;
        variables(&call).for_each(|object| routine.note_use(object));
        self.write_call(routine, call);
        Some(())
    }

    fn is_within_reach(&self, routine: &Routine, call: &Call<Operand>) -> bool {
        let makes = call.function.makes();
        call.function.since() <= self.bounds.version
            && variables(call).all(|object| routine.can_use(object))
            && (!call.blocks() || self.may_block(routine))
            && !(routine.is_callback() && matches!(makes, Some(Kind::Context | Kind::Queue)))
            && makes.is_none_or(|kind| self.may_own(routine, kind))
    }

    /// The next call, as the model takes it.
    fn bound(&self, call: &Call<Operand>) -> Call {
        let mut call = call.map(|_, operand| match *operand {
            Operand::Variable(object) => Handle::Of(self.objects[object].id),
            Operand::Null => Handle::Null,
            Operand::Garbage => Handle::Garbage,
        });
        call.id = Id::nth(self.calls as u64);
        call
    }

    pub fn is(&self, object: Var, kind: Kind) -> bool {
        self.objects[object].kind == Some(kind)
    }

    pub fn class_of(&self, object: Var) -> Option<Class> {
        self.objects[object].kind.map(Kind::class)
    }

    /// One of the objects that the routine may use and that `fits`.
    pub fn choose(&mut self, routine: &Routine, fits: impl Fn(&Self, Var) -> bool) -> Option<Var> {
        let usable = routine.usable().into_iter().rev();
        let fitting: Vec<Var> = usable.filter(|&object| fits(self, object)).collect();
        self.choices.pick(&fitting)
    }

    /// One of the scenario's version's functions that `fits`.
    pub fn choose_function(&mut self, fits: impl Fn(Function) -> bool) -> Option<Function> {
        let known = Function::ALL
            .iter()
            .copied()
            .filter(|function| function.since() <= self.bounds.version);
        self.choices.pick(&known.filter(|&function| fits(function)).collect::<Vec<_>>())
    }

    /// Sets a flag now and then, if the function takes it.
    pub fn maybe_flag(&mut self, call: &mut Call<Operand>, flag: Param, one_in: usize) {
        if takes(call.function, flag) && self.choices.one_in(one_in) {
            call.set(flag, Value::Flag(true));
        }
    }
}
