//! Starting and joining threads.

use crate::draft::{Draft, call_on};
use crate::routine::{Role, Routine};
use tenure_model::{Function, Kind};
use tenure_scenario::limits::MAX_NESTING;

impl Draft<'_, '_> {
    /// The thread takes over a few of its parent's references, and may borrow the rest.
    pub fn spawn(&mut self, parent: &mut Routine) -> Option<()> {
        (self.bounds.actions > 0).then_some(())?;
        let mut thread = self.new_thread(parent)?;
        for _ in 0..self.choices.up_to(2) {
            self.hand_over(parent, &mut thread, |_, _| true);
        }
        thread.on_loan = parent.usable();

        let actions = 1 + self.choices.up_to(3);
        self.fill(&mut thread, actions);
        self.start(parent, thread);
        Some(())
    }

    /// Two threads build one new program. Either may be refused, so nothing relies on the result.
    pub fn race_builds(&mut self, parent: &mut Routine) -> Option<()> {
        (self.bounds.builds && self.may_block(parent)).then_some(())?;
        let mut racer = self.new_thread(parent)?;
        let program = self.create(parent, Kind::Program)?;
        let build = call_on(Function::BuildProgram, &[program]);
        racer.on_loan.insert(program);
        self.call(&mut racer, build.clone());
        self.start(parent, racer);
        self.call(parent, build);
        self.join(parent, parent.children.len() - 1);
        Some(())
    }

    fn new_thread(&mut self, parent: &Routine) -> Option<Routine> {
        let has_room = self.bounds.threads > 1 && parent.depth < MAX_NESTING;
        (has_room && !parent.is_callback()).then_some(())?;
        self.bounds.threads -= 1;
        Some(Routine {
            name: format!("thread{}", self.bounds.threads),
            role: Role::Thread,
            depth: parent.depth + 1,
            past: parent.past.clone(),
            is_stalled: parent.is_stalled,
            ..Routine::default()
        })
    }

    fn start(&mut self, parent: &mut Routine, thread: Routine) {
        parent.lines.extend(thread.block("thread"));
        self.thread_names.push(thread.name.clone());
        parent.adopt(thread);
    }

    pub fn join_or_await(&mut self, routine: &mut Routine) -> Option<()> {
        self.may_block(routine).then_some(())?;
        let threads = routine.children.len();
        let choice = self.choices.up_to((threads + routine.awaitable.len()).checked_sub(1)?);
        match choice.checked_sub(threads) {
            None => self.join(routine, choice),
            Some(choice) => {
                let callback = routine.awaitable.remove(choice);
                self.wait_for(routine, &callback);
            }
        }
        Some(())
    }

    pub fn join(&mut self, routine: &mut Routine, child: usize) {
        let child = routine.children.remove(child);
        self.wait_for(routine, &child);
        routine.owned.extend(child.owned);
    }

    fn wait_for(&self, routine: &mut Routine, other: &Routine) {
        let keyword = if other.is_callback() { "await" } else { "join" };
        routine.lines.push(format!("{keyword} {}", other.name));
        routine.past.extend(&other.past);
        routine.is_stalled |= self.has_closed_gate();
    }
}
