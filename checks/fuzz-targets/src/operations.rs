//! What holds in every run of libfabric or GNI, checked without the model's state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use tenure_model::*;

#[derive(Default)]
pub(crate) struct OperationMonitor {
    posts: BTreeMap<Id, Arc<Call>>,
    /// Each operation that has completed, with the one whose bytes it got or found last.
    completed: BTreeMap<Id, Option<Id>>,
    /// The multi-receive buffers that have ended in an error, which may overtake their other entries.
    failed_buffers: BTreeSet<Id>,
    /// The messages that have been received or discarded.
    consumed: BTreeSet<Id>,
}

impl OperationMonitor {
    /// Follows a step that the model allows, and panics if it should not have.
    pub fn observe(&mut self, step: &Step) {
        match step {
            Step::Enter(_, call) if call.function.operation() == Operation::Post => {
                self.posts.insert(call.id, call.clone());
            }
            Step::Complete { operation, completion, .. } => self.complete(*operation, completion),
            _ => {}
        }
    }

    fn post(&self, id: Id) -> Arc<Call> {
        self.posts.get(&id).unwrap_or_else(|| panic!("{id} was never posted")).clone()
    }

    fn complete(&mut self, id: Id, completion: &Completion) {
        let own = self.post(id);
        let is_overtaken = completion.more && self.failed_buffers.contains(&id);
        assert!(is_overtaken || !self.completed.contains_key(&id), "{id} completed twice");
        assert!(completion.status.0 >= 0, "{id} completed with a negative status");
        let (intent, length) =
            (own.intent().unwrap_or(Intent::Take), completion.length.unwrap_or(0));
        assert!(
            intent.peeks() || length <= own.length().into(),
            "{id} got more than it had room for"
        );
        assert!(!completion.more || intent == Intent::TakeMany, "{id} stayed posted");
        let is_success = completion.status == Code::SUCCESS;
        assert!(!(is_success && own.function.has(Effect::Injects)), "{id} had an entry");

        let got = match completion.message {
            Payload::Of(sent) if sent != id || own.function == Function::BoundPost => Some(sent),
            _ => None,
        };
        if let Some(sent) = got {
            let consumes = !matches!(intent, Intent::Peek | Intent::Reserve);
            assert!(!consumes || self.consumed.insert(sent), "{sent} came twice");
            match own.function.api() {
                Api::Fabric => check_delivery(&own, &self.post(sent), completion),
                _ => self.check_swap(id, sent),
            }
        }
        let reserved = own.object(Param::Claim).and_then(|peek| self.completed[&peek]);
        assert!(got.zip(reserved).is_none_or(|(got, due)| got == due), "{id} claimed another");
        if !completion.more {
            self.completed.insert(id, got);
            self.failed_buffers.extend((intent == Intent::TakeMany && !is_success).then_some(id));
        }
    }

    fn check_swap(&self, id: Id, partner: Id) {
        let is_bound = |post| self.post(post).function == Function::BoundPost;
        assert!(is_bound(id) || is_bound(partner), "the wildcards {id} and {partner} were paired");
        for (&other, &got) in &self.completed {
            let is_mutual = got.is_none_or(|got| (other == partner) == (got == id));
            assert!(is_mutual, "{id} got the bytes of {partner}, but {other} got those of {got:?}");
        }
    }
}

fn check_delivery(receive: &Call, send: &Call, completion: &Completion) {
    let (id, sent) = (receive.id, send.id);
    let differing = receive.bits(Param::Tag) ^ send.bits(Param::Tag);
    let is_tagged = receive.function.has(Effect::Tagged);
    // A claim names its message by the peek.
    let takes_tag =
        differing & !receive.bits(Param::Ignore) == 0 || receive.get(Param::Claim).is_some();
    let fits = send.function.has(Effect::Sends)
        && send.function.has(Effect::Tagged) == is_tagged
        && takes_tag;
    assert!(fits, "{id} got {sent}, which does not fit it");
    assert_eq!(send.handles(Param::To), receive.handles(Param::Endpoint), "{sent} went astray");

    let source = completion.source.filter(|&source| source != Handle::Null);
    assert!(
        source.is_none_or(|source| send.first_handle() == Some(&source)),
        "{id} named a wrong source"
    );
    assert!(completion.cq_data.is_none_or(|data| data == send.cq_data()), "{id} had wrong data");
    if let Some((kept, discarded)) = completion.length.zip(completion.overflow) {
        assert_eq!(
            kept + discarded,
            u64::from(send.length()),
            "{id} lost count of the bytes of {sent}"
        );
    }
}
