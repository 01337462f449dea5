//! A libfabric scenario's part of a plain program.

mod calls;
mod facts;

use super::{Fabric, c_type, either};
use crate::plain::{Condition, Dialect, Function, Test, Variable, Writer};
use crate::text::literal;
use tenure_model::Function::*;
use tenure_model::{Effect, Kind, Operation, Param, Version};
use tenure_scenario::{Fact, Site};

/// What fills each message.
const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// No provider keeps these bits of a tag for itself.
const USABLE_TAGS: u64 = u32::MAX as u64;

pub(crate) struct Plain<'a> {
    shared: &'a Fabric<'a>,
    writer: &'a Writer<'a>,
    provider: Option<&'a str>,
    /// The sends, if some claim needs to tell their messages apart.
    lettered: Vec<&'a Site>,
}

impl<'a> Plain<'a> {
    pub const HELPERS: &'static str = include_str!("helpers.c");

    pub fn new(
        shared: &'a Fabric<'a>,
        writer: &'a Writer<'a>,
        provider: Option<&'a str>,
    ) -> Result<Plain<'a>, String> {
        for site in &shared.scenario.sites {
            let name = shared.object(site);
            match site.call.function.makes() {
                Some(Kind::Endpoint) => writer.declare(Variable::new("Endpoint", &name).lasting()),
                Some(Kind::Operation) => {
                    writer.declare(Variable::new("Operation", &name).lasting())
                }
                kind => kind
                    .and_then(c_type)
                    .into_iter()
                    .for_each(|ty| writer.declare(Variable::new(ty, &name).initially("NULL"))),
            }
        }
        let tells_apart = writer.checks.facts().any(|fact| matches!(fact, Fact::Matches(..)));
        let sends = shared
            .scenario
            .sites
            .iter()
            .filter(|site| tells_apart && site.call.function.has(Effect::Sends));
        let lettered: Vec<&Site> = sends.collect();
        if lettered.len() > LETTERS.len() {
            return Err(format!("a plain program tells at most {} messages apart", LETTERS.len()));
        }
        Ok(Plain { shared, writer, provider, lettered })
    }

    fn letter(&self, send: &Site) -> Option<char> {
        Some(LETTERS[self.lettered.iter().position(|other| other.call.id == send.call.id)?].into())
    }

    fn makes(&self, function: tenure_model::Function) -> bool {
        self.shared.calls().any(|call| call.function == function)
    }

    fn has_by_hand(&self) -> bool {
        self.shared.calls().any(|call| call.flag(Param::ByHand))
    }

    /// Whether every address vector can have all the endpoints in one order. Otherwise each begins
    /// with its own, as in a replay, which a claim about a source may depend on.
    fn is_numbered(&self) -> bool {
        let sites = &self.shared.scenario.sites;
        let is_bare = |site: &Site| {
            site.call.function == FiEndpoint && site.call.get(Param::Domain).is_none()
        };
        let opening = sites.iter().take_while(|site| is_bare(site) && site.routine == 0).count();
        let configures = |site: &Site| {
            matches!(site.call.function, FiEndpoint | FiAvInsert | FiEnable | FiEpBind)
        };
        !sites[opening..].iter().any(configures) && !self.asks_source() && !self.shared.takes_many()
    }

    /// Every operation has so many bytes.
    fn longest(&self) -> u32 {
        let posts = self.shared.calls().filter(|call| call.function.operation() == Operation::Post);
        posts.map(|call| call.length()).max().unwrap_or(0).max(1)
    }

    fn asks_source(&self) -> bool {
        self.writer.checks.facts().any(|fact| matches!(fact, Fact::From(..)))
    }

    /// A provider need not be able to filter by source unless some receive names one.
    fn options(&self, site: &Site) -> String {
        let (options, filters) = (
            self.shared.options(site),
            self.shared.calls().any(|call| call.get(Param::From).is_some()),
        );
        either(
            options.split(" | ").map(|name| (name != "0" && (filters || name != "DIRECTED"), name)),
        )
    }
}

impl Dialect for Plain<'_> {
    fn set_up(&self) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(
            self.provider
                .is_none()
                .then_some(r#"choose_provider(argc > 1 ? argv[1] : getenv("FI_PROVIDER"));"#),
        );
        lines.push(
            r#"setenv("FI_PROVIDER", strndup(provider_name, strcspn(provider_name, ";")), 1);"#,
        );
        lines.push(r#"printf("On %s, libfabric %u.%u\n", get_info(0)->fabric_attr->prov_name, FI_MAJOR(fi_version()), FI_MINOR(fi_version())), fflush(stdout);"#);
        if self.writer.holds_a_lock() {
            lines.extend([
                "pthread_t poller;",
                "CHECK(pthread_create(&poller, NULL, keep_polling, NULL));",
            ]);
        }
        lines.into_iter().map(str::to_owned).collect()
    }

    fn call(&self, site: usize) -> Result<Vec<String>, String> {
        self.statements(site)
    }

    fn test(&self, fact: Fact) -> Option<Test> {
        self.test_of_completion(fact)
    }

    fn callback(&self, routine: usize, lines: Vec<String>) -> Option<Function> {
        let name = Some(self.shared.names.optional_body(routine)).filter(|name| name != "NULL")?;
        Some(Function { signature: format!("static void {name}(void)"), name, lines })
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        let (shared, sites) = (self.shared, &self.shared.scenario.sites);
        let capabilities =
            shared.capabilities().into_iter().map(|name| (name != "FI_DIRECTED_RECV", name));
        let endpoints = || sites.iter().filter(|site| site.call.function == FiEndpoint);
        let (count, otherwise) = (
            endpoints().count().max(1),
            if shared.scenario.version == Version::Rdm { "tcp" } else { "udp" },
        );
        let mut settings = vec![
            ("provider", literal(self.provider.unwrap_or(otherwise))),
            (
                "caps",
                either(
                    [(true, "FI_MSG"), (self.asks_source(), "FI_SOURCE")]
                        .into_iter()
                        .chain(capabilities),
                ),
            ),
            ("type", shared.endpoint_type().to_owned()),
            ("endpoints", count.to_string()),
            (
                "known",
                (count * count
                    + sites.iter().filter(|site| site.call.function == FiAvInsert).count())
                .to_string(),
            ),
            ("entries", (1024 + 2 * sites.len()).to_string()),
            ("files", (sites.len() + 1).to_string()),
            ("bytes", self.longest().to_string()),
            ("nap", "progress(1)".to_owned()),
        ];
        // Every provider takes short messages, and a vector of one piece.
        let limits = shared.limits().into_iter().filter(|&(field, least, _)| {
            least
                > if field.ends_with("max_msg_size") {
                    256
                } else {
                    u32::from(field.ends_with("iov_limit"))
                }
        });
        let too_small = Condition::any(limits.map(|(field, least, _)| {
            Condition::less(&format!("info->{field}"), &least.to_string())
        }));
        settings
            .extend((too_small != Condition::FALSE).then(|| ("too_small", too_small.to_string())));
        settings.extend(
            (shared.tags() > USABLE_TAGS).then(|| ("tags", format!("{:#x}", shared.tags()))),
        );

        let is_bare = |site: &Site| site.call.get(Param::Domain).is_none();
        let chooses = |site: &Site| {
            ["AUTOMATIC", "DIRECTED", "COMPLETES"]
                .iter()
                .any(|name| self.options(site).contains(name))
        };
        let opens = |site: &&Site| matches!(site.call.function, FiEndpoint | FiDomain);
        let flags = [
            ("shm", self.provider.is_none_or(|provider| provider == "shm")),
            (
                "holds_ports",
                self.provider != Some("shm")
                    && shared.calls().any(|call| call.function.has(Effect::Sends)),
            ),
            ("options", sites.iter().filter(opens).any(chooses)),
            ("by_hand", self.has_by_hand()),
            ("blocking_reads", self.makes(FiCqSread)),
            ("bare", endpoints().any(is_bare)),
            ("explicit", !endpoints().all(is_bare)),
            ("numbered", self.is_numbered()),
            (
                "times",
                self.writer.holds_a_lock()
                    || self.writer.checks.facts().any(|fact| matches!(fact, Fact::Before(..))),
            ),
            ("lock", self.writer.holds_a_lock()),
        ];
        settings.extend(
            flags.into_iter().filter(|&(_, is_set)| is_set).map(|(name, _)| (name, String::new())),
        );
        settings
    }

    fn patience(&self) -> u32 {
        let posts =
            || self.shared.calls().filter(|call| call.function.operation() == Operation::Post);
        let bytes: u64 = posts().map(|call| u64::from(call.length())).sum();
        // Each poll may move as little as one packet.
        3 + posts().count() as u32 / 10 + (bytes >> 18).min(60) as u32
    }
}
