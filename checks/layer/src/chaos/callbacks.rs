//! The calls that register callbacks, the trampolines that the driver gets, and running the real ones.

use super::act::{Act, Class};
use super::call::Call;
use super::chooser::{Delivery, Site};
use super::driver::{self, COMPLETE, SUCCESS};
use super::graph::Id;
use super::jobs::{Destructor, Function, Host, Job, Work};
use super::plan::Liberty;
use super::state::{Chaos, Guard, Rescue, State};
use std::cell::Cell;
use std::mem::transmute;
use std::time::{Duration, Instant};

const INVALID_PROGRAM_EXECUTABLE: i32 = -45;
const BUILD_STATUS: u32 = 0x1181;
const BUILD_IN_PROGRESS: i32 = -3;
/// A release that is not over this long after its destructor callback is taken to wait for that.
const RELEASE_TIME: Duration = Duration::from_millis(10);

thread_local! {
    /// How many callbacks this thread is in.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// It is deleting an object, and may run its destructor callbacks itself.
    static IS_HOST: Cell<bool> = const { Cell::new(false) };
}

pub fn is_inside() -> bool {
    DEPTH.get() > 0
}

impl Call {
    /// The program's function, unless the driver has to refuse it.
    fn function(&self) -> Option<Function> {
        let at = self.conduct.callback.filter(|&at| self.args[at] != 0)?;
        Some(Function(self.args[at], self.args[at + 1]))
    }

    fn with_trampoline(&self, trampoline: *const (), id: Id) -> Vec<usize> {
        let mut args = self.args.clone();
        if let Some(at) = self.conduct.callback {
            (args[at], args[at + 1]) = (trampoline as usize, id as usize);
        }
        args
    }

    pub fn set_event_callback(&self) -> usize {
        let Some(function) = self.function() else { return self.pass_on() };
        let (event, mut state) = (self.args[0], self.chaos.lock());
        let command = state.objects.get(event).and_then(|event| event.command);
        let (work, delivery) =
            (Work::Event { function, status: 0, command }, state.delivery(self.site));
        let mut job = Job::new(work, event, self.site, delivery);
        // A pin lasts until the callback comes, which after a failure it may never do.
        let is_sure = |id| state.graph.held.contains_key(&id) && !state.graph.awaits_program(id);
        let is_sure = self.args[1] as i32 == COMPLETE && command.is_some_and(is_sure);
        job.is_pinned = is_sure && state.objects.pin(event);
        let id = state.add_job(job);
        drop(state);

        let result = self.forward(&self.with_trampoline(on_event as *const (), id), &[]);
        // Some drivers never call back for an event that has completed, as chaos may have made it.
        let has_ended = command.is_some_and(|command| self.chaos.lock().graph.has_ended(command));
        if result as i32 == SUCCESS && has_ended && driver::status(event) == Some(COMPLETE) {
            on_event(event, self.args[1] as i32, id as usize);
        }
        let mut state = self.chaos.lock();
        if result as i32 == SUCCESS {
            command.into_iter().for_each(|command| state.observe(command));
            state.complete_registration(id);
        } else if state.jobs.take(id).is_some_and(|job| job.is_pinned) {
            state.objects.unpin(event);
        }
        result
    }

    pub fn build(&self) -> usize {
        let (program, is_link) = (self.args[0], self.conduct.act == Act::Link);
        if !is_link {
            self.detach_kernels(program);
        }
        let mut state = self.chaos.lock();
        let id = self.function().map(|function| {
            let delivery = match state.delivery(self.site) {
                // The callback must not get a program of which chaos has yet to hear.
                Delivery::Bare if is_link => Delivery::Inline { skip: 0, hurries: false },
                delivery => delivery,
            };
            state.add_job(Job::new(Work::Build { function, is_link }, program, self.site, delivery))
        });
        drop(state);

        let args =
            id.map_or(self.args.clone(), |id| self.with_trampoline(on_build as *const (), id));
        let result = self.forward_unwatched(&args);
        let program = if is_link { result } else { program };
        let mut guard = self.chaos.lock();
        let state = &mut *guard;
        if is_link && program != 0 {
            self.add(state, Class::Program, program);
        }
        if let Some((id, job)) = id.and_then(|id| Some((id, state.jobs.all.get(&id)?))) {
            let is_late = job.delivery == Delivery::Late && self.code_of(result) == SUCCESS;
            if let Some(program) = state.objects.get_mut(program).filter(|_| is_late) {
                program.build = Some(id);
            }
            if self.code_of(result) != SUCCESS {
                state.jobs.excuse(id);
            }
            state.complete_registration(id);
        }
        result
    }

    /// A program cannot be built again while a kernel of it is alive, if only for a held launch or
    /// that launch's event.
    fn detach_kernels(&self, program: usize) {
        let state = self.chaos.lock();
        let program = state.objects.get(program).filter(|program| program.has_had_kernels);
        let Some(context) = program.map(|program| program.context) else { return };
        drop(state);
        self.chaos.start_all(Some(self.site));
        self.chaos.lock().objects.purge_holders(context);
        self.chaos.tidy(Some(self.site));
    }

    /// Until its late callback comes, a build seems to go on. Any call on the program that chaos
    /// cannot answer accordingly finds that the build has just ended.
    pub fn meet_build(&self, state: &mut State) -> Option<i32> {
        let is_harmless =
            matches!(self.conduct.act, Act::Retain | Act::Release) || self.asks_status();
        for &(_, handle) in self.named.iter().filter(|_| !is_harmless && self.site.is_programs()) {
            let Some(program) = state.objects.get_mut(handle) else { continue };
            let Some(job) = program.build.and_then(|id| state.jobs.all.get(&id)) else { continue };
            if self.conduct.act == Act::Create(Class::Kernel) {
                state.chooser.tell_party(Liberty::LateCallback, job.site, self.site);
                return Some(INVALID_PROGRAM_EXECUTABLE);
            }
            program.build = None;
        }
        None
    }

    fn asks_status(&self) -> bool {
        self.conduct.act == Act::AskBuild && self.args[2] as u32 == BUILD_STATUS
    }

    pub fn ask_build(&self) -> usize {
        let (result, answer) = (self.pass_on(), self.args[4]);
        let state = &mut *self.chaos.lock();
        let build = state.objects.get(self.args[0]).and_then(|program| program.build);
        if let Some(job) = build.and_then(|id| state.jobs.all.get(&id))
            && self.asks_status()
            && result as i32 == SUCCESS
            && answer != 0
        {
            state.chooser.tell_party(Liberty::LateCallback, job.site, self.site);
            // SAFETY: the driver has just written a status there.
            unsafe { (answer as *mut i32).write_unaligned(BUILD_IN_PROGRESS) };
        }
        result
    }

    pub fn set_destructor(&self) -> usize {
        let (handle, mut state) = (self.args[0], self.chaos.lock());
        let context = state
            .objects
            .get(handle)
            .filter(|object| object.is_valid())
            .map(|object| object.context);
        let (Some(function), Some(context)) = (self.function(), context) else {
            // Its last release will pass unnoticed, so nothing may be kept that could hold it.
            if self.function().is_some() && handle != 0 {
                state.objects.end_quarantine();
            }
            drop(state);
            return self.pass_on();
        };
        let id = state.graph.next_id();
        state.jobs.destructors.insert(id, Destructor { function, context });
        drop(state);

        let result = self.forward(&self.with_trampoline(on_deletion as *const (), id), &[]);
        let state = &mut *self.chaos.lock();
        match state.objects.get_mut(handle).filter(|_| result as i32 == SUCCESS) {
            Some(object) => {
                object.destructors += 1;
                object.destructor_site = Some(self.site);
            }
            None => drop(state.jobs.destructors.remove(&id)),
        }
        result
    }
}

impl State {
    fn complete_registration(&mut self, id: Id) {
        self.jobs.all.entry(id).and_modify(|job| job.is_registered = true);
        self.schedule(id);
    }
}

extern "C-unwind" fn on_event(event: usize, status: i32, id: usize) {
    let Some(chaos) = Chaos::get() else { return };
    let (id, mut state) = (id as Id, chaos.lock());
    if let Some(Job { work: Work::Event { status: passed, command, .. }, .. }) =
        state.jobs.all.get_mut(&id)
    {
        *passed = status;
        let ended = Vec::from_iter(command.filter(|_| status == COMPLETE));
        state.retire(ended);
    }
    chaos.raise(state, id, event);
}

unsafe extern "C-unwind" fn on_build(program: usize, id: usize) {
    let Some(chaos) = Chaos::get() else { return };
    let id = id as Id;
    let work = chaos.lock().jobs.all.get(&id).map(|job| job.work);
    // If the link has failed, nothing else may keep its program.
    if matches!(work, Some(Work::Build { is_link: true, .. })) && program != 0 {
        driver::retain_program(program);
    }
    chaos.raise(chaos.lock(), id, program);
}

unsafe extern "C-unwind" fn on_deletion(object: usize, id: usize) {
    let Some(chaos) = Chaos::get() else { return };
    let (id, mut state) = (id as Id, chaos.lock());
    // The release may be waiting for this very thread.
    let is_free = |state: &mut State| state.jobs.hosts.get(&object) != Some(&Host::Releasing);
    if !IS_HOST.get() {
        (state, _) = chaos.wait_until(state, RELEASE_TIME, is_free);
    }
    if let Some(host @ Host::Free) = state.jobs.hosts.get_mut(&object).filter(|_| !IS_HOST.get()) {
        *host = Host::Given(id);
        chaos.changed.notify_all();
        let has_run = |state: &mut State| state.jobs.hosts.get(&object) != Some(&Host::Given(id));
        drop(chaos.wait_until(state, Duration::MAX, has_run));
    } else {
        drop(chaos.run_destructor(state, id, object));
    }
}

impl Chaos {
    /// The driver has called back. That is passed on at once if the object might not last.
    fn raise(&'static self, mut guard: Guard, id: Id, object: usize) {
        let state = &mut *guard;
        let Some(job) = state.jobs.all.get_mut(&id).filter(|job| !job.is_raised) else { return };
        let is_link = matches!(job.work, Work::Build { is_link: true, .. });
        (job.object, job.is_raised) = (object, true);
        job.is_pinned = job.is_pinned || !is_link && state.objects.pin(object);
        if job.delivery == Delivery::Bare || !(job.is_pinned || is_link) {
            return drop(self.run(guard, id));
        }
        state.schedule(id);
        self.changed.notify_all();
    }

    /// Runs a job on this thread.
    pub fn run(&'static self, mut state: Guard, id: Id) -> Guard {
        let Some(job) = state.jobs.take(id) else { return state };
        let object = job.object;
        let (Work::Event { function, .. } | Work::Build { function, .. }) = job.work else {
            state.objects.delete(object);
            // What this lets go of has been put off for long enough.
            while let Some((owner, _)) = state.objects.doomed.pop() {
                state.objects.delete(owner);
            }
            drop(state);
            self.tidy(None);
            return self.lock();
        };
        if let Some(known) = state.objects.last_at(object) {
            known.lent += 1;
            known.build.take_if(|build| *build == id);
        }
        let status = if let Work::Event { status, .. } = job.work { Some(status) } else { None };
        let mut state = self.call_back(state, function, object, status);
        if let Some(known) = state.objects.last_at(object) {
            known.lent = known.lent.saturating_sub(1);
        }
        if job.is_pinned {
            state.objects.unpin(object);
        }
        // This may be inside the driver, which is no place to release the object from.
        state.clock.must_start = true;
        state.clock.wake_by(Instant::now());
        if matches!(job.work, Work::Build { is_link: true, .. }) && object != 0 {
            drop(state);
            driver::release_program(object);
            return self.lock();
        }
        state
    }

    fn run_destructor(&'static self, mut state: Guard, id: Id, object: usize) -> Guard {
        let Some(Destructor { function, context }) = state.jobs.destructors.remove(&id) else {
            return state;
        };
        let mut state = self.call_back(state, function, object, None);
        if let Some(object) = state.objects.last_at(object) {
            object.destructors = object.destructors.saturating_sub(1);
        }
        if let Some(context) = state.objects.last_at(context) {
            context.awaited = context.awaited.saturating_sub(1);
        }
        state
    }

    fn call_back(
        &'static self,
        mut state: Guard,
        Function(function, user_data): Function,
        object: usize,
        status: Option<i32>,
    ) -> Guard {
        type OfEvent = extern "C-unwind" fn(usize, i32, usize);
        type OfObject = extern "C-unwind" fn(usize, usize);
        state.rescue = state.rescue.map(|_| Rescue::InCallback);
        drop(state);
        DEPTH.set(DEPTH.get() + 1);
        // SAFETY: the program has registered the function as a callback of this type.
        unsafe {
            match status {
                Some(status) => transmute::<usize, OfEvent>(function)(object, status, user_data),
                None => transmute::<usize, OfObject>(function)(object, user_data),
            }
        }
        DEPTH.set(DEPTH.get() - 1);
        let mut state = self.lock();
        state.rescue = state.rescue.map(|_| Rescue::CalledBack(Instant::now()));
        self.changed.notify_all();
        state
    }

    /// Runs callbacks at the end of one of the program's calls.
    pub fn deliver_inline(&'static self, party: Site) {
        let mut state = self.lock();
        let mut seen = 0;
        // A callback can make more of them due, and one may be running meanwhile elsewhere.
        while let Some(&id) = state.jobs.inline.iter().find(|&&id| id > seen) {
            seen = id;
            let Some(job) = state.jobs.all.get_mut(&id).filter(|job| job.is_registered) else {
                continue;
            };
            if let Delivery::Inline { skip: skip @ 1.., .. } = &mut job.delivery {
                *skip -= 1;
                continue;
            }
            state = self.bring_about(state, id, party);
            let Some(&Job { work, object, site, is_raised: true, .. }) = state.jobs.all.get(&id)
            else {
                continue;
            };
            state.chooser.tell_party(Liberty::InlineCallback, site, party);
            drop(match work {
                Work::Delete => self.host_deletion(state, id, object, site),
                _ => self.run(state, id),
            });
            self.tidy(Some(party));
            state = self.lock();
        }
    }

    /// Waits for the driver to call back, if it is about to or can be made to.
    fn bring_about(&'static self, mut state: Guard, id: Id, party: Site) -> Guard {
        let Job { work, site, delivery, is_raised, .. } = state.jobs.all[&id];
        let hurries = matches!(delivery, Delivery::Inline { hurries: true, .. });
        match work {
            _ if is_raised => return state,
            Work::Event { command: Some(command), .. } if !state.graph.has_ended(command) => {
                if !hurries || state.graph.awaits_program(command) {
                    return state;
                }
                state.graph.force(&[command]);
                drop(state);
                self.start(Some(party));
                state = self.lock();
            }
            Work::Build { .. } if !hurries => return state,
            _ => {}
        }
        let limit = state.chooser.wait_limit(site, false);
        let is_raised = |state: &mut State| state.jobs.all.get(&id).is_none_or(|job| job.is_raised);
        let (mut state, is_raised) = self.wait_until(state, limit, is_raised);
        if !is_raised {
            state.chooser.note_vain_wait(site);
            state.jobs.inline.retain(|&other| other != id);
        }
        state
    }

    /// Deletes an object, and runs its destructor callbacks on this thread even if the driver
    /// would run them on its own.
    fn host_deletion(&'static self, mut state: Guard, id: Id, object: usize, site: Site) -> Guard {
        state.jobs.hosts.insert(object, Host::Releasing);
        IS_HOST.set(true);
        state = self.run(state, id);
        IS_HOST.set(false);
        let has_all = |state: &mut State| {
            state.objects.last_at(object).is_none_or(|gone| gone.destructors == 0)
        };
        let guest_of = |state: &State| match state.jobs.hosts.get(&object) {
            Some(&Host::Given(guest)) => Some(guest),
            _ => None,
        };
        while !has_all(&mut state) {
            state.jobs.hosts.insert(object, Host::Free);
            self.changed.notify_all();
            let limit = state.chooser.wait_limit(site, false) / 8;
            let has_guest = |state: &mut State| guest_of(state).is_some() || has_all(state);
            (state, _) = self.wait_until(state, limit, has_guest);
            let Some(guest) = guest_of(&state) else {
                state.chooser.note_vain_wait(site);
                break;
            };
            state = self.run_destructor(state, guest, object);
        }
        state.jobs.hosts.remove(&object);
        self.changed.notify_all();
        state
    }
}
