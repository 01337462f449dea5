//! Sends, receives, peeks and claims, in each of their forms.

use super::{Fabric, either};
use tenure_model::{Call, Effect, Flag, Function, Intent, Kind, Param, Value};
use tenure_scenario::{Operand, Site};

fn takes(function: Function, param: Param) -> bool {
    function.params().any(|own| own == param)
}

/// A peek or a discard passes no buffer.
fn has_buffer(call: &Call<Operand>) -> bool {
    call.intent().is_some_and(Intent::has_buffer)
}

pub(super) fn pieces(call: &Call<Operand>) -> i32 {
    if has_buffer(call) { call.number(Param::IovCount).unwrap_or(1) } else { 0 }
}

fn traits(call: &Call<Operand>) -> String {
    either([
        (call.injects(), "INJECTS"),
        (call.function.has(Effect::Injects), "HAS_NO_CONTEXT"),
        (call.has_flag(Flag::MultiRecv), "TAKES_MANY"),
        (!has_buffer(call), "HAS_NO_BUFFER"),
        (call.intent() == Some(Intent::ClaimAndDiscard), "DISCARDS_CLAIMED"),
        (call.get(Param::UntilFound).is_some(), "SEEKS"),
    ])
}

fn flags(call: &Call<Operand>) -> String {
    let implied = if call.cq_data().is_some() { Flag::RemoteCqData.bit() } else { 0 };
    either(Flag::set_in(call.bits(Param::Flags) | implied).map(|flag| (true, flag.name())))
}

impl Fabric<'_> {
    pub(super) fn declare_operation(&self, site: &Site) -> Option<String> {
        let (call, routine) = (&site.call, site.callback?);
        let peer =
            |param| self.name(site, param, Kind::Endpoint).ok().map(|name| format!("&{name}"));
        let fields = [
            ("mark", Some(self.names.mark(routine))),
            ("traits", Some(traits(call)).filter(|traits| traits != "0")),
            ("on", Some(peer(Param::Endpoint)?)),
            ("to", peer(Param::To)),
            ("length", has_buffer(call).then(|| call.length().to_string())),
            ("pieces", has_buffer(call).then(|| pieces(call).to_string())),
            ("body", Some(self.names.optional_body(routine)).filter(|body| body != "NULL")),
        ];
        let fields =
            fields.into_iter().filter_map(|(name, value)| Some(format!(".{name} = {}", value?)));
        let fields = fields.collect::<Vec<_>>().join(", ");
        Some(format!("static Operation {} = {{{fields}}};", self.object(site)))
    }

    pub(super) fn post(&self, site: &Site) -> Result<String, String> {
        let (call, operation) = (&site.call, self.object(site));
        let on = self.name(site, Param::Endpoint, Kind::Endpoint)?;
        // A provider may look at a claim's source and tag, so it repeats its peek's.
        let pattern = self.made_by(site, Param::Claim).unwrap_or(site);
        let peer = match (call.get(Param::To), pattern.call.handles(Param::From)) {
            (Some(_), _) => {
                format!("address(&{on}, &{})", self.name(site, Param::To, Kind::Endpoint)?)
            }
            (None, [] | [Operand::Null]) => "FI_ADDR_UNSPEC".to_owned(),
            (None, _) => {
                format!("source(&{on}, &{})", self.name(pattern, Param::From, Kind::Endpoint)?)
            }
        };
        let copied = |param| Value::Bits(pattern.call.bits(param));
        let call = &call
            .clone()
            .with(Param::Tag, copied(Param::Tag))
            .with(Param::Ignore, copied(Param::Ignore));
        let peek = call.get(Param::Claim).map(|_| self.name(site, Param::Claim, Kind::Operation));
        let peek = peek.transpose()?;
        let arguments = arguments(call, &operation, &peer, peek.as_ref().unwrap_or(&operation));
        let post = format!("{}({on}.ep, {arguments})", call.function);
        Ok(match peek {
            Some(peek) => format!("CLAIM({operation}, {peek}, {post})"),
            None if call.blocks() => format!("UNTIL_FOUND({operation}, {post})"),
            None => format!("POST({operation}, {post})"),
        })
    }
}

/// Those that follow the endpoint. `context` is the operation whose context the call passes.
fn arguments(call: &Call<Operand>, operation: &str, peer: &str, context: &str) -> String {
    let (function, is_tagged) = (call.function, call.function.has(Effect::Tagged));
    let (tag, data) = (format!("{:#x}", call.bits(Param::Tag)), call.cq_data());
    let ignore = match call.bits(Param::Ignore) {
        0 => "0".to_owned(),
        ignore => format!("{ignore:#x} & tag_bits"),
    };
    if takes(function, Param::Flags) {
        let (data, flags) = (data.unwrap_or(0), flags(call));
        return match is_tagged {
            true => format!(
                "tagged_message(&{operation}, {peer}, {tag}, {ignore}, {data:#x}, &{context}), {flags}"
            ),
            false => format!("message(&{operation}, {peer}, {data:#x}), {flags}"),
        };
    }
    let is_inject = function.has(Effect::Injects);
    let buffer = match takes(function, Param::IovCount) {
        true => format!("{operation}.iov, NULL, {}", pieces(call)),
        false if is_inject => format!("{operation}.bytes, {}", call.length()),
        false => format!("{operation}.bytes, {}, NULL", call.length()),
    };
    let arguments = [
        Some(buffer),
        data.map(|data| format!("{data:#x}")),
        Some(peer.to_owned()),
        is_tagged.then_some(tag),
        takes(function, Param::Ignore).then_some(ignore),
        (!is_inject).then(|| format!("&{context}")),
    ];
    arguments.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
