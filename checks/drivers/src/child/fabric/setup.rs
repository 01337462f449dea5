//! Fills in the attributes that a scenario leaves out when it opens an object.

use super::abi::*;
use super::fids::Open;
use super::library::{Info, Library, Wanted};
use super::loopback::Guard;
use super::{give_up, handle_of};
use crate::Capabilities;
use crate::offers::Offer;
use crate::shared_memory::FilePrefix;
use std::collections::BTreeSet;
use tenure_model::{Code, Function, Param};
use tenure_reference::RawHandle;
use tenure_scenario::Scenario;
use tenure_staging::{is_directed, maker};

/// The providers' usual size.
const MIN_QUEUE_SIZE: usize = 1024;

pub struct Setup {
    library: Library,
    provider: String,
    pub offer: Offer,
    prefix: FilePrefix,
    guard: Guard,
    endpoints: usize,
    /// The domains that will have a directed endpoint. Some providers go by the domain alone.
    directed_domains: BTreeSet<RawHandle>,
    /// Enough for every operation, so that a queue that nobody reads cannot overrun.
    queue_size: usize,
    /// Whether the scenario has a blocking read, which needs a wait object.
    blocks: bool,
}

impl Setup {
    pub fn new(
        library: Library,
        capabilities: &Capabilities,
        scenario: &Scenario,
        prefix: FilePrefix,
        guard: Guard,
    ) -> Result<Setup, String> {
        let provider = capabilities.provider.as_ref().ok_or("the driver is no provider")?;
        let count =
            |function| scenario.sites.iter().filter(|site| site.call.function == function).count();
        let directed_domains = (scenario.sites.iter().enumerate())
            .filter(|(_, site)| site.call.function == Function::FiEndpoint)
            .filter(|(_, site)| is_directed(&site.call, scenario.version))
            .map(|(own, site)| handle_of(maker(scenario, site, Param::Domain).unwrap_or(own)))
            .collect();
        Ok(Setup {
            directed_domains,
            library,
            provider: provider.name.clone(),
            offer: provider.offer(scenario.version).ok_or("the provider has changed its offer")?,
            guard,
            prefix,
            endpoints: count(Function::FiEndpoint).max(1),
            queue_size: MIN_QUEUE_SIZE.max(2 * scenario.sites.len()),
            blocks: count(Function::FiCqSread) > 0,
        })
    }

    /// Every capability that the provider offers, but `FI_DIRECTED_RECV` only if it is wanted.
    fn info(&self, owner: RawHandle, automatic: bool, directed: bool) -> Result<Info, Code> {
        let Offer { version, tag_bits, source, .. } = self.offer;
        let directed = directed && self.offer.directed;
        let optional =
            [(tag_bits.is_some(), FI_TAGGED), (source, FI_SOURCE), (directed, FI_DIRECTED_RECV)];
        let capabilities =
            optional.iter().filter_map(|&(is_wanted, bit)| is_wanted.then_some(bit)).sum();
        let file = &self.prefix.name(owner as usize);
        let wanted = Wanted { provider: &self.provider, version, capabilities, automatic, file };
        let info = self.library.ask(wanted).ok();
        let info = info.filter(|info| info.provider() == self.provider && info.grants(wanted));
        // Checked now, so that nothing is ever bound elsewhere.
        info.inspect(|info| self.require_local(info.source())).ok_or(-Code::FI_ENODATA)
    }

    /// Ends the process unless this name and every open socket stay on this machine.
    pub fn require_local(&self, name: &[u8]) {
        self.guard.check_name(name).unwrap_or_else(|reason| give_up(&reason));
        self.require_local_sockets();
    }

    pub fn require_local_sockets(&self) {
        self.guard.check_sockets().unwrap_or_else(|reason| give_up(&reason));
    }

    pub fn open_fabric(&self) -> Result<Open<fid_fabric>, Code> {
        self.library.open_fabric(&self.info(0, false, false)?)
    }

    pub fn open_domain(
        &self,
        fabric: &Open<fid_fabric>,
        new: RawHandle,
        automatic: bool,
    ) -> Result<Open<fid_domain>, Code> {
        fabric.open_domain(&self.info(new, automatic, self.directed_domains.contains(&new))?)
    }

    pub fn open_vector(&self, domain: &Open<fid_domain>) -> Result<Open<fid_av>, Code> {
        domain.open_vector(self.endpoints)
    }

    pub fn open_queue(
        &self,
        domain: &Open<fid_domain>,
        by_hand: bool,
    ) -> Result<Open<fid_cq>, Code> {
        domain.open_queue(self.queue_size, by_hand && self.blocks)
    }

    pub fn open_endpoint(
        &self,
        domain: &Open<fid_domain>,
        new: RawHandle,
        automatic: bool,
        directed: bool,
    ) -> Result<Open<fid_ep>, Code> {
        domain.open_endpoint(&self.info(new, automatic, directed)?)
    }
}
