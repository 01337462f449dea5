//! libfabric scenarios, with the attributes that `tenure replay` gives their objects.

use crate::names::Names;
use crate::program::{Dialect, function};
use crate::text::literal;
use tenure_model::{Function, Kind, Operation, Param, Version};
use tenure_scenario::{Operand, Scenario, Site};
use tenure_staging::{is_automatic, is_directed, maker};

pub(crate) struct Fabric<'a> {
    scenario: &'a Scenario,
    names: &'a Names<'a>,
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
        let options = [
            (is_automatic(&domain.call) && site.call.function != Function::FiCqOpen, "AUTOMATIC"),
            (self.is_directed(site) || has_directed_endpoint, "DIRECTED"),
            (site.call.flag(Param::ByHand), "BY_HAND"),
        ];
        let chosen: Vec<&str> = options
            .into_iter()
            .filter_map(|(is_chosen, option)| is_chosen.then_some(option))
            .collect();
        if chosen.is_empty() { "0".to_owned() } else { chosen.join(" | ") }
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
        Some(match site.call.function.makes()? {
            Kind::Fabric => format!("static struct fid_fabric *{name};"),
            Kind::Domain => format!("static struct fid_domain *{name};"),
            Kind::AddressVector => format!("static struct fid_av *{name};"),
            Kind::CompletionQueue => format!("static struct fid_cq *{name};"),
            Kind::Endpoint => {
                let own = literal(&self.scenario.name_of(site.call.id));
                format!(
                    "static Endpoint {name} = {{.name = {own}, .options = {}}};",
                    self.options(site)
                )
            }
            _ => {
                let (routine, on) =
                    (site.callback?, self.name(site, Param::Endpoint, Kind::Endpoint).ok()?);
                let to = self
                    .name(site, Param::To, Kind::Endpoint)
                    .map_or(String::new(), |to| format!(", .to = &{to}"));
                let body = Some(self.names.optional_body(routine)).filter(|body| body != "NULL");
                let body = body.map_or(String::new(), |body| format!(", .body = {body}"));
                let (mark, length) = (self.names.mark(routine), site.call.length());
                format!(
                    "static Operation {name} = {{.mark = {mark}, .on = &{on}{to}, .length = {length}{body}}};"
                )
            }
        })
    }

    fn check_features(&self) -> String {
        let sites = || self.scenario.sites.iter();
        let filters = |site: &Site| {
            site.call.get(Param::From).is_some()
                && self
                    .made_by(site, Param::Endpoint)
                    .is_some_and(|endpoint| self.is_directed(endpoint))
        };
        let is_tagged =
            sites().any(|site| matches!(site.call.function, Function::FiTrecv | Function::FiTsend));
        let tags = sites().fold(0, |bits, site| bits | site.call.bits(Param::Tag));
        let longest = sites()
            .filter(|site| site.call.get(Param::To).is_some())
            .map(|site| site.call.length())
            .max();
        let lines = [
            (true, "(void)offered;".to_owned()),
            (is_tagged, "require(!!(offered & FI_TAGGED), \"FI_TAGGED\");".to_owned()),
            (
                sites().any(filters),
                "require(!!(offered & FI_DIRECTED_RECV), \"FI_DIRECTED_RECV\");".to_owned(),
            ),
            (tags != 0, format!("require(!({tags:#x} & ~tag_bits), \"wider tags\");")),
            (
                true,
                format!(
                    "require(longest >= {}, \"longer messages\");",
                    longest.unwrap_or(0).max(1)
                ),
            ),
        ];
        let lines: Vec<String> =
            lines.into_iter().filter_map(|(is_needed, line)| is_needed.then_some(line)).collect();
        function("check_features", "uint64_t offered, size_t longest", &lines)
    }

    fn post(&self, site: &Site) -> Result<String, String> {
        let (call, operation) = (&site.call, self.object(site));
        let on = self.name(site, Param::Endpoint, Kind::Endpoint)?;
        let peer = match (call.get(Param::To), call.handles(Param::From)) {
            (Some(_), _) => {
                format!("address(&{on}, &{})", self.name(site, Param::To, Kind::Endpoint)?)
            }
            (None, [] | [Operand::Null]) => "FI_ADDR_UNSPEC".to_owned(),
            (None, _) => {
                format!("source(&{on}, &{})", self.name(site, Param::From, Kind::Endpoint)?)
            }
        };
        let tag = match (call.function, call.bits(Param::Tag), call.bits(Param::Ignore)) {
            (Function::FiTsend, tag, _) => format!("{tag:#x}, "),
            (Function::FiTrecv, tag, 0) => format!("{tag:#x}, 0, "),
            (Function::FiTrecv, tag, ignore) => format!("{tag:#x}, {ignore:#x} & tag_bits, "),
            _ => String::new(),
        };
        let (function, length) = (call.function, call.length());
        Ok(format!(
            "POST({operation}, {function}({on}.ep, {operation}.bytes, {length}, NULL, {peer}, {tag}&{operation}))"
        ))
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
";
    const PRELUDE: &'static str = include_str!("prelude.h");
    const PLUMBING: &'static [&'static str] =
        &[include_str!("objects.c"), include_str!("operations.c")];

    fn declarations(&self) -> String {
        let sites = || self.scenario.sites.iter();
        let is_post = |site: &&Site| site.call.function.operation() == Operation::Post;
        let objects: Vec<String> =
            sites().filter(|site| !is_post(site)).filter_map(|site| self.declare(site)).collect();
        let constants = [
            format!(
                "#define ENDPOINT_TYPE {}",
                if self.scenario.version == Version::Rdm { "FI_EP_RDM" } else { "FI_EP_DGRAM" }
            ),
            format!("#define OBJECTS {}", objects.len().max(1)),
            format!(
                "#define HAS_BLOCKING_READS {}",
                u8::from(sites().any(|site| site.call.function == Function::FiCqSread))
            ),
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
            FiEndpoint => {
                format!("code = fi_endpoint({}, info({new}.options), &{new}.ep, NULL)", domain()?)
            }
            FiEpBind => {
                let (kind, other) =
                    self.argument(site, Param::Fid, &[K::AddressVector, K::CompletionQueue])?;
                let (flags, field) = if kind == K::AddressVector {
                    ("0", "av")
                } else {
                    ("FI_TRANSMIT | FI_RECV", "cq")
                };
                format!(
                    "if (!(code = fi_ep_bind({0}.ep, &{other}->fid, {flags}))) {0}.{field} = {other}",
                    endpoint()?
                )
            }
            FiEnable => format!("code = enable(&{})", endpoint()?),
            FiAvInsert => format!(
                "code = insert({}, &{})",
                self.name(site, Param::AddressVector, K::AddressVector)?,
                endpoint()?
            ),
            FiClose => match self.argument(
                site,
                Param::Fid,
                &[K::Fabric, K::Domain, K::AddressVector, K::CompletionQueue, K::Endpoint],
            )? {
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
                    if kind == K::Endpoint { ".cq" } else { "" },
                    u8::from(function == FiCqSread)
                )
            }
            _ => self.post(site)?,
        })
    }
}
