//! What a libfabric provider can do, and whether that is enough for a scenario.

use crate::support::version_by_name;
use serde::{Deserialize, Serialize};
use tenure_model::{Function, Operation, Param, Version};
use tenure_scenario::{Scenario, Site};
use tenure_staging::{MAX_FOOTPRINT, is_automatic, is_directed, maker};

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
    pub max_message: u64,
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
        let is_tagged = matches!(call.function, Function::FiTrecv | Function::FiTsend);
        let endpoint = maker(scenario, site, Param::Endpoint).map(|at| &scenario.sites[at].call);
        let filters = call.get(Param::From).is_some()
            && endpoint.is_some_and(|endpoint| is_directed(endpoint, self.version));
        let is_too_long =
            call.get(Param::To).is_some() && u64::from(call.length()) > self.max_message;
        [
            (is_tagged && self.tag_bits.is_none(), "FI_TAGGED"),
            (self.tag_bits.is_some_and(|bits| call.bits(Param::Tag) & !bits != 0), "wider tags"),
            (filters && !self.directed, "FI_DIRECTED_RECV"),
            (is_automatic(call) && !self.automatic, "FI_PROGRESS_AUTO"),
            (is_too_long, "longer messages"),
        ]
        .into_iter()
        .find_map(|(applies, lacking)| applies.then_some(lacking))
    }
}
