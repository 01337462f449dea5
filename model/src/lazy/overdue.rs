//! What a driver that has fallen silent still owes.

use crate::core::cells::Scope;
use crate::core::machine::Machine;
use crate::core::state::Expected;
use crate::*;
use std::collections::BTreeMap;

impl State {
    pub(crate) fn opencl_overdue(&mut self, semantics: &Semantics) -> Vec<Breach> {
        let mut causes = BTreeMap::new();
        for least in [Stance::Binding, Stance::Open] {
            let premise = self.settle(semantics, least, &mut causes);
            let mut due = self.duties(semantics);
            due.retain(|duty| duty.stance >= least);
            // A driver that hangs in a call may be failing to call back only because of that.
            if due.iter().any(|duty| matches!(duty.debt, Debt::Return(_))) {
                due.retain(|duty| matches!(duty.debt, Debt::Return(_)));
            }
            let report = self.inspect(semantics, |machine| {
                for duty in &due {
                    let cause = machine.event_behind(&duty.debt).and_then(|it| causes.get(&it));
                    let firm = (duty.stance == Stance::Binding).then(|| premise.or(cause.copied()));
                    machine.blame_debt(&duty.debt, firm.flatten().unwrap_or(duty.rule));
                }
            });
            if !report.breaches.is_empty() {
                return report.breaches;
            }
        }
        Vec::new()
    }

    /// The callbacks that are due even if no command has come further than the trace has shown,
    /// other than to a termination, which takes no time.
    pub fn overdue_callbacks(&self, semantics: &Semantics) -> Vec<Breach> {
        let blame = |machine: &mut Machine| {
            for duty in
                machine.duties(Scope::ALL).iter().filter(|it| matches!(it.debt, Debt::Callback(_)))
            {
                machine.blame_debt(&duty.debt, duty.rule);
            }
        };
        let termination = |duty: Duty| match duty.debt {
            Debt::Hidden(step @ Step::Terminate(_)) => Some(step),
            _ => None,
        };
        let mut state = self.clone();
        while let Some(step) = state.duties(semantics).into_iter().find_map(termination) {
            state.step(semantics, &step);
        }
        state.inspect(semantics, blame).breaches
    }

    /// Notes the rule under which each command had to end, and gives a disputed rule if one was
    /// needed: what follows from that is disputed too.
    fn settle(
        &mut self,
        semantics: &Semantics,
        least: Stance,
        causes: &mut BTreeMap<Id, Rule>,
    ) -> Option<Rule> {
        let mut premise = None;
        let mut pay = |state: &mut State, duties: Vec<Duty>| {
            let mut paid = false;
            for Duty { debt, rule, stance } in duties {
                let (Debt::Hidden(step), true) = (debt, stance >= least) else { continue };
                if let Step::Advance(command, _) | Step::Terminate(command) = step {
                    causes.insert(command, rule);
                }
                premise = premise.or((stance == Stance::Open).then_some(rule));
                state.step(semantics, &step);
                paid = true;
            }
            paid
        };
        loop {
            let duties = self.duties(semantics);
            let progress =
                duties.iter().any(|it| matches!(it.debt, Debt::Hidden(Step::Advance(..))));
            if !pay(self, duties) {
                return premise;
            }
            // One pass, oldest first, drains a deep queue without asking for all duties each time.
            for command in self.commands().filter(|_| progress).collect::<Vec<_>>() {
                let mut duties = Vec::new();
                Machine::new(self, semantics).owe_progress(command, &mut duties);
                pay(self, duties);
            }
        }
    }

    /// The event whose progress a callback or a polling loop is waiting for.
    fn event_behind(&self, debt: &Debt) -> Option<Id> {
        match *debt {
            // With a blocking call stuck too, the callback is the more telling thing to name.
            Debt::Callback(_) if self.activations().any(|(_, it)| it.call.blocks()) => None,
            Debt::Callback(id) => Some(self.callbacks.get(&id)?.object),
            Debt::Return(id) => match self.activation(id)?.1 {
                activation if !activation.call.blocks() => None,
                activation => match activation.result {
                    Some(Expected::Status(event)) => Some(event),
                    _ => None,
                },
            },
            Debt::Hidden(_) => None,
        }
    }
}
