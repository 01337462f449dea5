//! From a trace's addresses, names and callback numbers to the model's identities, and back.

use foldhash::HashMap;
use std::hash::Hash;
use tenure_model::{Answer, Call, Class, Function, Handle, Id, Kind, Param, Type};

/// How many calls back a deleted object is still known, so that its misuse can be named.
const RECENT_CALLS: u64 = 10_000;

/// Where an object or a callback came from.
pub(super) struct Origin {
    pub function: Function,
    pub record: usize,
    pub line: Option<u32>,
    name: Option<String>,
    address: Option<String>,
    /// For a callback, the object that it was registered on, and that object's address.
    target: Option<(Id, String)>,
    pub has_returned: bool,
    /// For a libfabric post, whether the provider turned it down.
    pub was_declined: bool,
    /// Whether its address has been another object's.
    reuses_address: bool,
}

impl Origin {
    pub fn new(function: Function, record: usize, line: Option<u32>) -> Origin {
        let (name, address, target) = (None, None, None);
        Origin {
            function,
            record,
            line,
            name,
            address,
            target,
            has_returned: false,
            was_declined: false,
            reuses_address: false,
        }
    }
}

/// Whether a call's product is its own. The platform and root devices can be handed out any number
/// of times, even to two threads at once, so each name for one is kept with the call that gave it.
pub(super) fn is_new(product: Id) -> bool {
    product.call_number().is_some()
}

#[derive(Default)]
pub(super) struct Names {
    origins: HashMap<Id, Origin>,
    by_name: HashMap<String, Id>,
    by_address: HashMap<String, Id>,
    /// Mapped pointers need not be unique: `(memory object, mapping)`, oldest first.
    mappings: HashMap<String, Vec<(Handle, Id)>>,
    callbacks: HashMap<u64, Id>,
    calls: u64,
    kept_by_last_sweep: usize,
}

impl Names {
    /// Binds a call's handles to the objects that they stand for at its entry.
    pub fn resolve(&mut self, written: &Call<Option<String>>) -> Call {
        let memory =
            written.handles(Param::Memory).first().map(|text| self.handle(text.as_deref()));
        let mut call = written.map(|param, text| match text {
            Some(text) if param.ty() == Type::Handle(Class::Mapping) => {
                self.take_mapping(text, memory)
            }
            text => self.handle(text.as_deref()),
        });
        call.id = Id::nth(self.calls);
        self.calls += 1;
        call
    }

    fn handle(&self, text: Option<&str>) -> Handle {
        let Some(text) = text else { return Handle::Null };
        let id = self.by_name.get(text).or_else(|| self.by_address.get(text));
        id.map_or(Handle::Garbage, |&id| Handle::Of(id))
    }

    fn take_mapping(&mut self, text: &str, memory: Option<Handle>) -> Handle {
        let Some(mappings) = self.mappings.get_mut(text) else { return self.handle(Some(text)) };
        let newest = mappings.iter().rposition(|&(owner, _)| Some(owner) == memory);
        newest.map_or(Handle::Garbage, |index| Handle::Of(mappings.remove(index).1))
    }

    /// An unmap that fails leaves its mapping to be named again.
    pub fn restore_mapping(&mut self, call: &Call) {
        let ([memory], [Handle::Of(id)]) =
            (call.handles(Param::Memory), call.handles(Param::Mapping))
        else {
            return;
        };
        if let Some(address) = self.origins.get(id).and_then(|origin| origin.address.clone()) {
            let mappings = self.mappings.entry(address).or_default();
            if mappings.iter().all(|(_, other)| other != id) {
                mappings.push((*memory, *id));
            }
        }
    }

    pub fn introduce(&mut self, id: Id, mut origin: Origin, name: Option<&String>) {
        origin.name = name.cloned();
        self.origins.insert(id, origin);
    }

    pub fn register_callback(&mut self, number: u64, call: &Call) {
        let object = call.first_handle().and_then(|handle| handle.id());
        let target = object.and_then(|id| Some((id, self.origins.get(&id)?.address.clone()?)));
        if let Some(origin) = self.origins.get_mut(&call.id) {
            origin.target = target;
            // The application chooses an operation's context, so it can use it during the post.
            let early_name = origin.name.clone().filter(|_| call.product() == Some(call.id));
            self.by_name.extend(early_name.map(|name| (name, call.id)));
        }
        self.callbacks.insert(number, call.id);
    }

    pub fn note_declined(&mut self, post: Id) {
        if let Some(origin) = self.origins.get_mut(&post) {
            origin.was_declined = true;
        }
    }

    /// Records the handle that a call has returned for `id`.
    pub fn bind(&mut self, call: &Call, id: Id, address: &str) -> Answer {
        if let Some(origin) = self.origins.get_mut(&id) {
            origin.address = Some(address.to_owned());
            origin.reuses_address = self.by_address.contains_key(address);
        }
        let named = self.origins.get(if is_new(id) { &id } else { &call.id });
        self.by_name.extend(named.and_then(|origin| origin.name.clone()).map(|name| (name, id)));
        if call.function.makes() == Some(Kind::Mapping) && id != call.id {
            let owners = call.handles(Param::Buffer).iter().map(|&memory| (memory, id));
            self.mappings.entry(address.to_owned()).or_default().extend(owners);
            return Answer::Created { reuses: None };
        }
        let old = self.by_address.insert(address.to_owned(), id);
        Answer::Created { reuses: old.filter(|_| is_new(id)) }
    }

    /// The object that a query has named. This may be the first sight of the default device.
    pub fn answer(&mut self, query: Id, class: Class, address: Option<&str>) -> Handle {
        let Some(address) = address else { return Handle::Null };
        let is_unseen = || !self.by_address.values().any(|&id| id == Id::FIRST_DEVICE);
        if class == Class::Device && !self.by_address.contains_key(address) && is_unseen() {
            self.by_address.insert(address.to_owned(), Id::FIRST_DEVICE);
        }
        let Some(&id) = self.by_address.get(address) else { return Handle::Garbage };
        let alias = self.origins.get(&query).and_then(|origin| origin.name.clone());
        self.by_name.extend(alias.map(|alias| (alias, id)));
        Handle::Of(id)
    }

    pub fn callback(&self, number: u64) -> Option<Id> {
        self.callbacks.get(&number).copied()
    }

    /// An identity for a callback number that no call has registered.
    pub fn stray_callback(&mut self, number: u64) -> Id {
        let id = Id::nth(self.calls);
        self.calls += 1;
        self.callbacks.insert(number, id);
        id
    }

    /// The handle that a callback was passed. Its address may be a newer object's by now.
    pub fn callback_argument(&self, callback: Id, passed: &str) -> Option<Handle> {
        let (object, address) = self.origins.get(&callback)?.target.as_ref()?;
        Some(if address == passed { Handle::Of(*object) } else { self.handle(Some(passed)) })
    }

    /// The peer that a completion reports, unless that is in doubt. A message may outlive its
    /// sender, so an address that has been reused is good only if it was that of `message`'s.
    pub fn source(&self, text: &str, message: Option<Id>) -> Option<Handle> {
        let sender = message.and_then(|sent| self.origins.get(&sent)?.target.as_ref());
        if let Some((sender, _)) = sender.filter(|(_, address)| address == text) {
            return Some(Handle::Of(*sender));
        }
        let newest = self.by_address.get(text).and_then(|id| self.origins.get(id));
        let is_reused = newest.is_some_and(|origin| origin.reuses_address);
        (!is_reused).then(|| self.handle(Some(text)))
    }

    pub fn note_return(&mut self, callback: Id) {
        if let Some(origin) = self.origins.get_mut(&callback) {
            origin.has_returned = true;
        }
    }

    pub fn origin(&self, id: Id) -> Option<&Origin> {
        self.origins.get(&id)
    }

    pub fn describe(&self, id: Id) -> String {
        match self.origins.get(&id) {
            Some(Origin { name: Some(name), .. }) => format!("`{name}`"),
            Some(Origin { function, address: Some(address), .. })
                if function.makes() != Some(Kind::Operation) =>
            {
                address.clone()
            }
            Some(Origin { function, line: Some(line), .. }) => {
                format!("the {function} of line {line}")
            }
            Some(Origin { function, record, .. }) => {
                format!("the {function} of trace line {record}")
            }
            None if id == Id::FIRST_DEVICE => "the first device".to_owned(),
            None => match self.callbacks.iter().find(|(_, other)| **other == id) {
                Some((number, _)) => format!("callback {number}"),
                None => "an object deleted long before".to_owned(),
            },
        }
    }

    /// Forgets what is neither recent nor `alive`, when enough has piled up to be worth a pass.
    pub fn sweep(&mut self, alive: impl Fn(Id) -> bool) {
        if self.origins.len() < 2 * self.kept_by_last_sweep + RECENT_CALLS as usize {
            return;
        }
        let horizon = self.calls.saturating_sub(RECENT_CALLS);
        retain(&mut self.origins, |&id, _| {
            id.call_number().is_none_or(|n| n >= horizon) || alive(id)
        });
        let known = |id: &Id| id.call_number().is_none() || self.origins.contains_key(id);
        retain(&mut self.by_name, |_, id| known(id));
        retain(&mut self.by_address, |_, id| known(id));
        retain(&mut self.callbacks, |_, id| known(id));
        self.mappings.retain(|_, mappings| {
            mappings.retain(|(_, id)| known(id));
            !mappings.is_empty()
        });
        self.kept_by_last_sweep = self.origins.len();
    }
}

/// [`HashMap::retain`] leaves marks where it has removed entries, which in time make the map grow.
fn retain<K: Eq + Hash, V>(map: &mut HashMap<K, V>, keep: impl Fn(&K, &V) -> bool) {
    let kept: Vec<(K, V)> = map.drain().filter(|(key, value)| keep(key, value)).collect();
    map.extend(kept);
}
