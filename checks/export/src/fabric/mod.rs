//! libfabric scenarios, with the attributes that `tenure replay` gives their objects.

mod features;
mod plain;
mod posts;

pub(crate) use plain::Plain;

use crate::full::Dialect;
use crate::names::Names;
use crate::text::literal;
use tenure_model::{
    Call, Direction, Flag, Function, Kind, MIN_MULTI_RECV, Operation, Param, Version,
};
use tenure_scenario::{Operand, Scenario, Site};
use tenure_staging::{is_automatic, is_directed, maker};

pub(crate) struct Fabric<'a> {
    scenario: &'a Scenario,
    names: &'a Names<'a>,
}

/// The names that are chosen, as one expression in C.
fn either<'a>(names: impl IntoIterator<Item = (bool, &'a str)>) -> String {
    let chosen = names.into_iter().filter_map(|(is_chosen, name)| is_chosen.then_some(name));
    let chosen = chosen.collect::<Vec<_>>().join(" | ");
    if chosen.is_empty() { "0".to_owned() } else { chosen }
}

/// What can be bound to an endpoint, and what can be closed.
const BOUND: &[Kind] = &[Kind::AddressVector, Kind::CompletionQueue, Kind::Counter];
const CLOSED: &[Kind] = &[
    Kind::Fabric,
    Kind::Domain,
    Kind::AddressVector,
    Kind::CompletionQueue,
    Kind::Counter,
    Kind::Endpoint,
];

fn bind_flags(call: &Call<Operand>) -> String {
    either([
        (call.binds(Direction::Transmit), "FI_TRANSMIT"),
        (call.binds(Direction::Receive), "FI_RECV"),
        (call.has_flag(Flag::SelectiveCompletion), "FI_SELECTIVE_COMPLETION"),
    ])
}

/// The type of a variable for an object of this kind.
fn c_type(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::Fabric => "struct fid_fabric *",
        Kind::Domain => "struct fid_domain *",
        Kind::AddressVector => "struct fid_av *",
        Kind::CompletionQueue => "struct fid_cq *",
        Kind::Counter => "struct fid_cntr *",
        _ => return None,
    })
}

impl<'a> Fabric<'a> {
    pub fn new(names: &'a Names<'a>) -> Fabric<'a> {
        Fabric { scenario: names.scenario, names }
    }

    fn made_by(&self, site: &Site, param: Param) -> Option<&'a Site> {
        maker(self.scenario, site, param).map(|index| &self.scenario.sites[index])
    }

    fn is_directed(&self, site: &Site) -> bool {
        site.call.function == Function::FiEndpoint && is_directed(&site.call, self.scenario.version)
    }

    /// What the site's domain, queue or endpoint is opened with.
    fn options(&self, site: &Site) -> String {
        let domain = self.made_by(site, Param::Domain).unwrap_or(site);
        // Some providers go by the domain alone.
        let has_directed_endpoint = (self.scenario.sites.iter()).any(|other| {
            self.is_directed(other)
                && self
                    .made_by(other, Param::Domain)
                    .is_some_and(|domain| domain.call.id == site.call.id)
        });
        either([
            (is_automatic(&domain.call) && site.call.function != Function::FiCqOpen, "AUTOMATIC"),
            (self.is_directed(site) || has_directed_endpoint, "DIRECTED"),
            (site.call.flag(Param::ByHand), "BY_HAND"),
            (site.call.flag(Param::Selective), "SELECTIVE"),
            (site.call.bits(Param::OpFlags) != 0, "COMPLETES"),
            (site.call.names(Param::Counted, Direction::Transmit), "COUNTS_SENDS"),
            (site.call.names(Param::Counted, Direction::Receive), "COUNTS_RECEIVES"),
        ])
    }

    /// The bytes with which a multi-receive buffer of the site's endpoint is still of use.
    fn minimum(&self, site: &Site) -> Option<i32> {
        let minimum = site.call.number(Param::MinMultiRecv).unwrap_or(MIN_MULTI_RECV as i32);
        self.takes_many().then_some(minimum)
    }

    fn endpoint_type(&self) -> &'static str {
        if self.scenario.version == Version::Rdm { "FI_EP_RDM" } else { "FI_EP_DGRAM" }
    }

    fn calls(&self) -> impl Iterator<Item = &'a Call<Operand>> {
        self.scenario.sites.iter().map(|site| &site.call)
    }

    /// The object that a site makes. It needs a name in C even if the scenario gives it none.
    fn object(&self, site: &Site) -> String {
        match (site.callback, site.result) {
            (Some(routine), _) => self.names.operation(routine),
            (None, Some(variable)) => self.names.variable(variable),
            (None, None) => format!("unnamed_{}", site.call.id.call_number().unwrap_or(0)),
        }
    }

    /// The kind and the name of an argument, which must be of one of these kinds.
    fn argument(
        &self,
        site: &Site,
        param: Param,
        kinds: &[Kind],
    ) -> Result<(Kind, String), String> {
        let given =
            site.call.handles(param).first().and_then(|&operand| self.names.assigning(operand));
        let fitting = given.and_then(|(_, maker)| {
            Some((
                maker.call.function.makes().filter(|kind| kinds.contains(kind))?,
                self.object(maker),
            ))
        });
        fitting.ok_or_else(|| {
            format!(
                "`{param}` is not an object that {} takes, and in C that could send anywhere",
                site.call.function
            )
        })
    }

    fn name(&self, site: &Site, param: Param, kind: Kind) -> Result<String, String> {
        Ok(self.argument(site, param, &[kind])?.1)
    }

    fn declare(&self, site: &Site) -> Option<String> {
        let name = self.object(site);
        let kind = site.call.function.makes()?;
        if let Some(ty) = c_type(kind) {
            return Some(format!("static {ty}{name};"));
        }
        Some(match kind {
            Kind::Endpoint => {
                let own = literal(&self.scenario.name_of(site.call.id));
                let minimum = self.minimum(site).map(|bytes| format!(", .minimum = {bytes}"));
                let (options, minimum) = (self.options(site), minimum.unwrap_or_default());
                format!(
                    "static Endpoint {name} = {{.name = {own}, .options = {options}{minimum}}};"
                )
            }
            _ => self.declare_operation(site)?,
        })
    }

    fn bind(&self, site: &Site) -> Result<String, String> {
        let endpoint = self.name(site, Param::Endpoint, Kind::Endpoint)?;
        let (kind, other) = self.argument(site, Param::Fid, BOUND)?;
        let flags = bind_flags(&site.call);
        Ok(match kind {
            Kind::CompletionQueue => format!("code = bind_queue(&{endpoint}, {other}, {flags})"),
            Kind::Counter => format!("code = fi_ep_bind({endpoint}.ep, &{other}->fid, {flags})"),
            _ => format!(
                "if (!(code = fi_ep_bind({endpoint}.ep, &{other}->fid, 0))) {endpoint}.av = {other}"
            ),
        })
    }

    /// A bare endpoint stands for its own.
    fn counter(&self, site: &Site) -> Result<String, String> {
        let (kind, name) = self.argument(site, Param::Counter, &[Kind::Counter, Kind::Endpoint])?;
        Ok(if kind == Kind::Endpoint { name + ".cntr" } else { name })
    }
}

impl Dialect for Fabric<'_> {
    const USAGE: &'static str =
        "    cc this.c -lfabric -pthread && ./a.out [sockets|udp|tcp|net|shm|rxm|rxd]

With no argument it takes FI_PROVIDER, or else each of these in turn. It stays on loopback.";
    const HEADERS: &'static str = "\
#include <arpa/inet.h>
#include <errno.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <sys/uio.h>
";
    const PRELUDE: &'static str = include_str!("prelude.h");
    const PLUMBING: &'static [&'static str] =
        &[include_str!("objects.c"), include_str!("operations.c"), include_str!("completions.c")];

    fn declarations(&self) -> String {
        let sites = || self.scenario.sites.iter();
        let is_post = |site: &&Site| site.call.function.operation() == Operation::Post;
        let objects: Vec<String> =
            sites().filter(|site| !is_post(site)).filter_map(|site| self.declare(site)).collect();
        let makes = |function| u8::from(self.calls().any(|call| call.function == function));
        let constants = [
            format!("#define ENDPOINT_TYPE {}", self.endpoint_type()),
            format!("#define OBJECTS {}", objects.len().max(1)),
            format!("#define HAS_BLOCKING_READS {}", makes(Function::FiCqSread)),
            format!("#define HAS_COUNTER_WAITS {}", makes(Function::FiCntrWait)),
            format!("#define MULTI_RECV {}", either([(self.takes_many(), "FI_MULTI_RECV")])),
        ];
        let operations = sites().filter(is_post).filter_map(|site| self.declare(site));
        let lines: Vec<String> = constants.into_iter().chain(objects).chain(operations).collect();
        format!("{}\n\n{}", lines.join("\n"), self.check_features())
    }

    fn call(&self, site: usize) -> Result<String, String> {
        use {Function::*, Kind as K};
        let site = &self.scenario.sites[site];
        let (function, new, options) = (site.call.function, self.object(site), self.options(site));
        let domain = || self.name(site, Param::Domain, K::Domain);
        let endpoint = || self.name(site, Param::Endpoint, K::Endpoint);
        let number = |param| site.call.number(param).unwrap_or(0);
        Ok(match function {
            FiFabric => format!("code = fi_fabric(info(0)->fabric_attr, &{new}, NULL)"),
            FiDomain => format!(
                "code = fi_domain({}, info({options}), &{new}, NULL)",
                self.name(site, Param::Fabric, K::Fabric)?
            ),
            FiAvOpen => format!(
                "code = fi_av_open({}, av_attributes(), &{new}, NULL); opened_vector({new})",
                domain()?
            ),
            FiCqOpen => format!(
                "code = fi_cq_open({}, cq_attributes({options}), &{new}, NULL); opened_queue({new}, {options})",
                domain()?
            ),
            FiEndpoint if site.call.get(Param::Domain).is_none() => {
                format!("code = open_bare(&{new})")
            }
            FiEndpoint => format!("code = open_endpoint({}, &{new})", domain()?),
            FiCntrOpen => {
                format!("code = fi_cntr_open({}, cntr_attributes(), &{new}, NULL)", domain()?)
            }
            FiEpBind => self.bind(site)?,
            FiSetopt => {
                format!("code = set_minimum(&{}, {})", endpoint()?, number(Param::MinMultiRecv))
            }
            FiEnable => format!("code = enable(&{})", endpoint()?),
            FiAvInsert => format!(
                "code = insert({}, &{})",
                self.name(site, Param::AddressVector, K::AddressVector)?,
                endpoint()?
            ),
            FiClose => match self.argument(site, Param::Fid, CLOSED)? {
                (K::Endpoint, name) => format!("code = close_endpoint(&{name})"),
                (_, name) => format!("CLOSE({name})"),
            },
            FiCancel => format!(
                "CANCEL({}, {})",
                endpoint()?,
                self.name(site, Param::Posted, K::Operation)?
            ),
            FiCqRead | FiCqSread => {
                let (kind, name) = self.argument(
                    site,
                    Param::CompletionQueue,
                    &[K::CompletionQueue, K::Endpoint],
                )?;
                format!(
                    "code = read_queue({name}{}, {})",
                    if kind == K::Endpoint { ".rx_cq" } else { "" },
                    u8::from(function == FiCqSread)
                )
            }
            FiCntrRead => format!("number = (int)fi_cntr_read({}), code = 0", self.counter(site)?),
            FiCntrWait => {
                format!(
                    "code = wait_for_count({}, {})",
                    self.counter(site)?,
                    number(Param::Threshold)
                )
            }
            Malloc | Free | HostRead | HostWrite => {
                format!("code = 0 /* {function}: each operation has a buffer of its own */")
            }
            _ => self.post(site)?,
        })
    }
}
