//! Fills in the attributes that a scenario leaves out when it opens an object.

use super::abi::*;
use super::library::{Info, Library, Wanted};
use super::loopback::Guard;
use crate::child::fabric::orders::{Plan, Traits};
use crate::child::give_up;
use crate::offers::Offer;
use tenure_model::Code;
use tenure_reference::RawHandle;

pub struct Setup {
    pub library: Library,
    pub guard: Guard,
    pub plan: Plan,
}

impl Setup {
    /// `FI_TAGGED` and `FI_SOURCE` where they are offered, and other capabilities where needed.
    pub fn info(&self, owner: RawHandle, traits: Traits) -> Result<Info, Code> {
        let Plan { provider, offer, prefix, multi_receive, .. } = &self.plan;
        let Offer { version, tag_bits, source, .. } = *offer;
        let Traits { automatic, directed, completes } = traits;
        let optional = [
            (tag_bits.is_some(), FI_TAGGED),
            (source, FI_SOURCE),
            (directed && offer.directed, FI_DIRECTED_RECV),
            (*multi_receive, FI_MULTI_RECV),
        ];
        let capabilities =
            optional.iter().filter_map(|&(is_wanted, bit)| is_wanted.then_some(bit)).sum();
        let file = &prefix.name(owner as usize);
        let wanted = Wanted { provider, version, capabilities, automatic, completes, file };
        let info = self.library.ask(wanted).ok();
        let info = info.filter(|info| info.provider() == *provider && info.grants(wanted));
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
}
