//! libfabric's situations and their sketches. `a` sends, and `b` receives.

use crate::choices::Choices;
use crate::routine::block;
use crate::{Act, Callback, Relation, Situation, Verb};
use tenure_model::{Api, Effect, Function, Kind, Param, Version};

const SHORT: [u32; 3] = [64, 256, 1200];
const LONG: [u32; 3] = [300_000, 20_000, 70_000];

pub(super) fn situations() -> Vec<Situation> {
    let mut situations = Vec::new();
    let both = [[false, false], [false, true], [true, false], [true, true]];
    for send in Api::Fabric.functions().filter(|function| function.has(Effect::Sends)) {
        let special = if send.has(Effect::Tagged) { Verb::Claim } else { Verb::MultiReceive };
        for (receive, [is_early, is_long]) in
            [Verb::Receive, special].into_iter().flat_map(|verb| both.map(|pair| (verb, pair)))
        {
            // A claim is for a message that a peek has found.
            if (is_early || receive != Verb::Claim) && !(is_long && send.has(Effect::Injects)) {
                situations.push(Situation::Match { send, receive, is_early, is_long });
            }
        }
    }
    for [is_own, is_long] in both {
        let own = [Verb::Receive, Verb::MultiReceive].into_iter().filter(|_| is_own);
        let pending = own.chain([Verb::Send]);
        situations.extend(pending.map(|pending| Situation::Close { pending, is_own, is_long }));
    }
    let posts = [Verb::Send, Verb::Receive, Verb::MultiReceive, Verb::Peek];
    let posts = posts.map(|verb| Act { verb, kind: Kind::Endpoint });
    let cancel = Act { verb: Verb::Call(Function::FiCancel), kind: Kind::Operation };
    for callback in [Callback::SendCompletion, Callback::ReceiveCompletion] {
        let acts = posts.map(|act| (act, Relation::Parent)).into_iter();
        let acts = acts.chain([(cancel, Relation::Other)]);
        situations.extend(acts.map(|(act, relation)| Situation::Inside {
            callback,
            act,
            relation,
        }));
    }
    for (place, &one) in posts.iter().enumerate() {
        let others = posts[place..].iter().chain([&cancel]);
        situations.extend(others.map(|&other| Situation::overlap(one, other)));
    }
    situations
}

pub(super) fn write(
    situation: Situation,
    version: Version,
    mut choices: Choices,
) -> Option<Vec<String>> {
    let is_reliable = version == Version::Rdm;
    let mut length = |is_long| choices.pick(if is_long { &LONG } else { &SHORT });
    let statements = match situation {
        Situation::Match { send, receive, is_early, is_long } => {
            let length = if send.has(Effect::Injects) { SHORT[0] } else { length(is_long)? };
            let tag = if send.has(Effect::Tagged) { "t" } else { "" };
            let data = if send.required().contains(&Param::CqData) { ", data: 7" } else { "" };
            let send = format!("sent = {send}(a, to: b, len: {length}{data})");
            let receive = match receive {
                Verb::Claim if !is_reliable => return None,
                Verb::Claim => format!(
                    "peek = fi_trecvmsg(b, flags: [FI_PEEK, FI_CLAIM], until: found)
                     taken = fi_trecvmsg(b, len: {length}, flags: [FI_CLAIM], claim: peek)"
                ),
                // The message fills it, so that it is released.
                Verb::MultiReceive => format!("taken = {}", post(receive, "b", length)?),
                _ => {
                    let form = choices.pick(&["recv", "recvv", "recvmsg"])?;
                    format!("taken = fi_{tag}{form}(b, len: {length})")
                }
            };
            let wait = if is_reliable { "await taken" } else { "" }.to_owned();
            if is_early { vec![send, receive, wait] } else { vec![receive, send, wait] }
        }
        Situation::Close { pending, is_own, is_long } => {
            let closed = if is_own { "a" } else { "b" };
            vec![post(pending, "a", length(is_long)?)?, format!("fi_close({closed})")]
        }
        Situation::Inside { callback, act, .. } => {
            let (operation, endpoint) =
                if callback == Callback::SendCompletion { ("sent", "a") } else { ("taken", "b") };
            let wait = if is_reliable { "await taken; await sent" } else { "await sent" };
            let (before, body) = errand(act.verb, endpoint, "spare")?;
            let main = ["taken = fi_recv(b)", &before, "sent = fi_send(a, to: b)", wait];
            [Vec::from(main.map(str::to_owned)), block("callback", operation, &[body])].concat()
        }
        Situation::Overlap(one, other) => {
            let (mut statements, mut threads) = (Vec::new(), Vec::new());
            let repeats = 1 + choices.up_to(2);
            for (name, act) in [("one", one), ("other", other)] {
                let errands = (0..repeats).map(|n| errand(act.verb, "a", &format!("{name}{n}")));
                let (before, body): (Vec<_>, Vec<_>) = errands.collect::<Option<_>>()?;
                statements.extend(before);
                threads.extend(block("thread", name, &body));
            }
            [statements, threads, vec!["join one; join other".to_owned()]].concat()
        }
        Situation::Outlives { .. } => return None,
    };
    Some([vec!["a = fi_endpoint(); b = fi_endpoint()".to_owned()], statements].concat())
}

/// What `main` does first, and the act itself.
fn errand(verb: Verb, endpoint: &str, name: &str) -> Option<(String, String)> {
    Some(match verb {
        Verb::Call(Function::FiCancel) => {
            (format!("{name} = fi_recv({endpoint})"), format!("fi_cancel({name})"))
        }
        _ => (String::new(), post(verb, endpoint, SHORT[2])?),
    })
}

fn post(verb: Verb, endpoint: &str, length: u32) -> Option<String> {
    let peer = if endpoint == "a" { "b" } else { "a" };
    Some(match verb {
        Verb::Send => format!("fi_send({endpoint}, to: {peer}, len: {length})"),
        Verb::Receive => format!("fi_recv({endpoint}, len: {length})"),
        Verb::MultiReceive => {
            format!("fi_recvmsg({endpoint}, len: {length}, flags: [FI_MULTI_RECV])")
        }
        Verb::Peek => format!("fi_trecvmsg({endpoint}, flags: [FI_PEEK])"),
        _ => return None,
    })
}
