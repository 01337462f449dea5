//! A client that makes whole calls on the model, one at a time.

use super::books::{NICS, POSTS, Place};
use std::sync::{Arc, LazyLock};
use tenure_model::*;

const MAIN: Thread = Thread::Numbered(0);

/// Every question is open, so a step that either reading allows is taken.
pub static SEMANTICS: LazyLock<Semantics> = LazyLock::new(|| Semantics::new(Version::Gni));

const IN: &str = "GNIX_DGRAM_IN_BUF";
const OUT: &str = "GNIX_DGRAM_OUT_BUF";

pub fn nic_id(nic: usize) -> Id {
    Id::nth(nic as u64)
}

pub fn datagram_id((nic, index): Place) -> Id {
    Id::nth((10 + nic * POSTS + index) as u64)
}

pub fn post_id((nic, index): Place) -> Id {
    Id::nth((20 + nic * POSTS + index) as u64)
}

/// For a call that leaves nothing behind.
pub fn passing_id() -> Id {
    Id::nth(30)
}

pub fn handle(id: Id) -> Value {
    Value::Handle(Handle::Of(id))
}

fn choice(call: Call, param: Param, name: &str) -> Call {
    let Type::Choice(names) = param.ty() else { panic!("{param} is no choice") };
    call.with(param, Value::Number(names.iter().position(|&other| other == name).unwrap() as i32))
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Client(pub State);

impl Client {
    /// The NICs, each with all but [`POSTS`] slots of each pool taken, so that counting is cheap.
    pub fn new(progress: &str) -> Client {
        let (mut client, mut ids) = (Client::default(), (1000..).map(Id::nth));
        for nic in 0..NICS {
            client.call(choice(
                Call::new(nic_id(nic), Function::NicAlloc),
                Param::Progress,
                progress,
            ));
            for (is_wildcard, size) in [(false, 128), (true, 4)] {
                for id in ids.by_ref().take(size - POSTS) {
                    assert!(client.alloc(id, nic, is_wildcard));
                }
            }
        }
        client
    }

    /// Takes a step, and says whether the rules allow it.
    pub fn step(&mut self, step: &Step) -> bool {
        self.0.step(&SEMANTICS, step).breaches.iter().all(Breach::is_disputed)
    }

    /// Makes a legal call, and says whether it succeeded.
    pub fn call(&mut self, call: Call) -> bool {
        self.begin(call);
        self.finish()
    }

    pub fn alloc(&mut self, id: Id, nic: usize, is_wildcard: bool) -> bool {
        let call = Call::new(id, Function::DgramAlloc).with(Param::Nic, handle(nic_id(nic)));
        let pool = if is_wildcard { "GNIX_DGRAM_WC" } else { "GNIX_DGRAM_BND" };
        self.call(choice(call, Param::Pool, pool))
    }

    pub fn free(&mut self, place: Place) {
        let call = Call::new(passing_id(), Function::DgramFree);
        assert!(self.call(call.with(Param::Datagram, handle(datagram_id(place)))));
    }

    /// How many allocations a pool has left in it, up to one more than it should ever have.
    pub fn vacancies(&self, nic: usize, is_wildcard: bool) -> usize {
        let (mut probe, ids) = (self.clone(), (40..).map(Id::nth).take(POSTS + 1));
        ids.take_while(|&id| probe.alloc(id, nic, is_wildcard)).count()
    }

    pub fn pack(&mut self, place: Place, bytes: Vec<u8>) {
        let call = on_buffer(Function::DgramPack, place, IN);
        assert!(self.call(call.with(Param::Data, Value::Bytes(bytes))));
    }

    /// The whole of a datagram's OUT buffer.
    pub fn received(&mut self, place: Place) -> Vec<u8> {
        assert!(self.call(on_buffer(Function::DgramRewind, place, OUT)));
        let unpack = on_buffer(Function::DgramUnpack, place, OUT);
        self.begin(unpack.with(Param::Length, Value::Number(128)));
        let (step, completion) = self.completion(passing_id()).expect("an unpack completes");
        assert!(self.step(&step) && self.step(&Step::EndCallback(MAIN)) && self.finish());
        completion.data.clone().expect("an unpack gives bytes")
    }

    /// The step that begins an operation's callback, if the model offers it.
    pub fn completion(&self, id: Id) -> Option<(Step, Arc<Completion>)> {
        self.0.callback_starts(&SEMANTICS, &[], &|_| true).into_iter().find_map(
            |step| match &step {
                Step::Complete { operation, completion, .. } if *operation == id => {
                    Some((step.clone(), completion.clone()))
                }
                _ => None,
            },
        )
    }

    fn begin(&mut self, call: Call) {
        let (id, function) = (call.id, call.function);
        let is_legal =
            self.step(&Step::Enter(MAIN, Arc::new(call))) && self.step(&Step::TakeEffect(id));
        assert!(is_legal, "the model takes {function} for misuse");
    }

    fn finish(&mut self) -> bool {
        let [reply] = self.0.replies(&SEMANTICS, MAIN, &[])[..] else { panic!("no single reply") };
        assert!(self.step(&Step::Return(MAIN, reply)), "the model forbids its own reply");
        reply.code == Code::SUCCESS
    }
}

fn on_buffer(function: Function, place: Place, side: &str) -> Call {
    let call = Call::new(passing_id(), function).with(Param::Datagram, handle(datagram_id(place)));
    choice(call, Param::Side, side)
}
