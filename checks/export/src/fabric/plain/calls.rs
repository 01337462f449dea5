//! The statements of each of libfabric's calls.

use super::{Plain, USABLE_TAGS};
use crate::fabric::posts::{arguments, flags, has_buffer, pieces, takes};
use crate::fabric::{BOUND, CLOSED, bind_flags};
use crate::plain::Note;
use tenure_model::Function::*;
use tenure_model::{Direction, Effect, Flag, Kind, Operation, Param};
use tenure_scenario::{Action, Fact, Site, Subject};

/// Lets a call take effect, so that an early message really is unexpected.
const SETTLE: &str = "progress(30);";

impl Plain<'_> {
    pub(super) fn statements(&self, index: usize) -> Result<Vec<String>, String> {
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

    /// The statements of a call that may ask to be tried again.
    fn retried(&self, index: usize, call: &str) -> String {
        let site = &self.shared.scenario.sites[index];
        let is_awaited = site.callback.is_some_and(|routine| self.writer.is_awaited(routine));
        // A provider may refuse for ever to send to a peer that has gone.
        let peer = site.call.handles(Param::To);
        let may_be_gone = self.shared.scenario.sites.iter().enumerate().any(|(at, other)| {
            let may_precede = at < index || other.routine != site.routine;
            other.call.function == FiClose && other.call.handles(Param::Fid) == peer && may_precede
        });
        match self.writer.noted(Subject::Call(index), Note::Code) {
            Some(code) => format!("TRY({code}, {call});"),
            None if (self.writer.must_succeed(index) || is_awaited) && !may_be_gone => {
                format!("POST({call});")
            }
            // The wait for it could never end, so a refusal leaves no answer.
            None if is_awaited => {
                let code = self.writer.note(Subject::Call(index), Note::Code);
                format!("TRY({code}, {call}); CHECK({code});")
            }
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
        let is_matched =
            |fact| matches!(fact, Fact::Matches(routine, _) if Some(routine) == site.callback);
        if self.writer.checks.facts().any(is_matched)
            && has_buffer(call)
            && (1..self.longest()).contains(&call.length())
        {
            lines.push(format!("{operation}.room = {length};"));
        }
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
