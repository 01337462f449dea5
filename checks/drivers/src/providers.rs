//! The libfabric providers that can be kept on this machine, and how to ask for them.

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
pub(crate) fn confine(provider: &str, set: impl Fn(&str, Option<&str>)) {
    let core = provider.split_once(';').map_or(provider, |(core, _)| core);
    set("FI_PROVIDER", Some(core));
    for core in ["TCP", "NET", "UDP", "SOCKETS"] {
        set(&format!("FI_{core}_IFACE"), Some("lo"));
    }
    // An idle progress thread would spin, and look busy.
    set("FI_SOCKETS_PE_WAITTIME", Some("0"));
    if std::env::var_os(RXM_RECEIVES).is_none() {
        // Its default takes 160 MB for each endpoint.
        set(RXM_RECEIVES, Some("128"));
    }
    // Libraries that libfabric links to would turn a crash into a file and an ordinary exit.
    set("IPATH_NO_BACKTRACE", Some("1"));
    set("HFI_BACKTRACE", None);
}
