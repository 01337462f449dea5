//! What a process remembers about a call besides what the model does.

use super::moment::{Entry, Returned};
use super::process::Process;
use super::registry::{Address, Noun, Registration, Tenant};
use super::threads::{Open, OpenCall};
use crate::judge::account::Account;
use tenure_model::{Answer, Call, Function, Id, Info, Kind, Param, Reply};

impl Process {
    /// A call that the model could not follow may have handed out real objects all the same.
    pub(super) fn disclaim_products(&mut self, call: &Call, returned: Returned) {
        let kind = call.function.makes().unwrap_or(Kind::Event);
        let products =
            [(call.product(), kind, returned.handle), (Some(call.id), Kind::Event, returned.event)];
        for (id, kind, word) in products {
            let address = Address::new(kind.class(), word);
            let is_ghost = |&id: &Id| !self.account.any().remembers(id);
            if let Some(id) = id.filter(is_ghost)
                && self.registry.known(address).is_some_and(|thing| thing.id == id)
            {
                self.registry.house(address, Tenant::Unknown);
            }
        }
    }

    pub(super) fn note_outcome(&mut self, open: OpenCall, succeeded: bool) {
        if !succeeded {
            open.mapping.into_iter().for_each(|it| self.registry.keep_mapping(&open.call, *it));
        } else if open.address != 0
            && let Some(id) = open.call.first_handle().and_then(|it| it.id())
        {
            self.registry.note_release(id, Address::Handle(open.address), open.site);
        }
    }

    /// Notes where SVM is first freed.
    pub(super) fn note_frees(&mut self, entry: Entry) {
        for &(_, word) in
            entry.args.iter().filter(|it| matches!(it.0, Param::Svm | Param::Pointers))
        {
            let address = Address::Pointer(word);
            if let Some(thing) = self.registry.known(address).filter(|it| it.released == 0) {
                self.registry.note_release(thing.id, address, entry.site);
            }
        }
    }

    pub(super) fn note_polling(&mut self, thread: u64, open: &OpenCall, reply: Reply) {
        let Some(strand) = self.threads.all.get_mut(&thread) else { return };
        if open.call.function != Function::GetEventInfo {
            strand.polling = None;
            return;
        }
        let polling = strand.polling.get_or_insert_default();
        if let (Some(Info::EventStatus), Answer::Number(status)) = (open.call.info(), reply.answer)
            && let Some(event) = open.call.first_handle().and_then(|it| it.id())
        {
            polling.note(event, open.site, status <= 0);
        }
    }

    /// A callback may be given the object that its own registration has yet to return.
    pub(super) fn meet_early(&mut self, callback: Id, function: Function, word: u64) {
        let Some(kind) = function.makes() else { return };
        let maker = self.threads.open().find_map(|open| match open {
            Open::Call(open) if open.call.id == callback => Some(open),
            _ => None,
        });
        match maker {
            Some(open) if self.account.any().is_valid(callback) => {
                self.registry.bind(&open.call, callback, kind, open.site, word);
            }
            Some(_) => drop(self.registry.house(Address::Handle(word), Tenant::Unknown)),
            None => {}
        }
    }

    /// Stands in for a callback that no call has registered, or that ran long ago.
    pub(super) fn stray_callback(&mut self) -> Registration {
        let id = self.registry.next_id();
        let thing = self.registry.christen(id, Noun::Callback, Function::SetEventCallback, 0);
        self.registry.homeless.push(thing);
        Registration { thing, target: None }
    }
}
