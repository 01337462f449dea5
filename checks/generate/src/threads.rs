//! Starting and joining threads.

use crate::draft::Draft;
use crate::routine::{Role, Routine};
use tenure_scenario::limits::MAX_NESTING;

impl Draft<'_, '_> {
    /// The thread takes over a few of its parent's references, and may borrow the rest.
    pub fn spawn(&mut self, parent: &mut Routine) -> Option<()> {
        let has_room = self.bounds.threads > 1 && self.bounds.actions > 0;
        (has_room && parent.depth < MAX_NESTING && !parent.is_callback()).then_some(())?;
        self.bounds.threads -= 1;
        let mut thread = Routine {
            name: format!("thread{}", self.bounds.threads),
            role: Role::Thread,
            depth: parent.depth + 1,
            past: parent.past.clone(),
            is_stalled: parent.is_stalled,
            ..Routine::default()
        };
        for _ in 0..self.dice.up_to(2) {
            self.hand_over(parent, &mut thread, |_, _| true);
        }
        thread.on_loan = parent.usable();

        let actions = 1 + self.dice.up_to(3);
        self.fill(&mut thread, actions);
        parent.lines.extend(thread.block("thread"));
        self.thread_names.push(thread.name.clone());
        parent.adopt(thread);
        Some(())
    }

    pub fn join_or_await(&mut self, routine: &mut Routine) -> Option<()> {
        self.may_block(routine).then_some(())?;
        let threads = routine.children.len();
        let choice = self.dice.up_to((threads + routine.awaitable.len()).checked_sub(1)?);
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
