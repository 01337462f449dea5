//! A libfabric scenario's part of a plain program.

use super::posts::{arguments, flags, has_buffer, pieces, takes};
use super::{BOUND, CLOSED, Fabric, bind_flags, c_type, either};
use crate::plain::{Condition, Dialect, Function, Note, Test, Variable, Writer};
use crate::text::literal;
use tenure_model::Function::*;
use tenure_model::{Direction, Effect, Flag, Handle, Intent, Kind, Operation, Param, Version};
use tenure_scenario::{Action, Expected, Fact, Site, Subject};

/// What fills each message.
const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// No provider keeps these bits of a tag for itself.
const USABLE_TAGS: u64 = u32::MAX as u64;
/// Lets a call take effect, so that an early message really is unexpected.
const SETTLE: &str = "progress(30);";

pub(crate) struct Plain<'a> {
    shared: &'a Fabric<'a>,
    writer: &'a Writer<'a>,
    provider: Option<&'a str>,
    /// The sends, if some claim needs to tell their messages apart.
    lettered: Vec<&'a Site>,
}

impl<'a> Plain<'a> {
    pub const HELPERS: &'static str = include_str!("plain.c");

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

    /// The statements of a call that may ask to be tried again.
    fn retried(&self, index: usize, call: &str) -> String {
        let site = &self.shared.scenario.sites[index];
        let is_awaited = site.callback.is_some_and(|routine| self.writer.is_awaited(routine));
        match self.writer.noted(Subject::Call(index), Note::Code) {
            Some(code) => format!("TRY({code}, {call});"),
            None if self.writer.must_succeed(index) || is_awaited => format!("POST({call});"),
            None => format!("TRY({}, {call});", self.writer.note(Subject::Call(index), Note::Code)),
        }
    }

    fn post(&self, index: usize) -> Result<Vec<String>, String> {
        let (shared, site) = (self.shared, &self.shared.scenario.sites[index]);
        let (call, operation, mut lines) = (&site.call, shared.object(site), Vec::new());
        let on = shared.name(site, Param::Endpoint, Kind::Endpoint)?;
        let is_directed =
            shared.made_by(site, Param::Endpoint).is_some_and(|maker| shared.is_directed(maker));
        let peer = match shared.peer(site)? {
            None => "FI_ADDR_UNSPEC".to_owned(),
            Some(peer) if self.is_numbered() => format!("{peer}.address"),
            // An endpoint that ignores sources need not know them, and then this is FI_ADDR_UNSPEC.
            Some(peer) if call.get(Param::To).is_none() && !is_directed => {
                format!("find_address({on}.av, &{peer})")
            }
            Some(peer) => format!("known_address({on}.av, &{peer})"),
        };
        let (length, count) = (call.length() as usize, pieces(call) as usize);
        lines.extend(
            self.letter(site)
                .map(|letter| format!("memset({operation}.bytes, '{letter}', {length});")),
        );
        let body = site
            .callback
            .map(|routine| shared.names.optional_body(routine))
            .filter(|body| body != "NULL");
        lines.extend(body.map(|body| format!("{operation}.body = {body};")));
        lines.extend(call.has_flag(Flag::MultiRecv).then(|| format!("{operation}.is_pool = 1;")));
        lines.extend(
            call.function.has(Effect::Injects).then(|| format!("last_inject = &{operation};")),
        );

        let name = |ending| {
            self.writer.pool.fresh(&format!("{}_{ending}", operation.trim_end_matches('_')))
        };
        let mut vector = "NULL".to_owned();
        if takes(call.function, Param::IovCount) && count > 0 {
            let piece = |n| {
                let (start, end) = (length * n / count, length * (n + 1) / count);
                let offset = if start == 0 { String::new() } else { format!(" + {start}") };
                format!("{{{operation}.bytes{offset}, {}}}", end - start)
            };
            vector = name("iov");
            lines.push(format!(
                "struct iovec {vector}[] = {{{}}};",
                Vec::from_iter((0..count).map(piece)).join(", ")
            ));
        }
        let ((tag, ignore), peek) = (shared.tag(site, USABLE_TAGS), shared.peek(site)?);
        let arguments = if takes(call.function, Param::Flags) {
            let (ty, tag) = match call.function.has(Effect::Tagged) {
                true => ("fi_msg_tagged", format!("{tag}, {ignore}, ")),
                false => ("fi_msg", String::new()),
            };
            let (message, context, data) =
                (name("msg"), peek.as_ref().unwrap_or(&operation), call.cq_data().unwrap_or(0));
            lines.push(format!("struct {ty} {message} = {{{vector}, NULL, {count}, {peer}, {tag}&{context}, {data:#x}}};"));
            format!("&{message}, {}", flags(call))
        } else {
            arguments(call, &operation, &vector, &peer, (tag, ignore))
        };
        let post = format!("{}({on}.ep, {arguments})", call.function);
        // A peek that is repeated must not put off the alarm for ever.
        let post =
            if call.blocks() { format!("POST({post});") } else { self.retried(index, &post) };
        match peek {
            // No provider is asked for a message that it has not reserved.
            Some(peek) => lines.extend([
                format!("if ({peek}.calls && !{peek}.entry.err && !{peek}.claim) {{"),
                format!("    {peek}.claim = &{operation};"),
                format!("    {post}"),
                "}".to_owned(),
            ]),
            None if call.blocks() => lines.extend([
                "do {".to_owned(),
                format!("    {operation}.seeks = 1, {operation}.missed = 0;"),
                format!("    {post}"),
                format!("    AWAIT({operation}.missed || {operation}.calls);"),
                format!("}} while ({operation}.missed);"),
            ]),
            None => lines.push(post),
        }
        let code = self.writer.noted(Subject::Call(index), Note::Code).filter(|_| call.blocks());
        lines.extend(code.map(|code| format!("{code} = 0;")));
        if call.injects() && self.letter(site).is_some() {
            lines.push(format!(
                "memset({operation}.bytes, 0, {length}); /* The buffer may be used again. */"
            ));
        }
        Ok(lines)
    }

    /// Whether the statement after a call needs it to have taken effect, and does not wait itself.
    fn settles(&self, index: usize) -> bool {
        let sites = &self.shared.scenario.sites;
        let actions =
            self.shared.scenario.routines[sites[index].routine].body.iter().map(|step| step.action);
        let next = actions.skip_while(|&action| action != Action::Call(index)).nth(1);
        let sends = |site: &Site| site.call.function.has(Effect::Sends);
        let is_under_way = sites[..=index].iter().any(sends) || sites[index].routine != 0;
        let has_effect = matches!(
            sites[index].call.function.operation(),
            Operation::Post | Operation::Cancel | Operation::Release
        );
        is_under_way && has_effect && matches!(next, Some(Action::Call(_) | Action::Spawn(_)))
    }

    /// The call that makes, binds or reads an object, and the statements before and after it.
    fn plumb(&self, site: &Site) -> Result<(Option<String>, String, Option<String>), String> {
        let (shared, new, options) = (self.shared, self.shared.object(site), self.options(site));
        let domain = || shared.name(site, Param::Domain, Kind::Domain);
        let endpoint = || shared.name(site, Param::Endpoint, Kind::Endpoint);
        let (mut before, mut after) = (None, None);
        let call = match site.call.function {
            FiFabric => format!("fi_fabric(get_info(0)->fabric_attr, &{new}, NULL)"),
            FiDomain => format!(
                "fi_domain({}, get_info({options}), &{new}, NULL)",
                shared.name(site, Param::Fabric, Kind::Fabric)?
            ),
            FiAvOpen => format!("open_vector({}, &{new})", domain()?),
            FiCqOpen if self.has_by_hand() => {
                format!("open_queue({}, &{new}, {options})", domain()?)
            }
            FiCqOpen => format!("open_queue({}, &{new})", domain()?),
            FiCntrOpen => format!("open_counter({}, &{new})", domain()?),
            FiEndpoint => {
                before = shared.minimum(site).map(|bytes| format!("{new}.minimum = {bytes};"));
                match site.call.get(Param::Domain) {
                    None => format!("open_endpoint(&{new}, {options})"),
                    Some(_) => {
                        format!("fi_endpoint({}, get_info({options}), &{new}.ep, NULL)", domain()?)
                    }
                }
            }
            FiEpBind => {
                let (endpoint, (kind, other)) =
                    (endpoint()?, shared.argument(site, Param::Fid, BOUND)?);
                let is_queue =
                    |direction| kind == Kind::CompletionQueue && site.call.binds(direction);
                let fields = [
                    (kind == Kind::AddressVector, "av"),
                    (is_queue(Direction::Receive), "cq"),
                    (is_queue(Direction::Transmit) && !is_queue(Direction::Receive), "tx_cq"),
                ];
                let fields = String::from_iter(
                    fields
                        .iter()
                        .filter(|(is_set, _)| *is_set)
                        .map(|(_, field)| format!("{endpoint}.{field} = ")),
                );
                after = (!fields.is_empty()).then(|| format!("{fields}{other};"));
                let flags = if kind == Kind::AddressVector {
                    "0".to_owned()
                } else {
                    bind_flags(&site.call)
                };
                format!("fi_ep_bind({endpoint}.ep, &{other}->fid, {flags})")
            }
            FiSetopt => {
                before = Some(format!(
                    "{}.minimum = {};",
                    endpoint()?,
                    site.call.number(Param::MinMultiRecv).unwrap_or(0)
                ));
                format!("set_minimum(&{})", endpoint()?)
            }
            FiEnable => format!("enable(&{})", endpoint()?),
            FiAvInsert => format!(
                "insert_address({}, &{})",
                shared.name(site, Param::AddressVector, Kind::AddressVector)?,
                endpoint()?
            ),
            FiClose => match shared.argument(site, Param::Fid, CLOSED)? {
                (Kind::Endpoint, name) => {
                    let bare = shared
                        .made_by(site, Param::Fid)
                        .filter(|maker| maker.call.get(Param::Domain).is_none());
                    before = bare
                        .map(|maker| format!("keep_readable(&{name}, {});", self.options(maker)));
                    format!("close_endpoint(&{name})")
                }
                (_, name) => format!("fi_close(&{name}->fid)"),
            },
            FiCntrWait => format!(
                "wait_for_count({}, {})",
                shared.counter(site)?,
                site.call.number(Param::Threshold).unwrap_or(0)
            ),
            function => {
                let (kind, name) = shared.argument(
                    site,
                    Param::CompletionQueue,
                    &[Kind::CompletionQueue, Kind::Endpoint],
                )?;
                let queue = if kind == Kind::Endpoint { name + ".cq" } else { name };
                match function {
                    FiCqSread => format!("wait_for_entry({queue})"),
                    _ => format!(
                        "read_queue({queue}{})",
                        if self.makes(FiCqSread) { ", 0" } else { "" }
                    ),
                }
            }
        };
        Ok((before, call, after))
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

    fn call(&self, index: usize) -> Result<Vec<String>, String> {
        let (shared, writer, site) = (self.shared, self.writer, &self.shared.scenario.sites[index]);
        let (code, function) = (writer.noted(Subject::Call(index), Note::Code), site.call.function);
        let succeeded = code.iter().map(|code| format!("{code} = 0;"));
        let mut lines: Vec<String> = match function {
            Malloc | Free | HostRead | HostWrite => succeeded.collect(),
            FiCntrRead => {
                let answer = writer
                    .noted(Subject::Call(index), Note::Number)
                    .map(|answer| format!("{answer} = "));
                let read = format!(
                    "{}CALL(fi_cntr_read({}));",
                    answer.unwrap_or_default(),
                    shared.counter(site)?
                );
                succeeded.chain([read]).collect()
            }
            FiCancel => {
                let endpoint = shared.name(site, Param::Endpoint, Kind::Endpoint)?;
                let posted = shared.name(site, Param::Posted, Kind::Operation)?;
                vec![self.retried(index, &format!("fi_cancel(&{endpoint}.ep->fid, &{posted})"))]
            }
            _ if function.operation() == Operation::Post => self.post(index)?,
            _ => {
                let (before, call, after) = self.plumb(site)?;
                // What follows holds only if the call has succeeded.
                let after = after.map(|after| match writer.must_succeed(index) {
                    true => after,
                    false => {
                        format!("if (!{}) {after}", writer.note(Subject::Call(index), Note::Code))
                    }
                });
                before.into_iter().chain([writer.statement(index, &call)]).chain(after).collect()
            }
        };
        let skip =
            |code| format!("if ({code} == -FI_ENOSYS) STOP(77, \"SKIP: it needs {function}\\n\");");
        lines.extend(
            code.filter(|_| {
                matches!(
                    function.operation(),
                    Operation::Post | Operation::Cancel | Operation::Configure
                )
            })
            .map(skip),
        );
        lines.extend(self.settles(index).then(|| SETTLE.to_owned()));
        Ok(lines)
    }

    fn callback(&self, routine: usize, lines: Vec<String>) -> Option<Function> {
        let name = Some(self.shared.names.optional_body(routine)).filter(|name| name != "NULL")?;
        Some(Function { signature: format!("static void {name}(void)"), name, lines })
    }

    fn test(&self, fact: Fact) -> Option<Test> {
        let (shared, writer, subject) = (self.shared, self.writer, fact.subjects().next()?);
        let Subject::Routine(routine) = subject else { return None };
        let (site, operation, title) = (
            shared.scenario.operation_of(routine)?,
            writer.names.mark(routine),
            writer.title(subject),
        );
        let (status, field) =
            (format!("{operation}.entry.err"), |name| format!("{operation}.entry.{name}"));
        let completed = writer.ran(subject).seeing("with status %d".to_owned(), &status);
        let is_a_message = Condition::all(
            ["FI_ECANCELED", "FI_ENOMSG"].map(|none| !Condition::equal(&status, none)),
        );
        // An error entry has no source and no agreed length, and nor has a discarded claim's.
        let is_vague = match site.call.intent() {
            Some(Intent::ClaimAndDiscard) => Condition::TRUE,
            _ => Condition::all([Condition::is(&status), is_a_message.clone()]),
        };
        let reports = |test: Test, value: &str, expected: &str, words: &str| {
            let test = test.and(!Condition::is(&status)).and(Condition::equal(value, expected));
            Test {
                is_open: is_vague.clone(),
                ..test.seeing(words.to_owned(), &format!("(long long){value}"))
            }
        };
        Some(match fact {
            Fact::Gets(_, Expected::Error) => completed.and(Condition::is(&status)),
            Fact::Gets(_, expected) => {
                completed.and(Condition::equal(&status, &writer.checks.value(expected, None)?))
            }
            Fact::Receives(_, length) => {
                reports(completed, &field("len"), &length.to_string(), "len %lld")
            }
            Fact::Tagged(_, tag) => {
                reports(completed, &field("tag"), &format!("{tag:#x}"), "tag %#llx")
            }
            Fact::CqData(_, data) => {
                let has_data = Condition::is(&format!("({} & FI_REMOTE_CQ_DATA)", field("flags")));
                let test = completed
                    .and(has_data)
                    .seeing("flags %#llx".to_owned(), &format!("(long long){}", field("flags")));
                reports(test, &field("data"), &format!("{data:#x}"), "data %#llx")
            }
            Fact::Overflows(_, length) => {
                let holds = Condition::all([
                    is_a_message,
                    Condition::equal(&field("olen"), &length.to_string()),
                ]);
                completed.and(holds).seeing("olen %zu".to_owned(), &field("olen"))
            }
            Fact::From(_, Handle::Null) => reports(
                completed,
                &format!("{operation}.source"),
                "FI_ADDR_NOTAVAIL",
                "source %lld",
            ),
            Fact::From(_, peer) => {
                let (on, peer) = (
                    shared.name(site, Param::Endpoint, Kind::Endpoint).ok()?,
                    shared.scenario.site_of(peer.id()?)?,
                );
                let address = format!("find_address({on}.av, &{})", shared.object(peer));
                let test =
                    reports(completed, &format!("{operation}.source"), &address, "source %lld");
                let words = format!("{} is %lld", shared.scenario.name_of(peer.call.id));
                test.and(!Condition::equal(&address, "FI_ADDR_NOTAVAIL"))
                    .seeing(words, &format!("(long long){address}"))
            }
            Fact::Matches(_, send) if has_buffer(&site.call) => {
                let (letter, holds) =
                    (self.letter(shared.scenario.site_of(send)?)?, format!("{operation}.holds"));
                let has = |letter| Condition::is(&format!("strchr({holds}, '{letter}')"));
                let words = format!(
                    "{title} holds \"%s\", {} is \"{letter}\"",
                    shared.scenario.name_of(send)
                );
                let is_open = match site.call.has_flag(Flag::MultiRecv) {
                    true => Condition::all([has('?'), !has(letter)]),
                    false => has('?'),
                };
                Test { holds: has(letter), is_open, ..completed.seeing(words, &holds) }
            }
            Fact::Matches(..) => Test {
                is_open: Condition::all([completed.holds.clone(), is_a_message]),
                holds: Condition::FALSE,
                ..completed
            },
            _ => return None,
        })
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
        let lengths = shared
            .calls()
            .filter(|call| call.function.operation() == Operation::Post)
            .map(|call| call.length());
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
            ("bytes", lengths.max().unwrap_or(0).max(1).to_string()),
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
