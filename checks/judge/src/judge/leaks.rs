//! What a process still holds at its end, and how much of that is a fault.

use super::coverage::Source;
use super::ending::in_brackets;
use super::ledger::{Doubt, Entry, Occasion, Weight};
use super::process::Process;
use crate::sites::{is_shared, maker};
use crate::{Finding, Frame, Unchecked};
use foldhash::HashMap;
use tenure_model::{Breach, Id, Kind, Rule, State};

/// How many objects from one site are a leak, even in a context that was kept until exit.
const MANY: u64 = 100;

impl Process {
    /// `has_finished` says that the process ran to its own end, and `detail` how it ended.
    pub(super) fn leaks(&mut self, line: usize, has_finished: bool, detail: Option<&str>) {
        let is_scenario = self.names.source == Source::Scenario;
        if is_scenario && !(has_finished && self.depth == 0) {
            return;
        }
        // A race that no record shows may decide who owns an object, as when a cancel meets a match.
        let with_leaks = |state: State| (state.leaks(self.states.semantics()).breaches, state);
        let outcomes = self.states.states().map(|state| with_leaks(self.with_calls_done(state)));
        let Some((mut leaks, state)) = outcomes.min_by_key(|(leaks, _)| leaks.len()) else {
            return;
        };
        let kind = |leak: &Breach| self.names.get(leak.about)?.kind();
        let wants_leaks = self.noted.wants_leaks.unwrap_or(has_finished && !self.has_fault());
        let is_transfer = |leak: &mut Breach| leak.rule == Rule::HostNeverAwaited;
        let transfers: Vec<Breach> = leaks.extract_if(.., is_transfer).collect();
        if has_finished && !self.ledger.standing.misused {
            let is_enqueued =
                |transfer: &&Breach| self.state().activation(transfer.about).is_none();
            let transfers: Vec<_> = transfers.iter().filter(is_enqueued).cloned().collect();
            for transfer in transfers {
                self.ledger.add(&self.names, &state, &transfer, Occasion::at(line), None);
            }
        }
        // The application cannot have released what a call in progress has yet to give it.
        leaks.retain(|leak| kind(leak).is_some());
        if leaks.is_empty() {
            return;
        }
        if !wants_leaks {
            let end = in_brackets(detail);
            let why = format!("objects were still held at the end{end}; `--leaks` reports them");
            return self.ledger.unchecked.push(Unchecked::new("leaks", why));
        }

        let awaits_callback =
            state.running_callbacks().next().is_some() || state.expects_event_callback();
        let keeps_a_context = leaks.iter().any(|leak| kind(leak) == Some(Kind::Context));
        let must_release_all = is_scenario || self.noted.wants_leaks == Some(true);
        self.ledger.standing.driver_failed = false;
        for leak in &leaks {
            let context = state.context_of(leak.about);
            let doubt = match context.map_or(keeps_a_context, |context| state.is_valid(context)) {
                _ if must_release_all => None,
                true => Some(Doubt::KeptUntilExit),
                false => awaits_callback.then_some(Doubt::CallbackToCome),
            };
            self.ledger.add(&self.names, &state, leak, Occasion::at(line), doubt);
        }
    }

    /// What a process that leaves a job still holds. `wanted` is as in a note of leaks.
    pub(super) fn member_leaks(
        &mut self,
        line: usize,
        wanted: Option<bool>,
        is_its: impl Fn(&Process, Id) -> bool,
    ) {
        let own_leaks = |state: &State| {
            let mut leaks = state.leaks(self.states.semantics()).breaches;
            leaks.retain(|leak| is_its(self, leak.about) && !self.is_unfollowed(state, leak.about));
            leaks
        };
        let leaks = self.states.states().map(own_leaks).min_by_key(Vec::len).unwrap_or_default();
        // Another process's leak is no earlier fault.
        let is_fault = |entry: &Entry| entry.finding.is_firm() && !entry.finding.rule.is_leak();
        let has_fault =
            self.ledger.standing.driver_failed || self.ledger.entries.iter().any(is_fault);
        if !leaks.is_empty() && !wanted.unwrap_or(!has_fault) {
            let why = "a process still held something at its end; `--leaks` reports it";
            return self.ledger.unchecked.push(Unchecked::new("leaks", why));
        }
        // The others go on, and a leak gives their provider no excuse.
        let standing = std::mem::take(&mut self.ledger.standing);
        self.charge_at_end(&leaks, line, |_| ());
        self.ledger.standing = standing;
    }

    /// Whether a reservation is at an endpoint whose later claims the trace does not show.
    fn is_unfollowed(&self, state: &State, peek: Id) -> bool {
        let endpoint = state.fabric.reservations.get(&peek).map(|reserved| reserved.endpoint);
        endpoint.and_then(|id| self.names.get(id)).is_some_and(|entity| entity.is_unseen)
    }
}

/// Makes a fault of what one process has kept, where a single site made many objects. A site is
/// known only once its stacks have been looked up.
pub(super) fn confirm_repeated_leaks(entries: &mut [Entry]) {
    let is_kept = |entry: &&mut Entry| entry.weight == Weight::Unproven(Doubt::KeptUntilExit);
    let kept: Vec<_> = entries.iter_mut().filter(is_kept).map(|entry| &mut entry.finding).collect();
    // One call of a library may make many objects, each in its own place, and that is no loop.
    let site = |finding: &Finding| {
        let frames = [finding.site(), maker(finding.frames())];
        (finding.call, frames.map(|frame| frame.map(Frame::to_string)))
    };
    let mut made = HashMap::<_, u64>::default();
    for finding in &kept {
        let makes_several = finding.call.is_some_and(|function| function.makes_several());
        if !makes_several && !is_shared(finding.frames()) {
            *made.entry(site(finding)).or_default() += finding.count;
        }
    }
    for finding in kept {
        if made.get(&site(finding)).is_some_and(|&count| count >= MANY) {
            (finding.warning, finding.caution) = (false, None);
        }
    }
}
