//! What a trace's addresses, names and callback numbers stand for, and where each thing came from.

use super::coverage::Source;
use crate::{History, Record, Related};
use foldhash::{HashMap, HashSet};
use std::fmt;
use std::hash::Hash;
use tenure_model::{Class, Function, Id, Kind, Operation, Param, State, Type};

/// How many calls back a deleted object is still known, so that its misuse can be named.
const RECENT_CALLS: u64 = 10_000;

/// How many of a program's deleted memory objects and samplers are still known, however long ago
/// they went. Unlike any other handle, a kernel's argument that is not known passes for a number.
const RECENT_ARGUMENTS: usize = 16_384;

/// How many entries may pile up, beyond twice those that were needed, before a sweep.
const SLACK: usize = 4096;

/// A handle other than NULL, as a trace writes it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Address {
    Word(u64),
    Text(Box<str>),
}

impl Address {
    pub fn of_word(word: u64) -> Option<Address> {
        (word != 0).then_some(Address::Word(word))
    }

    /// Text becomes a word, which needs no allocation, only if the word prints as that text.
    pub fn of_text(text: &str) -> Address {
        let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        let is_canonical = |digits: &&str| {
            digits.bytes().all(is_digit) && (*digits == "0" || !digits.starts_with('0'))
        };
        let digits = text.strip_prefix("0x").filter(is_canonical);
        let word = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        word.map_or_else(|| Address::Text(text.into()), Address::Word)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Address::Word(word) => write!(f, "{word:#x}"),
            Address::Text(text) => f.write_str(text),
        }
    }
}

/// Where a call was made.
#[derive(Clone, Copy)]
pub(super) struct Site {
    /// The line of the trace.
    pub record: usize,
    /// The line of the scenario.
    pub line: Option<u32>,
    /// The number of a program's stack, or 0.
    pub stack: u64,
}

/// The names that a trace gives to what a call makes.
#[derive(Clone, Default)]
pub(super) struct Given {
    pub handle: Option<String>,
    pub event: Option<String>,
    pub callback: Option<String>,
}

impl Given {
    pub fn by(record: &Record) -> Option<Box<Given>> {
        let Record::Call { name, event_name, callback_name, .. } = record else { return None };
        name.as_ref().or(event_name.as_ref()).or(callback_name.as_ref())?;
        let (handle, event, callback) = (name.clone(), event_name.clone(), callback_name.clone());
        Some(Box::new(Given { handle, event, callback }))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Noun {
    Object(Kind),
    /// A command whose event the application did not ask for.
    Command,
    Callback,
}

impl Noun {
    pub fn name(self) -> &'static str {
        match self {
            Noun::Object(kind) => kind.name(),
            Noun::Command => "command",
            Noun::Callback => "callback",
        }
    }
}

/// A call, and the object, command or callback that shares its [`Id`].
pub(super) struct Entity {
    pub function: Function,
    pub site: Site,
    /// In a job, the process that has made the call.
    pub process: Option<u64>,
    pub given: Option<Box<Given>>,
    /// What it is, once the call has made something.
    pub noun: Option<Noun>,
    /// In a program, its place among the things of its noun, from 1.
    pub ordinal: Option<u64>,
    pub address: Option<Address>,
    /// The bytes of an allocation or a mapping, which only a live recorder gives. Otherwise 0.
    pub size: u64,
    /// Whether its address has been another object's.
    pub reuses_address: bool,
    /// The line at which it was handed out.
    pub created: usize,
    /// Its latest release.
    pub released: Option<Site>,
    pub released_by: Option<Function>,
    pub has_destructor: bool,
    pub destroyed: Option<usize>,
    /// The trace's number for its callback or operation.
    pub number: Option<u64>,
    /// For a callback, the object that it was registered on, and that object's address.
    pub target: Option<(Id, Address)>,
    /// The call was given a handle of unknown origin.
    pub is_unseen: bool,
    /// The call is misuse that leaves it with nothing to work on.
    pub is_void: bool,
    /// Whether the call has returned, and if so whether with success.
    pub succeeded: Option<bool>,
    pub callback_has_returned: bool,
    /// How many calls there had been when it was made or last released.
    pub touched: u64,
}

impl Entity {
    pub fn kind(&self) -> Option<Kind> {
        if let Noun::Object(kind) = self.noun? { Some(kind) } else { None }
    }

    pub fn can_be_argument(&self) -> bool {
        self.kind().is_some_and(|kind| matches!(kind.class(), Class::Memory | Class::Sampler))
    }

    /// A name such as `buffer#3`, which is the same in every run of a program.
    pub fn numbered(&self) -> Option<String> {
        Some(format!("{}#{}", self.noun?.name(), self.ordinal?))
    }

    fn given_name(&self) -> Option<&String> {
        let Given { handle, event, callback } = self.given.as_deref()?;
        let is_map = self.function.maps() && self.kind() != Some(Kind::Mapping);
        handle.as_ref().filter(|_| !is_map).or(event.as_ref()).or(callback.as_ref())
    }

    /// An operation's address is the application's to choose, and says nothing.
    fn telling_address(&self) -> Option<&Address> {
        self.address.as_ref().filter(|_| self.function.makes() != Some(Kind::Operation))
    }

    pub fn name(&self) -> Option<String> {
        let call = || {
            let line = self.site.line.filter(|_| self.kind() == Some(Kind::Operation))?;
            Some(format!("{} of line {line}", self.function))
        };
        let address = || self.telling_address().map(Address::to_string);
        self.numbered().or_else(|| self.given_name().cloned()).or_else(address).or_else(call)
    }
}

pub(super) struct Names {
    pub source: Source,
    entities: HashMap<Id, Entity>,
    pub by_name: HashMap<Address, Id>,
    /// What was last seen at each address: `None` if it came from a call that the model could not
    /// follow. A program's memory and objects share addresses over time, so its SVM is kept apart.
    by_address: [HashMap<Address, Option<Id>>; 2],
    /// Mapped pointers need not be unique: `(memory object, mapping)`, oldest first.
    pub mappings: HashMap<Address, Vec<(Id, Id)>>,
    pub callbacks: HashMap<u64, Id>,
    /// The commands of native kernels that have not begun, by the numbers of their functions.
    pub native_kernels: HashMap<u64, Id>,
    pub has_seen_first_device: bool,
    /// What the text calls each process of a job.
    pub owners: HashMap<u64, String>,
    /// How many things there have been of each noun.
    tally: HashMap<Noun, u64>,
    calls: u64,
    sweep_at: usize,
}

impl Names {
    pub fn new(source: Source) -> Names {
        let (entities, by_name, by_address, mappings, callbacks, native_kernels, tally) =
            Default::default();
        Names {
            source,
            entities,
            by_name,
            by_address,
            mappings,
            callbacks,
            native_kernels,
            has_seen_first_device: false,
            owners: HashMap::default(),
            tally,
            calls: 0,
            sweep_at: SLACK,
        }
    }

    pub fn next_id(&mut self) -> Id {
        self.calls += 1;
        Id::nth(self.calls)
    }

    pub fn add(&mut self, id: Id, function: Function, site: Site) -> &mut Entity {
        let entity = Entity {
            function,
            site,
            process: None,
            given: None,
            noun: None,
            ordinal: None,
            address: None,
            size: 0,
            reuses_address: false,
            created: site.record,
            released: None,
            released_by: None,
            has_destructor: false,
            destroyed: None,
            number: None,
            target: None,
            is_unseen: false,
            is_void: false,
            succeeded: None,
            callback_has_returned: false,
            touched: self.calls,
        };
        self.entities.entry(id).insert_entry(entity).into_mut()
    }

    pub fn get(&self, id: Id) -> Option<&Entity> {
        self.entities.get(&id)
    }

    pub fn all(&self) -> impl Iterator<Item = (Id, &Entity)> {
        self.entities.iter().map(|(&id, entity)| (id, entity))
    }

    pub fn update(&mut self, id: Id, change: impl FnOnce(&mut Entity)) {
        self.entities.get_mut(&id).map(change);
    }

    pub fn remove(&mut self, id: Id) {
        self.entities.remove(&id);
    }

    /// Says what an entity is, and gives it the next number of that noun.
    pub fn classify(&mut self, id: Id, noun: Noun) {
        let count = self.tally.entry(noun).or_default();
        *count += 1;
        let ordinal = (self.source == Source::Program).then_some(*count);
        self.update(id, |entity| (entity.noun, entity.ordinal) = (Some(noun), ordinal));
    }

    pub fn counted(&self, kind: Kind) -> u64 {
        self.tally.get(&Noun::Object(kind)).copied().unwrap_or(0)
    }

    pub fn note_release(&mut self, id: Id, site: Site) {
        let now = self.calls;
        self.update(id, |entity| (entity.released, entity.touched) = (Some(site), now));
    }

    fn space(&self, class: Class) -> usize {
        usize::from(class == Class::Svm && self.source == Source::Program)
    }

    /// What a name or an address stands for: nothing if it has never been seen, and `Some(None)` if
    /// it is something that the model does not follow.
    pub fn at(&self, class: Class, address: &Address) -> Option<Option<Id>> {
        let named = if self.by_name.is_empty() { None } else { self.by_name.get(address) };
        named.map(|&id| Some(id)).or_else(|| self.occupant(class, address))
    }

    pub fn occupant(&self, class: Class, address: &Address) -> Option<Option<Id>> {
        self.by_address[self.space(class)].get(address).copied()
    }

    /// Gives an address to a new occupant, and says what it held before.
    pub fn occupy(&mut self, class: Class, address: Address, id: Option<Id>) -> Option<Id> {
        self.has_seen_first_device |= id == Some(Id::FIRST_DEVICE);
        self.by_address[self.space(class)].insert(address, id).flatten()
    }

    pub fn identify(&self, address: &Address, param: Option<Param>) -> Option<Id> {
        let mapping = || Some(self.mappings.get(address)?.last()?.1);
        let of_class = |class| self.at(class, address).flatten();
        match param.map(Param::ty) {
            Some(Type::Handle(Class::Mapping)) => {
                self.by_name.get(address).copied().or_else(mapping)
            }
            Some(Type::Handle(class) | Type::Handles(class)) => of_class(class),
            Some(_) => of_class(Class::Memory),
            // A result is the newest thing at its address.
            None => [mapping(), of_class(Class::Memory), of_class(Class::Svm)].into_iter().max()?,
        }
    }

    pub fn callback(&self, number: u64) -> Option<Id> {
        self.callbacks.get(&number).copied()
    }

    /// What a finding's text calls something.
    pub fn describe(&self, id: Id) -> String {
        let Some(entity) = self.get(id) else {
            return match self.callbacks.iter().find(|&(_, &other)| other == id) {
                Some((number, _)) => format!("callback {number}"),
                None if id == Id::FIRST_DEVICE => "the first device".to_owned(),
                None => "an object deleted long before".to_owned(),
            };
        };
        let (function, Site { record, line, .. }) = (entity.function, entity.site);
        let call = || match line {
            Some(line) => format!("the {function} of line {line}"),
            None if self.source == Source::Program
                && function.operation() == Operation::SetArgument =>
            {
                format!("a call of {function}")
            }
            None if self.source == Source::Program && entity.succeeded.is_none() => {
                format!("the {function} in progress")
            }
            None => format!("the {function} of trace line {record}"),
        };
        let owner = entity.process.and_then(|process| self.owners.get(&process));
        let is_one_of_many = self.owners.len() > 1;
        let owned = |name| match owner.filter(|_| is_one_of_many) {
            Some(owner) => format!("{name} of {owner}"),
            None => name,
        };
        (entity.numbered().map(owned))
            .or_else(|| entity.given_name().map(|name| format!("`{name}`")))
            .or_else(|| entity.telling_address().map(Address::to_string))
            .unwrap_or_else(call)
    }

    /// The call that made something, as a party to a finding.
    pub fn maker(&self, id: Id) -> Option<Related> {
        let entity =
            self.get(id).filter(|entity| !entity.kind().is_some_and(Kind::is_permanent))?;
        Some(self.related(id, entity.function, entity.site))
    }

    pub fn related(&self, id: Id, call: Function, Site { record, line, stack }: Site) -> Related {
        Related { call, name: self.describe(id), record, line, at: Vec::new(), stack }
    }

    pub fn history(&self, id: Id, state: &State) -> Option<History> {
        let entity = self.get(id)?;
        let kind = entity.kind().filter(|kind| !kind.is_permanent())?;
        // A queued free gives up its allocation before it runs.
        let is_given_up = kind == Kind::Svm || !state.is_valid(id);
        Some(History {
            id,
            name: entity.name().unwrap_or_else(|| self.describe(id)),
            kind,
            created: entity.created,
            released: entity.released.filter(|_| is_given_up).map(|site| site.record),
            has_destructor: entity.has_destructor,
            destroyed: entity.destroyed,
        })
    }

    /// Whether a sweep would keep it even if nothing else did.
    pub fn is_recent(&self, id: Id) -> bool {
        self.get(id).is_some_and(|entity| entity.touched >= self.calls.saturating_sub(RECENT_CALLS))
    }

    pub fn needs_sweep(&self) -> bool {
        self.len() >= self.sweep_at
    }

    /// Forgets what is not `alive`, is no kernel's argument, and has no recent address to misuse.
    /// Gives whether it had to forget addresses that may still be valid.
    pub fn sweep(&mut self, alive: impl Fn(Id) -> bool, arguments: &HashSet<Id>) -> bool {
        let horizon = self.calls.saturating_sub(RECENT_CALLS);
        let old_arguments = self.deleted_arguments(&alive);
        retain(&mut self.entities, |id, entity| {
            id.call_number().is_none()
                || entity.touched >= horizon
                || old_arguments.contains(id)
                || arguments.contains(id)
                || alive(*id)
        });
        let is_known = |id: Id| id.call_number().is_none() || self.entities.contains_key(&id);
        retain(&mut self.by_name, |_, &id| is_known(id));
        retain(&mut self.callbacks, |_, &id| is_known(id) || alive(id));
        retain(&mut self.native_kernels, |_, &command| alive(command));
        // Nothing says when an unknown object dies.
        let unknown = self.by_address.iter().flat_map(HashMap::values).filter(|id| id.is_none());
        let is_crowded = unknown.count() >= SLACK;
        for addresses in &mut self.by_address {
            retain(addresses, |_, id| id.map_or(!is_crowded, is_known));
        }
        self.sweep_at = 2 * self.len() + SLACK;
        is_crowded
    }

    fn deleted_arguments(&self, alive: impl Fn(Id) -> bool) -> HashSet<Id> {
        let addressed = self.by_address[0].values().filter(|_| self.source == Source::Program);
        let entities = addressed.filter_map(|&id| Some((id?, self.get(id?)?)));
        let deleted = entities.filter(|&(id, entity)| entity.can_be_argument() && !alive(id));
        let mut by_age: Vec<(u64, Id)> = deleted.map(|(id, entity)| (entity.touched, id)).collect();
        by_age.sort_unstable();
        by_age.into_iter().rev().take(RECENT_ARGUMENTS).map(|(_, id)| id).collect()
    }

    fn len(&self) -> usize {
        let addresses: usize = self.by_address.iter().map(HashMap::len).sum();
        self.entities.len().max(addresses).max(self.callbacks.len()).max(self.by_name.len())
    }
}

/// [`HashMap::retain`] leaves marks where it has removed entries, which in time make the map grow.
pub(super) fn retain<K: Eq + Hash, V>(map: &mut HashMap<K, V>, keep: impl Fn(&K, &V) -> bool) {
    let kept: Vec<(K, V)> = map.drain().filter(|(key, value)| keep(key, value)).collect();
    map.extend(kept);
}
