//! Sends, receives, peeks and claims, in each of their forms.

use super::{Fabric, either};
use tenure_model::{Call, Effect, Flag, Function, Intent, Kind, Param};
use tenure_scenario::{Operand, Site};

pub(super) fn takes(function: Function, param: Param) -> bool {
    function.params().any(|own| own == param)
}

/// A peek or a discard passes no buffer.
pub(super) fn has_buffer(call: &Call<Operand>) -> bool {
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

pub(super) fn flags(call: &Call<Operand>) -> String {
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

    /// A provider may look at a claim's source and tag, so it repeats its peek's.
    pub(super) fn pattern<'s>(&'s self, site: &'s Site) -> &'s Site {
        self.made_by(site, Param::Claim).unwrap_or(site)
    }

    /// The endpoint that a post sends to, or that it alone receives from.
    pub(super) fn peer(&self, site: &Site) -> Result<Option<String>, String> {
        let pattern = self.pattern(site);
        match (site.call.get(Param::To), pattern.call.handles(Param::From)) {
            (Some(_), _) => self.name(site, Param::To, Kind::Endpoint).map(Some),
            (None, [] | [Operand::Null]) => Ok(None),
            (None, _) => self.name(pattern, Param::From, Kind::Endpoint).map(Some),
        }
    }

    /// The peek whose message a post claims, and whose context it passes.
    pub(super) fn peek(&self, site: &Site) -> Result<Option<String>, String> {
        site.call
            .get(Param::Claim)
            .map(|_| self.name(site, Param::Claim, Kind::Operation))
            .transpose()
    }

    /// A post's tag, and the bits to ignore. Those that are not `usable` need a mask.
    pub(super) fn tag(&self, site: &Site, usable: u64) -> (String, String) {
        let bits = |param| self.pattern(site).call.bits(param);
        let ignore = match bits(Param::Ignore) {
            0 => "0".to_owned(),
            ignore if ignore & !usable == 0 => format!("{ignore:#x}"),
            ignore => format!("{ignore:#x} & tag_bits"),
        };
        (format!("{:#x}", bits(Param::Tag)), ignore)
    }

    pub(super) fn post(&self, site: &Site) -> Result<String, String> {
        let (call, operation) = (&site.call, self.object(site));
        let on = self.name(site, Param::Endpoint, Kind::Endpoint)?;
        let lookup = if call.get(Param::To).is_some() { "address" } else { "source" };
        let peer = self.peer(site)?.map(|peer| format!("{lookup}(&{on}, &{peer})"));
        let (peer, peek) = (peer.unwrap_or("FI_ADDR_UNSPEC".to_owned()), self.peek(site)?);
        let (tag, ignore) = self.tag(site, 0);
        let (data, flags) = (call.cq_data().unwrap_or(0), flags(call));
        let arguments = match (
            takes(call.function, Param::Flags),
            call.function.has(Effect::Tagged),
        ) {
            (true, true) => format!(
                "tagged_message(&{operation}, {peer}, {tag}, {ignore}, {data:#x}, &{}), {flags}",
                peek.as_ref().unwrap_or(&operation)
            ),
            (true, false) => format!("message(&{operation}, {peer}, {data:#x}), {flags}"),
            _ => arguments(call, &operation, &format!("{operation}.iov"), &peer, (tag, ignore)),
        };
        let post = format!("{}({on}.ep, {arguments})", call.function);
        Ok(match peek {
            Some(peek) => format!("CLAIM({operation}, {peek}, {post})"),
            None if call.blocks() => format!("UNTIL_FOUND({operation}, {post})"),
            None => format!("POST({operation}, {post})"),
        })
    }
}

/// Those that follow the endpoint, in a function that takes no message structure.
pub(super) fn arguments(
    call: &Call<Operand>,
    operation: &str,
    vector: &str,
    peer: &str,
    (tag, ignore): (String, String),
) -> String {
    let function = call.function;
    let is_inject = function.has(Effect::Injects);
    let buffer = match takes(function, Param::IovCount) {
        true => format!("{vector}, NULL, {}", pieces(call)),
        false if is_inject => format!("{operation}.bytes, {}", call.length()),
        false => format!("{operation}.bytes, {}, NULL", call.length()),
    };
    let arguments = [
        Some(buffer),
        call.cq_data().map(|data| format!("{data:#x}")),
        Some(peer.to_owned()),
        function.has(Effect::Tagged).then_some(tag),
        takes(function, Param::Ignore).then_some(ignore),
        (!is_inject).then(|| format!("&{operation}")),
    ];
    arguments.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
