//! Finds out which provider a name really gives, and what that provider can do.

use super::abi::{FI_DIRECTED_RECV, FI_MULTI_RECV, FI_SOURCE, FI_TAGGED};
use super::library::{Info, Library, Wanted};
use crate::offers::Offer;
use crate::providers::full_name;
use crate::{Capabilities, Provider};
use std::path::Path;
use tenure_model::{Api, Code, Version};

/// With `tries_objects`, it also finds out what only opening an object shows.
pub fn open(
    library: &Path,
    asked: &str,
    tries_objects: bool,
) -> Result<(Library, Capabilities), String> {
    let library = Library::load(library)?;
    let release = format!("{}.{}", library.release.0, library.release.1);

    // One driver is one provider. `udp` has no reliable endpoints, though asking gives rxd's.
    let answer = |&version| library.ask(plain(asked, version)).ok().map(|info| info.provider());
    let given: Vec<String> = Api::Fabric.versions().iter().filter_map(answer).collect();
    let name = given.iter().find(|&name| name == asked).or(given.first());
    let absent = || format!("libfabric {release} offers no such provider on this machine");
    let name = name.ok_or_else(absent)?;
    if full_name(name).is_none() {
        return Err(format!("libfabric gives `{name}`, which might reach a network"));
    }

    let offered = |&version| offer(&library, name, version, tries_objects);
    let offers: Vec<Offer> = Api::Fabric.versions().iter().filter_map(offered).collect();
    let version = offers.last().ok_or_else(absent)?.version;
    let provider = Provider { name: name.clone(), offers };
    Ok((library, Capabilities::of_provider(provider, version, &release)))
}

fn plain(provider: &str, version: Version) -> Wanted<'_> {
    Wanted {
        provider,
        version,
        capabilities: 0,
        automatic: false,
        completes: false,
        file: "never-opened",
    }
}

fn offer(
    library: &Library,
    provider: &str,
    version: Version,
    tries_objects: bool,
) -> Option<Offer> {
    let plain = plain(provider, version);
    let ask = |wanted| {
        library.ask(wanted).ok().filter(|info| info.provider() == provider && info.grants(wanted))
    };
    let has = |capabilities| ask(Wanted { capabilities, ..plain }).is_some();
    let info = ask(plain)?;
    Some(Offer {
        limits: info.limits(),
        counters: !tries_objects || try_counter(library, &info) != Err(-Code::FI_ENOSYS),
        multi_receive: has(FI_MULTI_RECV),
        late_options: library.release < (1, 21),
        version,
        tag_bits: ask(Wanted { capabilities: FI_TAGGED, ..plain }).map(|info| info.tag_bits()),
        directed: has(FI_DIRECTED_RECV),
        source: has(FI_SOURCE),
        automatic: ask(Wanted { automatic: true, ..plain }).is_some(),
    })
}

/// No attribute says whether a provider has counters: most leave `cntr_cnt` at zero.
fn try_counter(library: &Library, info: &Info) -> Result<(), Code> {
    // They stay open, since a probe's process does nothing else.
    library.open_fabric(info)?.open_domain(info)?.open_counter(false).map(drop)
}
