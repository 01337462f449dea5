//! Follows a run of the model, and checks it against the ledger after every step.

use crate::ledger::{Ledger, Life, Phase, Purpose, Registration, objects_made_by, subject};
use crate::{Invariant, Violation};
use std::sync::Arc;
use tenure_model::{
    Activity, Answer, Call, Code, Effect, Id, Operation, Param, Reading, Reply, Report, Semantics,
    Stage, State, Step, Thread,
};

/// Follows a run from outside, through the model's public interface alone.
///
/// It takes the model's word for whether a call was refused. The counts, the dependencies and the
/// callbacks that follow from the calls, it works out for itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Monitor {
    /// Shared until it changes, because most calls that a search tries change nothing.
    pub(crate) ledger: Arc<Ledger>,
    /// The calls in progress, in order of `Id`.
    calls: Vec<Pending>,
    /// The callbacks in progress, by thread and then outermost first.
    running: Vec<(Thread, Id)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Pending {
    call: Arc<Call>,
    thread: Thread,
    /// How many of the thread's calls are around it.
    depth: usize,
    has_worked: bool,
}

impl Monitor {
    /// Follows one step. `report` and `after` are what [`State::step`] made of it.
    ///
    /// The monitor must see every step from `State::default()` on. Its invariants are promised
    /// only of steps that the model allows: with no misuse, and no driver's binding rule broken.
    pub fn observe(
        &mut self,
        semantics: &Semantics,
        step: &Step,
        report: &Report,
        after: &State,
    ) -> Result<(), Violation> {
        self.follow(semantics, step, after)?;
        report.deleted.iter().try_for_each(|&id| Arc::make_mut(&mut self.ledger).delete(id))?;
        if matches!(step, Step::Enter(..)) && report.deleted.is_empty() {
            return Ok(());
        }
        self.check_objects(semantics, after)?;
        self.check_ending(semantics, after)
    }

    /// Whether anything that the run has made or is doing has this `Id`.
    pub(crate) fn knows(&self, id: Id) -> bool {
        self.ledger.objects.contains_key(&id)
            || self.ledger.callbacks.contains_key(&id)
            || self.is_in_progress(id)
    }

    /// How many objects the run has made, or has begun to make.
    pub(crate) fn objects(&self) -> usize {
        let made = self.ledger.objects.values().filter(|entry| !entry.is_permanent()).count();
        made + self.unfinished().map(|call| objects_made_by(call.function)).sum::<usize>()
    }

    /// How many callbacks the run has registered, or has begun to register.
    pub(crate) fn callbacks(&self) -> usize {
        let registers = |call: &&Call| call.flag(Param::Notify);
        self.ledger.callbacks.len() + self.unfinished().filter(registers).count()
    }

    fn unfinished(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|pending| !pending.has_worked).map(|pending| &*pending.call)
    }

    fn is_in_progress(&self, id: Id) -> bool {
        self.calls.iter().any(|pending| pending.call.id == id)
    }

    fn follow(
        &mut self,
        semantics: &Semantics,
        step: &Step,
        after: &State,
    ) -> Result<(), Violation> {
        match *step {
            Step::Enter(thread, ref call) => {
                let depth = self.calls.iter().filter(|open| open.thread == thread).count();
                let place = self.calls.partition_point(|open| open.call.id < call.id);
                let pending = Pending { call: call.clone(), thread, depth, has_worked: false };
                self.calls.insert(place, pending);
            }
            Step::TakeEffect(id) => self.take_effect(semantics, id, after)?,
            Step::Return(thread, reply) => self.finish_call(thread, reply),
            Step::BeginCallback { thread, callback, .. } => self.call_back(thread, callback)?,
            Step::EndCallback(thread) => {
                if let Some(top) = self.running.iter().rposition(|&(host, _)| host == thread) {
                    let (_, callback) = self.running.remove(top);
                    self.set_phase(callback, Phase::Returned);
                }
            }
            Step::Advance(command, stage) if stage >= Stage::Running => {
                Arc::make_mut(&mut self.ledger).start_command(command)?;
                if stage == Stage::Complete {
                    Arc::make_mut(&mut self.ledger).end_command(command);
                }
            }
            Step::Terminate(command) => Arc::make_mut(&mut self.ledger).terminate_command(command),
            _ => {}
        }
        Ok(())
    }

    fn take_effect(
        &mut self,
        semantics: &Semantics,
        id: Id,
        after: &State,
    ) -> Result<(), Violation> {
        let Some(pending) =
            self.calls.iter_mut().find(|open| open.call.id == id && !open.has_worked)
        else {
            return Ok(());
        };
        // A call that is waiting has no replies yet; one that was refused has only errors.
        let replies = replies_to(pending, semantics, after);
        if !replies.is_empty() && replies.iter().all(|reply| reply.code != Code::SUCCESS) {
            return Ok(());
        }
        pending.has_worked = true;
        let call = &*pending.call;

        if call.info().is_some_and(|info| info.is_count())
            && let Some(entry) = subject(call).and_then(|id| self.ledger.objects.get(&id))
        {
            let count = entry.references;
            let reply = Reply::success(Answer::Number(count.cast_signed()));
            Invariant::CountsAgree.require(replies == [reply], || {
                format!("the least answer to {} is {replies:?}, not {count}", call.function)
            })?;
        }
        Arc::make_mut(&mut self.ledger).record(call)?;
        // A link that may be refused after all has nothing to link, and need not call back.
        if call.function.has(Effect::Links)
            && replies.iter().any(|reply| reply.code == Code::INVALID_OPERATION)
        {
            Arc::make_mut(&mut self.ledger).register(call, Purpose::Optional);
        }
        Ok(())
    }

    fn finish_call(&mut self, thread: Thread, reply: Reply) {
        let own = self.calls.iter().enumerate().filter(|(_, open)| open.thread == thread);
        let Some((innermost, _)) = own.max_by_key(|(_, open)| open.depth) else { return };
        let Pending { call, has_worked, .. } = self.calls.remove(innermost);
        let operation = call.function.operation();
        if !has_worked {
            self.register_despite_refusal(&call);
            return;
        }

        let succeeded = reply.code == Code::SUCCESS;
        let product = call.product().map(|id| (id, succeeded));
        let event = (operation == Operation::Enqueue)
            .then_some((call.id, succeeded && call.flag(Param::WantEvent)));
        for (id, is_handed_out) in product.into_iter().chain(event) {
            Arc::make_mut(&mut self.ledger).update(id, |entry| match is_handed_out {
                true => entry.is_named = true,
                false => entry.references = 0,
            });
        }
    }

    fn call_back(&mut self, thread: Thread, callback: Id) -> Result<(), Violation> {
        // A refused call may call back before it returns.
        if let Some(open) = self.calls.iter().find(|open| open.call.id == callback) {
            self.register_despite_refusal(&open.call.clone());
        }
        let registration = self.ledger.callbacks.get(&callback).copied();
        let waiting = registration.filter(|registration| match registration.purpose {
            Purpose::Error => !self.has_begun_destructor(registration.object),
            _ => registration.phase == Phase::Waiting,
        });
        Invariant::CalledBackOnce.require(waiting.is_some(), || {
            format!("{callback} was called again, or was never registered")
        })?;
        if let Some(Registration { object, purpose: Purpose::Destructor, .. }) = waiting {
            let exists =
                self.ledger.objects.get(&object).is_some_and(|entry| entry.life != Life::Deleted);
            Invariant::DeletedOnce
                .require(exists, || format!("{callback} destroyed {object} after its deletion"))?;
            Arc::make_mut(&mut self.ledger).update(object, |entry| entry.life = Life::Dying);
        }
        self.set_phase(callback, Phase::Running);
        let top = self.running.partition_point(|&(host, _)| host <= thread);
        self.running.insert(top, (thread, callback));
        Ok(())
    }

    fn register_despite_refusal(&mut self, call: &Call) {
        if let Some(purpose) = Purpose::despite_refusal(call)
            && !self.ledger.callbacks.contains_key(&call.id)
        {
            Arc::make_mut(&mut self.ledger).register(call, purpose);
        }
    }

    fn has_begun_destructor(&self, id: Id) -> bool {
        self.ledger.callbacks.values().any(|&Registration { object, purpose, phase }| {
            object == id && purpose == Purpose::Destructor && phase != Phase::Waiting
        })
    }

    fn set_phase(&mut self, callback: Id, phase: Phase) {
        Arc::make_mut(&mut self.ledger)
            .callbacks
            .entry(callback)
            .and_modify(|callback| callback.phase = phase);
    }

    fn check_objects(&self, semantics: &Semantics, state: &State) -> Result<(), Violation> {
        for (&id, entry) in &self.ledger.objects {
            let (kind, references, life) = (entry.kind, entry.references, entry.life);
            if life != Life::Alive {
                Invariant::NotDeletedWhileValid.require(references == 0, || {
                    format!("the {kind} {id} is {life:?} with {references} reference(s)")
                })?;
                let dependent = self.ledger.dependent(id, semantics);
                Invariant::NotDeletedWhileNeeded.require(dependent.is_none(), || {
                    format!("the {kind} {id} is {life:?}, and {} needs it", dependent.unwrap_or(id))
                })?;
            }
            // A callback has the same id as what its registration makes, and may outlast that.
            let may_come =
                |own: &Registration| own.phase != Phase::Returned || own.purpose == Purpose::Error;
            let agrees = state.is_valid(id) == (references > 0)
                && (state.remembers(id) == (life != Life::Deleted)
                    || self.is_in_progress(id)
                    || self.ledger.callbacks.get(&id).is_some_and(may_come));
            Invariant::CountsAgree.require(agrees, || {
                format!("the {kind} {id} should be {life:?} with {references} reference(s)")
            })?;
        }
        Ok(())
    }

    /// Whether the program has given back all that it had. A user event with a callback must
    /// also be set, because an event outlives its callbacks.
    fn has_released_all(&self) -> bool {
        let is_awaited = |id| self.ledger.callbacks.values().any(|callback| callback.object == id);
        let mut objects = self.ledger.objects.iter().filter(|(_, entry)| !entry.is_permanent());
        self.calls.is_empty()
            && self.running.is_empty()
            && objects
                .all(|(&id, entry)| entry.references == 0 && !(entry.is_unset && is_awaited(id)))
    }

    fn check_ending(&self, semantics: &Semantics, state: &State) -> Result<(), Violation> {
        if !self.has_released_all() {
            return Ok(());
        }
        // A lenient reading lets a driver keep some things for ever, so the strict ones decide.
        let strict: Vec<Reading> = Reading::all().filter(|reading| reading.strict).collect();
        if !state.obligations(&semantics.clone().with_readings(&strict)).is_empty() {
            return Ok(());
        }
        for (id, entry) in &self.ledger.objects {
            Invariant::EndsClean
                .require(entry.is_permanent() || entry.life == Life::Deleted, || {
                    format!("the {} {id} is alive, and the driver owes nothing", entry.kind)
                })?;
        }
        for (id, callback) in &self.ledger.callbacks {
            let is_settled = callback.phase == Phase::Returned || !callback.purpose.is_owed();
            Invariant::EndsClean
                .require(is_settled, || format!("{id} has not run, and is not owed"))?;
        }
        let leaks = state.leaks(semantics).breaches;
        Invariant::EndsClean
            .require(leaks.is_empty(), || format!("the model reports {}", leaks[0].rule))
    }

    /// Whether the ledger shows the invariant's [witness](Invariant::witness).
    pub(crate) fn shows(&self, invariant: Invariant, semantics: &Semantics) -> bool {
        let ledger = &self.ledger;
        let objects = || ledger.objects.iter().filter(|(_, entry)| !entry.is_permanent());
        let is_deleted = |is_named: bool| {
            objects().any(|(_, entry)| entry.life == Life::Deleted && (entry.is_named || !is_named))
        };
        let has_called_back =
            || ledger.callbacks.values().any(|callback| callback.phase == Phase::Returned);
        match invariant {
            Invariant::CountsAgree => objects().any(|(_, entry)| entry.references > 1),
            Invariant::NotDeletedWhileValid => {
                is_deleted(false) && objects().any(|(_, entry)| entry.references > 0)
            }
            Invariant::NotDeletedWhileNeeded => objects()
                .any(|(&id, _)| !ledger.is_valid(id) && ledger.dependent(id, semantics).is_some()),
            Invariant::DeletedOnce => is_deleted(true),
            Invariant::CalledBackOnce => has_called_back(),
            Invariant::EndsClean => {
                self.has_released_all()
                    && has_called_back()
                    && objects().all(|(_, entry)| entry.life == Life::Deleted)
            }
            Invariant::DutiesCanBeMet | Invariant::ProfileOnlyRemoves => false,
        }
    }
}

/// The model offers replies only to a thread's innermost call, so this unwinds a copy down to it.
fn replies_to(pending: &Pending, semantics: &Semantics, state: &State) -> Vec<Reply> {
    let thread = pending.thread;
    let leave = match state.activity(thread) {
        Some(Activity::Callback(_)) => Step::EndCallback(thread),
        Some(Activity::Call(call)) if call.id != pending.call.id => {
            Step::Return(thread, Reply::code(Code::SUCCESS))
        }
        _ => return state.replies(semantics, thread, &[]),
    };
    let mut unwound = state.clone();
    unwound.step(semantics, &leave);
    replies_to(pending, semantics, &unwound)
}
