//! From a program's words to the model's calls and answers.

use super::moment::{Entry, Returned, scalar};
use super::registry::{Address, Noun, Registration, Registry, Tenant, Thing};
use tenure_model::{Answer, Call, Class, Code, Function, Handle, Id, Kind, Operation, Param};
use tenure_model::{Reply, Semantics, State, Type, Value};

/// What it takes to tell whether an address is a valid handle.
#[derive(Clone, Copy)]
pub(super) struct Lens<'a> {
    pub state: &'a State,
    pub semantics: &'a Semantics,
}

impl Registry {
    /// Binds a call's handles to the objects that they stand for at its entry. An unknown handle
    /// is left out, and the call is marked as having had one.
    pub fn resolve(&self, lens: Lens, id: Id, entry: Entry) -> Call {
        let mut call = Call::new(id, entry.function);
        let mut lacks_some = false;
        for (param, words) in entry.arguments() {
            let word = words[0].1;
            let mut handle = |class, word| {
                let handle = self.handle(lens, entry.function, class, word);
                // Memory that the driver never allocated has no lifetime to speak of.
                lacks_some |= handle.is_none() && class != Class::Svm;
                handle
            };
            let value = match param.ty() {
                Type::Handle(Class::Mapping) => None,
                Type::Handle(Class::Svm)
                    if entry.function.operation() == Operation::SetArgument =>
                {
                    Some(Value::Handle(handle(Class::Svm, word).unwrap_or(Handle::Null)))
                }
                Type::Handle(class) => handle(class, word).map(Value::Handle),
                Type::Handles(class) => Some(Value::Handles(
                    words.iter().filter_map(|it| handle(class, it.1)).collect(),
                )),
                Type::KernelArgument if entry.word(Param::IsObject) == Some(1) => {
                    Some(Value::Handle(handle(Class::Memory, word).unwrap_or(Handle::Null)))
                }
                Type::KernelArgument => Some(Value::Handle(self.kernel_argument(lens, word))),
                _ => scalar(param, word),
            };
            if let Some(value) = value {
                call.set(param, value);
            }
        }
        match entry.function {
            // In a scenario, no list at all stands for the first device.
            Function::CreateContext if call.get(Param::Devices).is_none() => {
                call.set(Param::Devices, Value::Handles(Vec::new()));
            }
            Function::GetDeviceIDs => {
                call.set(Param::Index, Value::Number(self.root_devices()));
                // Its devices are real, whichever platform they are of.
                lacks_some = false;
            }
            _ => {}
        }
        if lacks_some {
            call.set(Param::Unseen, Value::Flag(true));
        }
        call
    }

    fn handle(&self, lens: Lens, function: Function, class: Class, word: u64) -> Option<Handle> {
        if word == 0 {
            return Some(Handle::Null);
        }
        match self.tenants.get(&Address::new(class, word)) {
            // An unseen call may have put a new object where a released one was.
            Some(Tenant::Known(thing)) => {
                let is_stale = lens.semantics.may_hide(class) && !lens.state.is_valid(thing.id);
                (!is_stale).then_some(Handle::Of(thing.id))
            }
            Some(Tenant::Unknown) => None,
            None => {
                let can_be_valid = match class {
                    // Queries that are not modelled hand these out.
                    Class::Platform | Class::Device => true,
                    // A device may be able to use any of the host's memory.
                    Class::Svm => !matches!(function, Function::SvmFree | Function::EnqueueSvmFree),
                    _ => false,
                };
                (!(can_be_valid || self.has_gaps || lens.semantics.may_hide(class)))
                    .then_some(Handle::Garbage)
            }
        }
    }

    /// Any eight bytes may be a number, unless they are the address of something that fits.
    fn kernel_argument(&self, lens: Lens, word: u64) -> Handle {
        let handle = match self.known(Address::Handle(word)).map(|thing| thing.noun) {
            Some(noun @ Noun::Object(kind)) if noun.can_be_argument() => {
                self.handle(lens, Function::SetKernelArg, kind.class(), word)
            }
            _ => None,
        };
        handle.unwrap_or(Handle::Null)
    }

    /// Gives an unmap the newest mapping at its pointer, which no other unmap can then have.
    pub fn claim_mapping(
        &mut self,
        call: &mut Call,
        pointer: u64,
        semantics: &Semantics,
    ) -> Option<Thing> {
        let claimed = memory_of(call).and_then(|memory| {
            let mappings = self.mappings.get_mut(&(memory, pointer))?;
            let newest = mappings.pop();
            if mappings.is_empty() {
                self.mappings.remove(&(memory, pointer));
            }
            newest
        });
        self.homeless.extend(claimed);
        match claimed {
            Some(thing) => call.set(Param::Mapping, Value::Handle(Handle::Of(thing.id))),
            None if semantics.sees_every_command() => {
                call.set(Param::Mapping, Value::Handle(Handle::Garbage))
            }
            None => call.set(Param::Unseen, Value::Flag(true)),
        }
        claimed
    }

    pub fn keep_mapping(&mut self, call: &Call, mapping: Thing) {
        if let Some(memory) = memory_of(call) {
            self.mappings.entry((memory, mapping.address)).or_default().push(mapping);
        }
    }

    pub fn register(&mut self, number: u64, call: &Call, entry: Entry) {
        if call.function == Function::EnqueueNativeKernel {
            self.native_kernels.insert(number, call.id);
            return;
        }
        let thing = self.christen(call.id, Noun::Callback, call.function, entry.site);
        let address = call.function.required().first().and_then(|&param| entry.word(param));
        let target = call.first_handle().and_then(|it| it.id()).zip(address);
        let target = target.filter(|_| !call.flag(Param::Unseen));
        self.callbacks.insert(number, Registration { thing, target });
    }

    /// The reply that the model sees. It also names and houses whatever the call has made.
    pub fn reply(&mut self, lens: Lens, call: &Call, site: u64, returned: Returned) -> Reply {
        let Returned { code, handle, event, value } = returned;
        let function = call.function;
        if let Some(info) = call.info().filter(|_| code == Code::SUCCESS) {
            return Reply::success(match info.handle_class() {
                Some(_) => Answer::Handle(self.answer(lens, call, handle)),
                None => value.map_or(Answer::Nothing, Answer::Number),
            });
        }
        if code != Code::SUCCESS && !(handle != 0 && function.creates_despite_errors()) {
            let answer =
                if handle == 0 { Answer::Nothing } else { Answer::Created { reuses: None } };
            return Reply { code, answer };
        }

        let mut answer = Answer::Nothing;
        match function.makes().zip(call.product()) {
            _ if handle == 0 => {}
            Some((kind, id)) => answer = self.bind(call, id, kind, site, handle),
            None => drop(self.house(Address::Handle(handle), Tenant::Unknown)),
        }
        if call.flag(Param::WantEvent) {
            let is_whole = handle != 0 || function.makes().is_none();
            answer = match event != 0 && is_whole {
                true => self.bind(call, call.id, Kind::Event, site, event),
                false => Answer::Nothing,
            };
        } else if function.operation() == Operation::Enqueue {
            let command = self.christen(call.id, Noun::Command, function, site);
            self.homeless.push(command);
        }
        Reply::success(answer)
    }

    fn answer(&mut self, lens: Lens, query: &Call, word: u64) -> Handle {
        let address = Address::Handle(word);
        let known = self.known(address).map(|thing| thing.id);
        if word != 0
            && query.flag(Param::Unseen)
            && !known.is_some_and(|id| lens.state.remembers(id))
        {
            self.house(address, Tenant::Unknown);
        }
        if word == 0 { Handle::Null } else { known.map_or(Handle::Garbage, Handle::Of) }
    }

    /// Records the address that a call has given for `id`.
    pub fn bind(&mut self, call: &Call, id: Id, kind: Kind, site: u64, word: u64) -> Answer {
        let (address, noun) = (Address::new(kind.class(), word), Noun::Object(kind));
        let is_permanent = id.call_number().is_none();
        let is_old = |thing: &Thing| thing.id == id || (is_permanent && thing.noun == noun);
        let mut reuses = None;
        if kind == Kind::RootDevice
            && !self.is_next_device(call)
            && !self.known(address).is_some_and(is_old)
        {
            self.house(address, Tenant::Unknown);
        } else if kind == Kind::Mapping {
            let thing = self.christen(id, noun, call.function, site);
            self.keep_mapping(call, Thing { address: word, ..thing });
        } else if !((is_permanent || call.flag(Param::Notify))
            && self.known(address).is_some_and(is_old))
        {
            let thing = self.christen(id, noun, call.function, site);
            let old = self.house(address, Tenant::Known(Thing { address: word, ..thing }));
            reuses = old.filter(|_| !is_permanent);
        }
        Answer::Created { reuses }
    }

    fn root_devices(&self) -> i32 {
        self.counted(Noun::Object(Kind::RootDevice)) as i32
    }

    /// Whether the identity that a call was given at its entry is still free.
    fn is_next_device(&self, call: &Call) -> bool {
        let next = self.root_devices();
        call.number(Param::Index) == Some(next) && next < Id::ROOT_DEVICES as i32
    }
}

/// The memory object that a call maps or unmaps.
fn memory_of(call: &Call) -> Option<Id> {
    let params = [Param::Memory, Param::Buffer, Param::Image];
    params.iter().find_map(|&param| call.handles(param).first()?.id())
}
