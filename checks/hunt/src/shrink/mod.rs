//! Makes a failing scenario smaller, for as long as it still fails.
//!
//! This is test-case reduction by a fixed point of passes, as in C-Reduce (Regehr et al., PLDI 2012).
//! An edit may leave a scenario illegal. The model then says what to repair, so the edits need to
//! know nothing of the rules.

mod edits;
mod repair;
mod rewrite;

pub(crate) use edits::simpler;
pub(crate) use rewrite::reparse;

use std::collections::HashSet;
use tenure_model::{Operation, Param, Semantics, Type, Value};
use tenure_scenario::{Action, Operand, Scenario};

/// Offers ever smaller scenarios, one at a time, so that its work can be put aside between any two.
pub(crate) struct Shrinker {
    best: Scenario,
    semantics: Semantics,
    /// The texts of the edits so far, before and after their repair.
    repaired: HashSet<String>,
    tried: HashSet<String>,
    /// The place in [`edits::ALL`] of the pass after the current one. It is 0 during the slices.
    next_pass: usize,
    edits: Vec<Scenario>,
    /// How many of them have been taken.
    taken: usize,
    has_shrunk_in_round: bool,
}

impl Shrinker {
    /// `site` is where the failure shows, if that is known.
    pub fn new(scenario: &Scenario, site: Option<usize>, semantics: &Semantics) -> Shrinker {
        Shrinker {
            best: scenario.clone(),
            semantics: repair::semantics(semantics),
            repaired: HashSet::from([scenario.to_string()]),
            tried: HashSet::new(),
            next_pass: 0,
            // A run that fails may take a hundred times as long as one that passes, so the largest
            // cuts come first.
            edits: site.map(|site| edits::slices(scenario, site)).unwrap_or_default(),
            taken: 0,
            has_shrunk_in_round: false,
        }
    }

    /// Goes on from the scenario that was offered last, which still fails.
    pub fn accept(&mut self, smaller: Scenario) {
        self.repaired.insert(smaller.to_string());
        self.best = smaller;
        let Some(pass) = self.next_pass.checked_sub(1) else { return self.edits.clear() };
        // The same place has a new edit now, and the earlier ones have been tried.
        (self.edits, self.has_shrunk_in_round) = (edits::ALL[pass](&self.best), true);
        self.taken -= 1;
    }
}

impl Iterator for Shrinker {
    type Item = Scenario;

    /// The next edit that is smaller once it has been repaired.
    fn next(&mut self) -> Option<Scenario> {
        loop {
            let Some(edited) = self.edits.get(self.taken) else {
                if self.next_pass == edits::ALL.len() {
                    std::mem::take(&mut self.has_shrunk_in_round).then_some(())?;
                    self.next_pass = 0;
                }
                (self.edits, self.taken) = (edits::ALL[self.next_pass](&self.best), 0);
                self.next_pass += 1;
                continue;
            };
            self.taken += 1;
            // Repairing costs more than anything else here, and many edits come out alike.
            if self.repaired.insert(edited.to_string())
                && let Some(repaired) = repair::repaired(edited, &self.semantics)
                && size(&repaired) < size(&self.best)
                && self.tried.insert(repaired.to_string())
            {
                return Some(repaired);
            }
        }
    }
}

/// What shrinking minimises, most important first.
fn size(scenario: &Scenario) -> [usize; 8] {
    let calls = || scenario.sites.iter().map(|site| &site.call);
    let main = &scenario.routines[0].body;
    let statements: usize = scenario.routines.iter().map(|routine| routine.body.len()).sum();
    let is_release = |action| matches!(action, Action::Call(site) if scenario.sites[site].call.function.operation() == Operation::Release);
    let early = main
        .iter()
        .map(|statement| is_release(statement.action))
        .rev()
        .skip_while(|&releases| releases)
        .filter(|&releases| releases);
    let released = calls().filter(|call| call.function.operation() == Operation::Release);
    let released: Vec<usize> = released.flat_map(crate::lineage::variables).collect();
    let parents_first = released.windows(2).filter(|pair| pair[0] < pair[1]);
    [
        scenario.sites.len(),
        statements,
        statements - main.len(),
        calls().map(|call| simpler(call.function).len()).sum(),
        calls().flat_map(|call| call.args()).map(|(param, value)| 1 + parts(param, value)).sum(),
        calls().filter_map(|call| call.number(Param::Length)).map(|length| length as usize).sum(),
        early.count(),
        parents_first.count(),
    ]
}

/// The handles or flags in an argument.
fn parts(param: Param, value: &Value<Operand>) -> usize {
    match (param.ty(), value) {
        (Type::Flags, Value::Bits(flags)) => flags.count_ones() as usize,
        _ => value.handles().len(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{legality, naming};

    /// Shrinks for as long as the text has all of `needed`.
    fn shrunk(text: &str, needed: &[&str]) -> String {
        let scenario = tenure_scenario::parse(text).unwrap();
        let semantics = scenario.semantics();
        let mut shrinker = Shrinker::new(&scenario, None, &semantics);
        while let Some(candidate) = shrinker.next() {
            let text = candidate.to_string();
            if needed.iter().all(|piece| text.contains(piece))
                && legality::is_legal(&candidate, &semantics, legality::LONGEST)
            {
                shrinker.accept(candidate);
            }
        }
        naming::tidy(&shrinker.best).to_string().lines().skip(2).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn threads_callbacks_and_spare_references_go_and_releases_are_mended() {
        let text = "opencl 2.0
            c = clCreateContext(); other = clCreateContext()
            q = clCreateCommandQueueWithProperties(c, out_of_order: true)
            whole = clCreateBuffer(c); part = clCreateSubBuffer(whole)
            e = clEnqueueReadBuffer(q, part, blocking: true)
            clRetainEvent(e); clSetEventCallback(e, CL_COMPLETE, done)
            callback done { clReleaseEvent(e) }
            thread t { clWaitForEvents([e]); clReleaseMemObject(whole) }
            join t
            clReleaseEvent(e); clReleaseMemObject(part); clReleaseCommandQueue(q)
            clReleaseContext(other); clReleaseContext(c)";
        assert_eq!(
            shrunk(text, &["clWaitForEvents([e"]),
            "context = clCreateContext(); queue = clCreateCommandQueue(context); \
             event = clEnqueueMarkerWithWaitList(queue); clWaitForEvents([event]); \
             clReleaseEvent(event); clReleaseCommandQueue(queue); clReleaseContext(context)"
        );
    }

    #[test]
    fn an_endpoint_that_is_written_out_becomes_a_bare_one() {
        let text = "libfabric rdm
            f = fi_fabric(); d = fi_domain(f); av = fi_av_open(d); cq = fi_cq_open(d)
            a = fi_endpoint(d); fi_ep_bind(a, av); fi_ep_bind(a, cq); fi_enable(a)
            r = fi_trecv(a, tag: 3, len: 64); fi_cancel(r); await r";
        assert_eq!(
            shrunk(text, &["fi_cancel"]),
            "endpoint = fi_endpoint(); receive = fi_recv(endpoint); fi_cancel(receive)"
        );
        // It is never enabled a second time.
        assert!(shrunk(text, &["fi_enable"]).contains("fi_ep_bind"));
    }

    #[test]
    fn a_post_takes_the_simplest_form_and_the_least_length_that_will_do() {
        let text = "libfabric rdm
            a = fi_endpoint(selective: true); b = fi_endpoint(counts: [FI_SEND]); m = malloc()
            s = fi_tsendmsg(b, to: a, tag: 1, len: 300000, iov_count: 2, data: 9, host: m)
            r = fi_trecvmsg(a, tag: 1, len: 300000, flags: [FI_COMPLETION]); await r";
        assert_eq!(
            shrunk(text, &["data: 9", "await", "00"]),
            "endpoint1 = fi_endpoint(); endpoint2 = fi_endpoint(); \
             send = fi_senddata(endpoint2, to: endpoint1, data: 9); \
             receive = fi_recv(endpoint1, len: 1200); await receive"
        );
    }

    #[test]
    fn a_peek_that_loses_its_claim_stops_reserving() {
        let text = "libfabric rdm
            a = fi_endpoint(); b = fi_endpoint(); s = fi_tsend(b, to: a, tag: 1)
            p = fi_trecvmsg(a, tag: 1, flags: [FI_COMPLETION, FI_PEEK, FI_CLAIM], until: found)
            c = fi_trecvmsg(a, tag: 1, flags: [FI_CLAIM], claim: p); await c";
        assert_eq!(
            shrunk(text, &["until"]),
            "endpoint1 = fi_endpoint(); endpoint2 = fi_endpoint(); \
             send = fi_tsend(endpoint2, to: endpoint1, tag: 1); \
             peek = fi_trecvmsg(endpoint1, tag: 1, flags: [FI_PEEK], until: found)"
        );
    }
}
