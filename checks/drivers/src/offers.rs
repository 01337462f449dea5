//! What a libfabric provider can do, and whether that is enough for a scenario.

use crate::support::version_by_name;
use serde::{Deserialize, Serialize};
use tenure_model::{Direction, Effect, Flag, Function, Operation, Param, Version};
use tenure_scenario::{Scenario, Site};
use tenure_staging::{MAX_FOOTPRINT, is_automatic, is_directed, maker};

/// The most processes that a scenario's endpoints are given.
pub(crate) const MAX_RANKS: usize = 64;

/// The provider that libfabric really gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Provider {
    /// It may differ from the one asked for: in 1.17, `tcp` gives `tcp;ofi_rxm`.
    pub name: String,
    pub(crate) offers: Vec<Offer>,
}

/// What a provider's endpoints of one type can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Offer {
    #[serde(with = "version_by_name")]
    pub version: Version,
    /// Which bits a tag may use, if there are tags.
    pub tag_bits: Option<u64>,
    pub directed: bool,
    pub source: bool,
    pub automatic: bool,
    pub multi_receive: bool,
    /// Whether its release allows `fi_setopt` after `fi_enable`.
    pub late_options: bool,
    pub counters: bool,
    pub limits: Limits,
}

/// The most that a post may have, in bytes or in pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub message: usize,
    pub inject: usize,
    pub cq_data: usize,
    pub send_pieces: usize,
    pub receive_pieces: usize,
}

impl Provider {
    /// Each type of endpoint that it has, with that type's optional capabilities.
    pub fn endpoints(&self) -> impl Iterator<Item = (Version, Vec<&'static str>)> {
        self.offers.iter().map(|offer| {
            let capabilities = [
                (offer.tag_bits.is_some(), "FI_TAGGED"),
                (offer.directed, "FI_DIRECTED_RECV"),
                (offer.source, "FI_SOURCE"),
                (offer.automatic, "FI_PROGRESS_AUTO"),
                (offer.multi_receive, "FI_MULTI_RECV"),
                (offer.limits.cq_data > 0, "FI_REMOTE_CQ_DATA"),
                (offer.counters, "counters"),
            ];
            let names = capabilities.into_iter().filter_map(|(has, name)| has.then_some(name));
            (offer.version, names.collect())
        })
    }

    pub(crate) fn offer(&self, version: Version) -> Option<Offer> {
        self.offers.iter().copied().find(|offer| offer.version == version)
    }

    pub(crate) fn lacks(&self, scenario: &Scenario) -> Option<String> {
        let Some(offer) = self.offer(scenario.version) else {
            return Some(format!("needs {} endpoints", scenario.version));
        };
        let posts = scenario.sites.iter().map(|site| &site.call);
        let posts = posts.filter(|call| call.function.operation() == Operation::Post);
        if posts.map(|call| call.length() as usize).sum::<usize>() > MAX_FOOTPRINT {
            return Some("needs too much memory".to_owned());
        }
        let lacking = scenario.sites.iter().find_map(|site| offer.lacks(scenario, site))?;
        Some(format!("needs {lacking}"))
    }
}

impl Offer {
    fn lacks(&self, scenario: &Scenario, site: &Site) -> Option<&'static str> {
        let call = &site.call;
        let is_tagged = call.function.has(Effect::Tagged);
        let endpoint = maker(scenario, site, Param::Endpoint).map(|at| &scenario.sites[at].call);
        let filters = call.get(Param::From).is_some()
            && endpoint.is_some_and(|endpoint| is_directed(endpoint, self.version));
        let Limits { message, inject, cq_data, send_pieces, receive_pieces } = self.limits;
        let sends = call.function.direction() == Some(Direction::Transmit);
        let inject_size = endpoint.filter(|_| call.injects()).map_or(0, |own| own.inject_size());
        let pieces = call.number(Param::IovCount).unwrap_or(0) as usize;
        let data_bytes = call.cq_data().map(|data| (u64::BITS - data.leading_zeros()).div_ceil(8));
        let counts = call.function == Function::FiCntrOpen || call.bits(Param::Counted) != 0;
        [
            (is_tagged && self.tag_bits.is_none(), "FI_TAGGED"),
            (self.tag_bits.is_some_and(|bits| call.bits(Param::Tag) & !bits != 0), "wider tags"),
            (filters && !self.directed, "FI_DIRECTED_RECV"),
            (is_automatic(call) && !self.automatic, "FI_PROGRESS_AUTO"),
            (sends && call.length() as usize > message, "longer messages"),
            (inject_size as usize > inject, "a larger inject_size"),
            (pieces > if sends { send_pieces } else { receive_pieces }, "a larger iov_limit"),
            (data_bytes.is_some() && cq_data == 0, "FI_REMOTE_CQ_DATA"),
            (data_bytes.is_some_and(|bytes| bytes as usize > cq_data), "a larger cq_data_size"),
            (concerns_multi_receive(site) && !self.multi_receive, "FI_MULTI_RECV"),
            (counts && !self.counters, "counters"),
        ]
        .into_iter()
        .find_map(|(applies, lacking)| applies.then_some(lacking))
    }
}

fn concerns_multi_receive(Site { call, .. }: &Site) -> bool {
    call.has_flag(Flag::MultiRecv) || call.get(Param::MinMultiRecv).is_some()
}

pub(crate) fn uses_multi_receive(scenario: &Scenario) -> bool {
    scenario.sites.iter().any(concerns_multi_receive)
}

/// How many separate processes it takes: one for each fabric, a bare endpoint's included.
pub(crate) fn ranks_of(scenario: &Scenario) -> usize {
    let opens_fabric = |Site { call, .. }: &&Site| match call.function {
        Function::FiEndpoint => call.get(Param::Domain).is_none(),
        function => function == Function::FiFabric,
    };
    scenario.sites.iter().filter(opens_fabric).count()
}
