//! The libfabric providers that can be kept on this machine, and how to ask for them.

use std::process::Command;

/// How the name of a libfabric driver begins.
pub(crate) const PREFIX: &str = "fabric:";

/// The same in libfabric 1.x and 2.x.
pub(crate) const LIBRARY: &str = "libfabric.so.1";

/// How many buffers rxm keeps posted on the provider beneath it.
const RXM_RECEIVES: &str = "FI_OFI_RXM_MSG_RX_SIZE";

/// The short names, each with libfabric's own.
pub(crate) const LISTED: &[(&str, &str)] = &[
    ("udp", "udp"),
    ("sockets", "sockets"),
    ("tcp", "tcp"),
    ("net", "net"),
    ("shm", "shm"),
    ("rxm", "tcp;ofi_rxm"),
    ("rxd", "udp;ofi_rxd"),
];

const UNLISTED: &[(&str, &str)] =
    &[("ofi_rxm", "tcp;ofi_rxm"), ("ofi_rxd", "udp;ofi_rxd"), ("net;ofi_rxm", "net;ofi_rxm")];

/// libfabric's name for a provider. Any other provider might reach a network, and has none.
pub(crate) fn full_name(name: &str) -> Option<&'static str> {
    let mut known = LISTED.iter().chain(UNLISTED);
    known.find(|&&(short, full)| name == short || name == full).map(|&(_, full)| full)
}

pub(crate) fn shares_memory(provider: &str) -> bool {
    provider == "shm"
}

/// Keeps a process to one provider and to the loopback interface, whatever the user has set.
pub(crate) fn confine(command: &mut Command, provider: &str) {
    let core = provider.split_once(';').map_or(provider, |(core, _)| core);
    command.env("FI_PROVIDER", core);
    for core in ["TCP", "NET", "UDP", "SOCKETS"] {
        command.env(format!("FI_{core}_IFACE"), "lo");
    }
    // An idle progress thread would spin, and look busy.
    command.env("FI_SOCKETS_PE_WAITTIME", "0");
    if std::env::var_os(RXM_RECEIVES).is_none() {
        // Its default takes 160 MB for each endpoint.
        command.env(RXM_RECEIVES, "128");
    }
    // Libraries that libfabric links to would turn a crash into a file and an ordinary exit.
    command.env("IPATH_NO_BACKTRACE", "1").env_remove("HFI_BACKTRACE");
}
