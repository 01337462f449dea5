//! Closing objects, and what holds after a close has been refused.

use super::objects::fid;
use crate::core::datagram::Due;
use crate::core::machine::{Guards, Machine};
use crate::fabric::{Life, Reader, Refusal};
use crate::*;

const CLOSABLE: &[Kind] = &[
    Kind::Fabric,
    Kind::Domain,
    Kind::AddressVector,
    Kind::CompletionQueue,
    Kind::Counter,
    Kind::Endpoint,
];

pub(crate) fn close(mut m: Guards, call: &Call) -> Option<Due> {
    let id = fid(&mut m, call, Param::Fid, CLOSABLE)?;
    let (kind, dependant) = (m.fabric.fids[&id].kind, m.fabric.dependant(id));
    if kind == Kind::Fabric {
        let domain = dependant.unwrap_or(id);
        require!(m, Rule::FabricClosesLast, id, dependant.is_none(),
            seen: "{id} was closed while {domain} was open", allowed: "closing its domains first");
    } else if dependant.is_some() {
        m.refuse_if(true, -Code::FI_EBUSY, Rule::CloseIsRefused);
    } else {
        // A ready-made endpoint's queue and counter outlive it.
        let waits_on_it = |open: &Call| match kind {
            Kind::Endpoint => {
                open.get(Param::UntilFound).is_some() && m.fabric.receives.contains(&open.id)
            }
            _ => open.function.operation() == Operation::Poll,
        };
        require!(m, Rule::FidIsOpen, id, !m.calls_on(id).any(|(_, open)| waits_on_it(&open.call)),
            seen: "{id} was closed while it was being read", allowed: "letting the read return first");
    }
    let due = success(&m, call);
    let state = m.proceed()?;

    state.fabric_mut().fids.remove(&id);
    if kind == Kind::Counter {
        state.fabric_mut().counters.remove(&id);
    }
    for borrower in Vec::from_iter(state.fabric.loans.partners(id)) {
        state.fabric_mut().take_back(id, borrower);
    }
    // Its mailbox stays as it is: nothing shows whether a match came before the close or not.
    if let Some(endpoint) = state.fabric_mut().endpoints.get_mut(&id) {
        endpoint.life = Life::Closed;
    }
    Some(due)
}

/// One reading lets a refused close do harm, so the model remembers it.
pub(crate) fn note_refusal(m: &mut Machine, call: &Call) {
    if m.report.refusals.iter().any(|&(_, rule)| rule == Rule::CloseIsRefused) {
        remember_refusal(m, call);
    }
}

/// Any failure of a program's close is excused, so it may return -FI_EBUSY without having had a turn.
pub(crate) fn note_excused_refusal(m: &mut Machine, call: &Call, code: Code) {
    if call.function == Function::FiClose && call.has_unknown_arguments && code == -Code::FI_EBUSY {
        remember_refusal(m, call);
    }
}

fn remember_refusal(m: &mut Machine, call: &Call) {
    if let Some(id) = call.subject().filter(|id| !m.fabric.refused.contains(id))
        && let Some(dependant) = m.fabric.dependant(id)
    {
        m.fabric_mut().refused.insert(id, Refusal { call: call.id, dependant });
    }
}

/// A scenario tries such a close to test the provider. A program that tries again has recovered.
pub(crate) fn check_refusals_were_heeded(m: &mut Machine) {
    let fabric = m.fabric.clone();
    for (&id, &Refusal { call, dependant }) in fabric.refused.iter() {
        m.call = Some((call, Function::FiClose));
        require!(m, Rule::DependantsCloseFirst, id, fabric.fids.get(&id).is_none_or(|fid| fid.reader != Reader::Unseen),
            seen: "{id} was closed while {dependant} needed it, and so stayed open", allowed: "closing {dependant} first");
    }
    m.call = None;
}

/// The rule under which a call with nothing wrong must succeed.
pub(crate) fn success(m: &Machine, call: &Call) -> Due {
    Due::success(owed_despite_refusal(m, call.mentioned()).unwrap_or(Rule::CallSucceeds))
}

/// The rule under which these objects go on working, if a refused close makes it the most specific.
/// Unless that rule binds, [`Machine::weight_after_refusal`] leads to it from any other.
pub(crate) fn owed_despite_refusal(
    m: &Machine,
    objects: impl IntoIterator<Item = Id>,
) -> Option<Rule> {
    let rule = Rule::RefusalChangesNothing;
    (m.semantics.binds(rule) && objects.into_iter().any(|id| m.fabric.survived_close(id)))
        .then_some(rule)
}

pub(crate) fn abandon(m: &mut Machine, id: Id) {
    require!(m, Rule::RefusalChangesNothing, id, false,
        seen: "{id} became unusable after its close was refused", allowed: "working as before");
}

impl Machine<'_> {
    /// The weight that is left to a provider's breach of `rule`, if a refused close may have caused
    /// it. Such a close may have freed memory, so nothing in the process is out of its reach.
    pub(crate) fn weight_after_refusal(&self, rule: Rule) -> Option<Stance> {
        let stance = self.semantics.stance(Rule::RefusalChangesNothing);
        if self.semantics.version().api() != Api::Fabric || stance == Stance::Binding {
            return None;
        }
        let fabric = &self.fabric;
        let is_busy = |id| {
            fabric.fids.get(&id).is_some_and(|fid| fid.kind != Kind::Fabric)
                && fabric.dependant(id).is_some()
        };
        // Another thread may feel a refusal before its return is recorded.
        let pending = self.pending_calls().filter(|call| {
            call.function == Function::FiClose && call.subject().is_some_and(is_busy)
        });
        let mut closes =
            fabric.refused.values().map(|refusal| refusal.call).chain(pending.map(|call| call.id));

        // The close itself must return its code. A trace does not say on which thread a crash was.
        let has_company = || {
            self.activations().count() > 1
                || fabric.endpoints.keys().any(|&endpoint| {
                    Direction::BOTH.iter().any(|&half| self.is_driven(endpoint, half))
                })
        };
        let culprit = self.call.filter(|_| rule != Rule::CallDoesNotCrash || !has_company());
        closes.any(|close| culprit.is_none_or(|(call, _)| call != close)).then_some(stance)
    }
}

/// An operation that a close has cut short leaves no entry, not even an error.
pub(crate) fn check_silent(m: &mut Machine, operation: Id, endpoint: Id, status: Code) -> bool {
    let status = super::spell(status);
    require!(m, Rule::CloseDiscardsSilently, operation, !m.fabric.is_closed(endpoint),
        seen: "{operation} completed with {status}, though the close of {endpoint} had discarded it",
        allowed: "no completion")
}
