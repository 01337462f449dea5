//! What the end of a trace shows: a crash, a duty left undone, a deadlock or a leak.

use super::Judge;
use crate::End;
use tenure_model::{Breach, Report, State};

impl Judge {
    pub(super) fn end(
        &mut self,
        line: usize,
        how: End,
        waited_ms: Option<u64>,
        detail: Option<&str>,
    ) {
        if how == End::Crash {
            return self.crash(line, detail);
        }

        let all_blocked = self.all_blocked();
        let owed = self.account.fall_silent(line);
        let is_owed = owed.as_ref().is_ok_and(|charges| !charges.is_empty());
        if is_owed && waited_ms.unwrap_or(0) == 0 {
            let reason = "the driver still owed something, and the trace records no wait for it";
            self.inconclusive = Some(reason.to_owned());
            return;
        }
        self.charge(owed, waited_ms);

        let (state, semantics) = (self.account.any(), self.account.semantics());
        let awaited = self.threads.awaited_callbacks().filter_map(|it| self.names.callback(it));
        let awaited: Vec<_> = awaited.collect();
        let was_declined = |&id: &_| self.names.origin(id).is_some_and(|it| it.was_declined);
        let (report, waited_ms) = match how {
            _ if self.inconclusive.is_some() => return,
            End::Finished if state.activities().next().is_none() => (self.fewest_leaks(), None),
            _ if is_owed => return,
            // A provider may turn a post down, and a scenario has no way to skip its `await`.
            End::Timeout if !self.ledger.standing.derailed && awaited.iter().any(was_declined) => {
                let reason = "the provider turned down an operation that a thread then waited for";
                self.inconclusive = Some(reason.to_owned());
                return;
            }
            End::Timeout if all_blocked && !self.threads.alive.is_empty() => {
                // A trace does not show what a callback that never came would have done.
                (state.deadlock_with_setters(semantics, &awaited, &|_| true), waited_ms)
            }
            _ => {
                self.inconclusive =
                    Some("the trace ends while the application is running".to_owned());
                return;
            }
        };
        for breach in &report.breaches {
            self.ledger.add(&self.names, breach, line, waited_ms);
        }
    }

    /// A race that no record shows may decide who owns an object, as when a cancel meets a match.
    fn fewest_leaks(&self) -> Report {
        let leaks = self.account.states().map(|state| state.leaks(self.account.semantics()));
        leaks.min_by_key(|report| report.breaches.len()).unwrap_or_default()
    }

    /// The calls in progress are taken to be as far along as excuses the driver most.
    fn crash(&mut self, line: usize, detail: Option<&str>) {
        let semantics = self.account.semantics();
        let blame = |state: &State| {
            let mut state = state.clone();
            for step in state.pending_steps() {
                state.step(semantics, &step);
            }
            state.crash(semantics).breaches
        };
        let Some(breach) = self.account.states().flat_map(blame).max_by_key(Breach::is_disputed)
        else {
            return;
        };
        let earlier = self.ledger.findings.len();
        self.ledger.add(&self.names, &breach, line, None);
        if let Some((finding, detail)) = self.ledger.findings.get_mut(earlier).zip(detail) {
            finding.seen += &format!(" ({detail})");
        }
    }
}
