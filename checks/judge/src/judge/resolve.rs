//! From a trace's addresses and names to the model's calls and answers.

use super::coverage::Source;
use super::names::{Address, Names, Noun};
use super::process::{Entry, Exit, Process};
use crate::trace::completion::Recorded;
use tenure_model::*;

impl Process {
    /// Binds a call's handles to the objects that they stand for at its entry. A handle of unknown
    /// origin is left out, and the call is marked as having had one.
    pub(super) fn resolve(&mut self, written: &Call<Option<Address>>) -> Call {
        let (function, is_program) = (written.function, self.names.source == Source::Program);
        let mut call = Call::new(self.names.next_id(), function);
        call.has_unknown_arguments = is_program;
        let mut lacks_some = false;
        let pointer = written.handles(Param::Host).first().filter(|_| is_program);
        let host = pointer.and_then(|pointer| self.host_memory(pointer.as_ref()?));
        let lacks_host = pointer.is_some() && host.is_none();
        for (param, value) in written.args() {
            let mut handle = |class, address: &Option<Address>| {
                let handle = self.handle(function, class, address.as_ref());
                // Memory that the driver never allocated has no lifetime to speak of.
                lacks_some |= handle.is_none() && class != Class::Svm;
                handle
            };
            let sets_argument = function.operation() == Operation::SetArgument;
            let value = match (param.ty(), value) {
                (Type::Handle(Class::Mapping), _) => None,
                (Type::Handle(Class::Host), _) if is_program => host.map(Value::Handle),
                // They count from a start that is not known.
                _ if param == Param::HostBytes && lacks_host => None,
                (Type::KernelArgument, Value::Handle(word))
                    if may_be_number(written, is_program) =>
                {
                    Some(Value::Handle(self.handle_or_number(word.as_ref())))
                }
                (Type::KernelArgument, Value::Handle(address)) => {
                    Some(Value::Handle(handle(Class::Memory, address).unwrap_or(Handle::Null)))
                }
                (Type::Handle(Class::Svm), Value::Handle(address)) if sets_argument => {
                    Some(Value::Handle(handle(Class::Svm, address).unwrap_or(Handle::Null)))
                }
                (Type::Handle(class), Value::Handle(address)) => {
                    handle(class, address).map(Value::Handle)
                }
                (Type::Handles(class), Value::Handles(all)) => {
                    Some(Value::Handles(all.iter().filter_map(|one| handle(class, one)).collect()))
                }
                _ => Some(value.map(|_| Handle::Garbage)),
            };
            value.into_iter().for_each(|value| call.set(param, value));
        }
        if let Some(pointer) = written.handles(Param::Mapping).first() {
            match self.claim_mapping(&call, pointer.as_ref()) {
                Some(mapping) => call.set(Param::Mapping, Value::Handle(mapping)),
                None => lacks_some = true,
            }
        }
        match function {
            _ if !is_program => {}
            // In a scenario, no list at all stands for the first device.
            Function::CreateContext if call.get(Param::Devices).is_none() => {
                call.set(Param::Devices, Value::Handles(Vec::new()));
            }
            Function::GetDeviceIDs => {
                call.set(Param::Index, Value::Number(self.names.counted(Kind::RootDevice) as i32));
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

    /// `None` if the handle may be valid, and the trace does not show where it came from.
    fn handle(
        &self,
        function: Function,
        class: Class,
        address: Option<&Address>,
    ) -> Option<Handle> {
        let Some(address) = address else { return Some(Handle::Null) };
        let may_be_unseen = self.coverage.unseen.contains(&class);
        match self.names.at(class, address) {
            // An unseen call may have put a new object where a released one was.
            Some(id) => {
                id.filter(|&id| !may_be_unseen || self.state().is_valid(id)).map(Handle::Of)
            }
            None => {
                let frees =
                    function.operation() == Operation::SvmFree || function.has(Effect::Frees);
                let needs_no_call = match class {
                    _ if self.names.source == Source::Scenario => false,
                    // Queries that are not modelled hand these out.
                    Class::Platform | Class::Device => true,
                    // A device may be able to use any of the host's memory.
                    Class::Svm => !frees,
                    _ => false,
                };
                (!(needs_no_call || may_be_unseen || self.coverage.has_gaps))
                    .then_some(Handle::Garbage)
            }
        }
    }

    /// The mapping or the allocation that starts here, and that a program's host pointer lies in.
    fn host_memory(&self, start: &Address) -> Option<Handle> {
        let mapping = self.names.mappings.get(start).and_then(|all| Some(all.last()?.1));
        let id = mapping.or_else(|| self.names.at(Class::Svm, start)?)?;
        self.state().is_valid(id).then_some(Handle::Of(id))
    }

    /// Any eight bytes may be a number, unless they are the address of something that fits.
    fn handle_or_number(&self, word: Option<&Address>) -> Handle {
        let entity = word.and_then(|word| self.names.get(self.names.at(Class::Memory, word)??));
        let class =
            entity.filter(|entity| entity.can_be_argument()).and_then(|entity| entity.kind());
        let handle = class.and_then(|kind| self.handle(Function::SetKernelArg, kind.class(), word));
        handle.unwrap_or(Handle::Null)
    }

    /// Gives an unmap the mapping that it names, or the likeliest at its pointer: one whose map has
    /// ended, then one of its own queue, then the newest. No other unmap can then find that one by
    /// its pointer.
    fn claim_mapping(&mut self, unmap: &Call, pointer: Option<&Address>) -> Option<Handle> {
        let Some(pointer) = pointer else { return Some(Handle::Null) };
        let named = self.names.by_name.get(pointer).copied();
        let address = match named {
            Some(id) => self.names.get(id).and_then(|entity| entity.address.clone()),
            None => Some(pointer.clone()),
        };
        let is_meant = |&(memory, mapping): &(Id, Id)| {
            Some(memory) == unmap.object(Param::Memory) && named.is_none_or(|id| id == mapping)
        };
        let state = self.states.any();
        let likelihood = |mapping: Id| {
            let map = mapping.call_number().map(Id::nth);
            let queue = self.unmaps.queue_of(mapping);
            (map.is_some_and(|map| state.has_ended(map)), queue == unmap.object(Param::Queue))
        };
        let listed = address.as_ref().and_then(|address| self.names.mappings.get(address));
        let candidates: Vec<Id> =
            listed.into_iter().flatten().filter(|pair| is_meant(pair)).map(|pair| pair.1).collect();
        let chosen = candidates.iter().copied().max_by_key(|&mapping| likelihood(mapping));
        if candidates.len() > 1 {
            self.unmaps.note_guess(candidates.into_iter());
        }
        let claimed = address.zip(chosen).and_then(|(address, mapping)| {
            let mappings = self.names.mappings.get_mut(&address)?;
            mappings.retain(|&(_, other)| other != mapping);
            if mappings.is_empty() {
                self.names.mappings.remove(&address);
            }
            Some(mapping)
        });
        // The model has no mapping for a map that the driver should have refused.
        if named.is_none()
            && claimed.is_some_and(|id| !self.state().remembers(id))
            && self.ledger.standing.driver_failed
        {
            return None;
        }
        let unknown = (!self.coverage.misses_commands).then_some(Handle::Garbage);
        named.or(claimed).map(Handle::Of).or(unknown)
    }

    /// Makes a mapping one that an unmap can find by its pointer.
    pub(super) fn list_mapping(&mut self, memory: Id, mapping: Id) {
        if let Some(address) = self.names.get(mapping).and_then(|entity| entity.address.clone()) {
            let mappings = self.names.mappings.entry(address).or_default();
            if mappings.iter().all(|&(_, other)| other != mapping) {
                mappings.push((memory, mapping));
            }
        }
    }

    /// Remembers where a call was made, and the callback or operation that it registers.
    pub(super) fn introduce(&mut self, call: &Call, Entry { callback, site, given, .. }: Entry) {
        let target = callback.and(call.subject());
        let target = target.and_then(|id| Some((id, self.names.get(id)?.address.clone()?)));
        let entity = self.names.add(call.id, call.function, site);
        (entity.given, entity.target, entity.is_unseen) = (given, target, call.flag(Param::Unseen));

        let Some(number) = callback else { return };
        if call.function == Function::EnqueueNativeKernel && !call.flag(Param::Notify) {
            self.names.native_kernels.insert(number, call.id);
            return;
        }
        self.names.callbacks.insert(number, call.id);
        self.names.update(call.id, |entity| entity.number = Some(number));
        if call.function.operation() == Operation::Post {
            // The application chooses an operation's context, so it can use it during the post.
            self.names.classify(call.id, Noun::Object(Kind::Operation));
            self.bind_name(call.id, call.id, false);
        } else if call.function.makes().is_none() && call.function.operation() != Operation::Enqueue
        {
            // Otherwise the callback goes by the name of what the call makes.
            self.names.classify(call.id, Noun::Callback);
        }
        if let Some(object) = call.subject() {
            let is_destructor = call.function.operation() == Operation::SetDestructor;
            self.names.update(object, |entity| entity.has_destructor |= is_destructor);
        }
    }

    /// The reply that the model sees. It also binds the addresses of whatever the call has made.
    pub(super) fn reply(&mut self, line: usize, call: &Call, exit: &Exit) -> Reply {
        let (function, code, handle) = (call.function, exit.code, exit.handle.as_ref());
        if let Some(value) = exit.value.filter(|_| function.answers_number()) {
            return Reply { code, answer: Answer::Number(value) };
        }
        if let Some(info) = call.info().filter(|_| code == Code::SUCCESS) {
            return Reply::success(match (info.handle_class(), exit.queue_thread) {
                (Some(class), _) => Answer::Handle(self.answer(call, class, handle)),
                (None, Some(thread)) => Answer::Thread(Thread::Numbered(thread)),
                (None, None) => exit.value.map_or(Answer::Nothing, Answer::Number),
            });
        }
        if code != Code::SUCCESS && !(handle.is_some() && function.creates_despite_errors()) {
            let answer = handle.map_or(Answer::Nothing, |_| Answer::Created { reuses: None });
            return Reply { code, answer };
        }

        let mut answer = Answer::Nothing;
        match (handle, function.makes().zip(call.product())) {
            (Some(address), Some((kind, id))) => answer = self.bind(line, call, id, kind, address),
            (Some(address), None) if call.has_unknown_arguments => {
                self.names.occupy(Class::Memory, address.clone(), None);
            }
            _ => {}
        }
        if call.flag(Param::WantEvent) {
            let is_whole = handle.is_some() || function.makes().is_none();
            answer = match exit.event.as_ref().filter(|_| is_whole) {
                Some(address) => self.bind(line, call, call.id, Kind::Event, address),
                None => Answer::Nothing,
            };
        } else if function.operation() == Operation::Enqueue {
            self.names.classify(call.id, Noun::Command);
        }
        // An argument that is not known explains the error, and the object is there all the same.
        Reply { code: if call.has_unknown_arguments { Code::SUCCESS } else { code }, answer }
    }

    /// The object that a query has named. This may be the first sight of a scenario's device.
    fn answer(&mut self, query: &Call, class: Class, address: Option<&Address>) -> Handle {
        let Some(address) = address else { return Handle::Null };
        let mut known = self.names.occupant(class, address).flatten();
        if query.flag(Param::Unseen) && !known.is_some_and(|id| self.state().remembers(id)) {
            self.names.occupy(class, address.clone(), None);
        } else if known.is_none()
            && class == Class::Device
            && self.names.source == Source::Scenario
            && !self.names.has_seen_first_device
        {
            known = Some(Id::FIRST_DEVICE);
            self.names.occupy(class, address.clone(), known);
        }
        known.inspect(|&id| self.bind_name(query.id, id, false)).map_or(Handle::Garbage, Handle::Of)
    }

    /// Records the address that a call has given for `id`.
    pub(super) fn bind(
        &mut self,
        line: usize,
        call: &Call,
        id: Id,
        kind: Kind,
        address: &Address,
    ) -> Answer {
        let (class, unique) = (kind.class(), Answer::Created { reuses: None });
        self.bind_name(call.id, id, kind == Kind::Event);
        // The platform and root devices can be handed out any number of times.
        let is_same = |old: Id| {
            old == id
                || (kind.is_permanent()
                    && self.names.get(old).is_some_and(|old| old.kind() == Some(kind)))
        };
        let old = self.names.occupant(class, address).flatten().filter(|_| kind != Kind::Mapping);
        if old.is_some_and(is_same) {
            return unique;
        }
        if kind == Kind::RootDevice && call.has_unknown_arguments && !self.is_next_device(call) {
            self.names.occupy(class, address.clone(), None);
            return unique;
        }

        if id != call.id
            && let Some(maker) = self.names.get(call.id)
        {
            let (site, given) = (maker.site, maker.given.clone());
            self.names.add(id, call.function, site).given = given;
        }
        if kind != Kind::Operation {
            self.names.classify(id, Noun::Object(kind));
            self.names.update(id, |entity| entity.created = line);
        }
        self.names.update(id, |entity| {
            (entity.address, entity.reuses_address) = (Some(address.clone()), old.is_some());
        });
        if kind == Kind::Mapping {
            let memory = call.object(Param::Buffer).or(call.object(Param::Image));
            memory.into_iter().for_each(|memory| self.list_mapping(memory, id));
            self.unmaps.note_map(id, call);
            return unique;
        }
        self.names.occupy(class, address.clone(), Some(id));
        Answer::Created { reuses: old.filter(|_| !kind.is_permanent()) }
    }

    /// Lets the name that a call gives to its handle, or to its event, stand for `id`.
    fn bind_name(&mut self, call: Id, id: Id, is_event: bool) {
        let given = self.names.get(call).and_then(|entity| entity.given.as_deref());
        let name =
            given.and_then(|given| if is_event { &given.event } else { &given.handle }.as_ref());
        if let Some(name) = name.map(|name| Address::of_text(name)) {
            self.names.by_name.insert(name, id);
        }
    }

    /// Whether the identity that a call was given at its entry is still free.
    fn is_next_device(&self, call: &Call) -> bool {
        let next = self.names.counted(Kind::RootDevice);
        call.number(Param::Index) == Some(next as i32) && next < Id::ROOT_DEVICES
    }

    /// A call that the model could not follow may have handed out real objects all the same.
    pub(super) fn disclaim_products(&mut self, call: &Call, exit: Exit) {
        let class = call.function.makes().map_or(Class::Event, Kind::class);
        let products =
            [(call.product(), class, exit.handle), (Some(call.id), Class::Event, exit.event)];
        for (id, class, address) in products {
            if let Some((id, address)) = id.zip(address)
                && self.names.occupant(class, &address) == Some(Some(id))
                && !self.state().remembers(id)
            {
                self.names.occupy(class, address, None);
            }
        }
    }

    /// The handle that a callback was passed, unless there is nothing to compare it with. Its
    /// address may be a newer object's by now.
    pub(super) fn callback_argument(&self, id: Id, passed: Option<&Address>) -> Option<Handle> {
        let entity = self.names.get(id)?;
        let Some(passed) = passed.filter(|&passed| *passed != Address::Word(0)) else {
            return (entity.function.makes() != Some(Kind::Context)).then_some(Handle::Null);
        };
        // A call that makes an object hands that one to its callback, maybe before it returns.
        let (object, address) = match entity.function.operation() {
            Operation::Create(_) => (id, entity.address.as_ref().unwrap_or(passed)),
            _ => entity.target.as_ref().map(|(object, address)| (*object, address))?,
        };
        let other =
            || self.names.at(Class::Memory, passed).flatten().map_or(Handle::Garbage, Handle::Of);
        Some(if address == passed { Handle::Of(object) } else { other() })
    }
}

impl Names {
    /// A completion as the model sees it. `unsent` stands for a message that has no post so far.
    pub(super) fn completion(&self, recorded: &Recorded, unsent: Option<Id>) -> Completion {
        let mut completion = recorded.map(|_| Handle::Null, |&sent| self.callback(sent).or(unsent));
        if let Some(Some(source)) = &recorded.source {
            let message =
                if let Payload::Of(sent) = completion.message { Some(sent) } else { None };
            completion.source = self.source(&Address::of_text(source), message);
        }
        completion
    }

    /// The peer that a completion reports, unless that is in doubt. A message may outlive its
    /// sender, so an address that has been reused is good only if it was that of `message`'s.
    fn source(&self, address: &Address, message: Option<Id>) -> Option<Handle> {
        let sender = message.and_then(|sent| self.get(sent)?.target.as_ref());
        if let Some((sender, _)) = sender.filter(|(_, own)| own == address) {
            return Some(Handle::Of(*sender));
        }
        let newest = self.occupant(Class::Fid, address).and_then(|id| self.get(id?));
        let is_reused = newest.is_some_and(|entity| entity.reuses_address);
        let peer = self.at(Class::Fid, address).flatten();
        (!is_reused).then_some(peer.map_or(Handle::Garbage, Handle::Of))
    }
}

/// Whether nothing shows that the kernel's parameter takes an object.
pub(super) fn may_be_number<H>(set_argument: &Call<H>, is_program: bool) -> bool {
    is_program && !set_argument.flag(Param::IsObject)
}
