//! What a provider must offer for a scenario to mean anything on it.

use super::Fabric;
use super::posts::pieces;
use crate::full::function;
use crate::text::literal;
use tenure_model::{Call, Direction, Effect, Flag, Function, Param};
use tenure_scenario::{Operand, Site};

impl Fabric<'_> {
    pub(super) fn takes_many(&self) -> bool {
        self.calls()
            .any(|call| call.has_flag(Flag::MultiRecv) || call.function == Function::FiSetopt)
    }

    /// The capabilities without which the scenario means nothing.
    pub(super) fn capabilities(&self) -> Vec<&'static str> {
        let filters = |site: &Site| {
            site.call.get(Param::From).is_some()
                && self
                    .made_by(site, Param::Endpoint)
                    .is_some_and(|endpoint| self.is_directed(endpoint))
        };
        let capabilities = [
            (self.calls().any(|call| call.function.has(Effect::Tagged)), "FI_TAGGED"),
            (self.scenario.sites.iter().any(filters), "FI_DIRECTED_RECV"),
            (self.takes_many(), "FI_MULTI_RECV"),
        ];
        capabilities.into_iter().filter_map(|(is_needed, name)| is_needed.then_some(name)).collect()
    }

    /// The bits that some tag has.
    pub(super) fn tags(&self) -> u64 {
        self.calls().fold(0, |bits, call| bits | call.bits(Param::Tag))
    }

    /// The fields of an `fi_info` that must be at least so large, with what they are for.
    pub(super) fn limits(&self) -> Vec<(&'static str, u32, &'static str)> {
        let most = |direction, measure: fn(&Call<Operand>) -> u32| {
            let posts = self.calls().filter(|call| call.function.direction() == Some(direction));
            posts.map(measure).max().unwrap_or(0)
        };
        let sent = |measure| most(Direction::Transmit, measure);
        let limits = [
            ("ep_attr->max_msg_size", sent(Call::length), "longer messages"),
            ("tx_attr->inject_size", sent(injected), "longer injects"),
            ("domain_attr->cq_data_size", sent(data_size), "more remote completion data"),
            ("tx_attr->iov_limit", sent(vector_size), "longer vectors"),
            ("rx_attr->iov_limit", most(Direction::Receive, vector_size), "longer vectors"),
        ];
        limits.into_iter().filter(|&(_, least, _)| least > 0).collect()
    }

    pub(super) fn check_features(&self) -> String {
        let capabilities = self.capabilities().into_iter();
        let mut needs: Vec<_> =
            capabilities.map(|name| (format!("!!(offered & {name})"), name)).collect();
        let tags = self.tags();
        needs.extend((tags != 0).then(|| (format!("!({tags:#x} & ~tag_bits)"), "wider tags")));
        let limits = self.limits().into_iter();
        needs.extend(
            limits.map(|(field, least, what)| (format!("limits->{field} >= {least}"), what)),
        );
        let needs = needs.iter().map(|(test, what)| format!("require({test}, {});", literal(what)));
        let lines: Vec<String> =
            ["(void)offered, (void)limits;".to_owned()].into_iter().chain(needs).collect();
        function("check_features", "uint64_t offered, const struct fi_info *limits", &lines)
    }
}

fn injected(call: &Call<Operand>) -> u32 {
    if call.injects() { call.length() } else { 0 }
}

/// Even a zero needs a byte.
fn data_size(call: &Call<Operand>) -> u32 {
    call.cq_data().map_or(0, |data| data.checked_ilog(256).unwrap_or(0) + 1)
}

fn vector_size(call: &Call<Operand>) -> u32 {
    call.get(Param::IovCount).map_or(0, |_| pieces(call).unsigned_abs())
}
