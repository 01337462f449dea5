//! The objects of a job. Each gets a handle of its own, since processes may use the same addresses.

use super::addresses::Vector;
use super::expected::Expected;
use super::translator::{OpenCall, Purpose, Translator};
use foldhash::{HashMap, HashSet};
use tenure_layer::fabric::abi;
use tenure_layer::fabric::wire::*;
use tenure_model::{Flag, Function, MIN_MULTI_RECV, Param, Version};

pub(super) type Handle = u64;

pub(super) struct Object {
    process: u64,
    /// The judge knows it, and for an endpoint gets all its transfers.
    pub is_followed: bool,
    pub is_closed: bool,
    pub detail: Detail,
}

pub(super) enum Detail {
    /// A fabric or a domain.
    Parent,
    Vector(Vector),
    Queue(Queue),
    Counter(Counter),
    Endpoint(Box<Endpoint>),
    Other,
}

#[derive(Default)]
pub(super) struct Queue {
    pub format: u64,
    /// Some of its entries are of operations that are not followed.
    pub has_strays: bool,
}

#[derive(Default)]
pub(super) struct Counter {
    /// Only one thread's reads have a known order.
    reader: Option<u64>,
    counts_sends: bool,
    /// Why its value is not judged.
    doubt: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct Endpoint {
    pub opened: OpenedEndpoint,
    pub vector: Option<Handle>,
    /// For sends and for receives.
    pub queues: [Option<Handle>; 2],
    pub is_selective: [bool; 2],
    /// The program may learn from a counter that a send has ended.
    pub counts_sends: bool,
    pub is_enabled: bool,
    pub name: Box<[u8]>,
    pub knows_minimum: bool,
    /// The provider may hold its latest post back until the next.
    pub expects_more: bool,
    pub expected: Expected,
    /// The peeks that have missed since one last found a message.
    pub misses: HashSet<[u64; 4]>,
    /// By its context, each peek that has reserved a message.
    pub reservations: HashMap<u64, u64>,
}

impl Endpoint {
    /// The bits of a tag that its `mem_tag_format` leaves out. Small values name formats instead.
    pub fn reserved_bits(&self) -> u64 {
        let format = self.opened.tag_format;
        if format <= 1 << 16 { 0 } else { !(u64::MAX >> format.leading_zeros()) }
    }
}

#[derive(Default)]
pub(super) struct Objects {
    /// A closed object stays until its address is used again.
    by_address: HashMap<(u64, u64), Handle>,
    all: HashMap<Handle, Object>,
    /// The endpoints that are enabled.
    pub by_name: HashMap<Box<[u8]>, Handle>,
}

macro_rules! detail {
    ($($function:ident: $variant:ident),*) => {$(
        pub fn $function(&mut self, handle: Handle) -> Option<&mut $variant> {
            match &mut self.all.get_mut(&handle)?.detail {
                Detail::$variant(detail) => Some(detail),
                _ => None,
            }
        }
    )*};
}

impl Objects {
    detail!(vector: Vector, queue: Queue, counter: Counter, endpoint: Endpoint);

    pub fn get_mut(&mut self, handle: Handle) -> Option<&mut Object> {
        self.all.get_mut(&handle)
    }

    pub fn is_followed(&self, handle: Handle) -> bool {
        self.all.get(&handle).is_some_and(|object| object.is_followed)
    }

    pub fn is_open(&self, handle: Handle) -> bool {
        self.all.get(&handle).is_some_and(|object| !object.is_closed)
    }

    /// The open objects that pass a test, oldest first.
    pub fn select(&self, is_meant: impl Fn(&Object) -> bool) -> Vec<Handle> {
        let open = self.all.iter().filter(|(_, object)| !object.is_closed && is_meant(object));
        let mut handles = Vec::from_iter(open.map(|(&handle, _)| handle));
        handles.sort_unstable();
        handles
    }

    pub fn endpoints(&self, is_meant: impl Fn(&Endpoint) -> bool) -> Vec<Handle> {
        self.select(|object| matches!(&object.detail, Detail::Endpoint(own) if is_meant(own)))
    }

    pub fn of_process(&self, process: u64) -> Vec<Handle> {
        self.select(|object| object.process == process)
    }

    pub fn forget_process(&mut self, process: u64) {
        self.by_address.retain(|&(owner, _), _| owner != process);
        self.all.retain(|_, object| object.process != process);
    }
}

impl Translator {
    /// The object at an address of the current process.
    pub fn object(&mut self, address: u64) -> Option<Handle> {
        let handle = self.objects.by_address.get(&(self.process(), address)).copied();
        if handle.is_none() {
            self.go_blind("a process uses an object that it has not opened, as after a fork");
        }
        handle
    }

    fn go_blind(&mut self, why: &str) {
        self.omit("an endpoint's messages", why);
        if !std::mem::replace(&mut self.is_blind, true) {
            self.objects.endpoints(|_| true).into_iter().for_each(|own| self.unfollow(own, why));
        }
    }

    fn add(&mut self, address: u64, detail: Detail, is_followed: bool) -> Handle {
        let (handle, process) = (self.next_serial(), self.process());
        if let Some(old) = self.objects.by_address.insert((process, address), handle) {
            self.finish_close(old);
            self.objects.all.remove(&old);
        }
        self.objects.all.insert(handle, Object { process, is_followed, is_closed: false, detail });
        handle
    }

    pub fn open(&mut self, opened: &Opened) {
        let class = Class::ALL.get(opened.class as usize).copied().unwrap_or(Class::Other);
        let (function, detail) = match class {
            Class::Fabric => (Function::FiFabric, Detail::Parent),
            Class::Domain => (Function::FiDomain, Detail::Parent),
            Class::Vector => (Function::FiAvOpen, Detail::Vector(Vector::default())),
            Class::Queue => (
                Function::FiCqOpen,
                Detail::Queue(Queue { format: opened.detail, has_strays: false }),
            ),
            Class::Counter => (Function::FiCntrOpen, Detail::Counter(Counter::default())),
            Class::Endpoint | Class::Other => {
                self.add(opened.object, Detail::Other, false);
                return;
            }
        };
        let parent = (class != Class::Fabric).then(|| self.object(opened.parent));
        let args = match (class, parent.flatten()) {
            (Class::Domain, Some(fabric)) => {
                let is_automatic = opened.detail == abi::PROGRESS_AUTO;
                vec![(Param::Fabric, fabric), (Param::Progress, is_automatic.into())]
            }
            (_, domain) => Vec::from_iter(domain.map(|domain| (Param::Domain, domain))),
        };
        let is_followed =
            parent.is_none_or(|parent| parent.is_some_and(|own| self.objects.is_followed(own)));
        let handle = self.add(opened.object, detail, is_followed);
        if is_followed {
            self.window.call(opened.stack, function, &args, handle);
        }
    }

    fn obstacle(&mut self, opened: &OpenedEndpoint) -> Option<&'static str> {
        let version = match opened.kind {
            abi::EP_RDM => Version::Rdm,
            abi::EP_DGRAM => Version::Dgram,
            _ => return Some("it is a connected endpoint"),
        };
        let directs_in_part = abi::TAGGED_DIRECTED_RECV | abi::EXACT_DIRECTED_RECV;
        let obstacles = [
            (
                self.version.is_some_and(|first| first != version),
                "the program has endpoints of two types, and only the first is followed",
            ),
            (
                version == Version::Rdm && opened.order & abi::ORDER_SAS == 0,
                "it has no FI_ORDER_SAS",
            ),
            (opened.mode & abi::MSG_PREFIX != 0, "it has FI_MSG_PREFIX"),
            (opened.mode & abi::BUFFERED_RECV != 0, "it has FI_BUFFERED_RECV"),
            (opened.caps & abi::SOURCE_ERR != 0, "it has FI_SOURCE_ERR"),
            (
                opened.caps & abi::DIRECTED_RECV == 0 && opened.caps & directs_in_part != 0,
                "it directs only some kinds of receive",
            ),
            (self.member().placement.spans_hosts, "some ranks are on other hosts"),
        ];
        let obstacle = obstacles.into_iter().find_map(|(holds, why)| holds.then_some(why));
        if obstacle.is_none() && self.version.replace(version).is_none() {
            self.window.note(tenure_judge::Note::Job { version, provider: None });
        }
        obstacle
    }

    pub fn open_endpoint(&mut self, opened: &OpenedEndpoint) {
        let domain = self.object(opened.parent).filter(|&own| self.objects.is_followed(own));
        let obstacle = self.obstacle(opened);
        obstacle.into_iter().for_each(|why| self.omit("an endpoint's messages", why));
        let domain = domain.filter(|_| obstacle.is_none() && !self.is_blind);
        let detail =
            Detail::Endpoint(Box::new(Endpoint { opened: *opened, ..Endpoint::default() }));
        let handle = self.add(opened.object, detail, domain.is_some());
        let Some(domain) = domain else { return };
        // Attributes that a program has filled in by itself may leave the limit out.
        let inject_size = if opened.inject_size == 0 { u64::MAX } else { opened.inject_size };
        let is_directed = opened.caps & abi::DIRECTED_RECV != 0;
        let args = [
            (Param::Domain, domain),
            (Param::Directed, is_directed.into()),
            (Param::InjectSize, inject_size),
        ];
        self.window.call(opened.stack, Function::FiEndpoint, &args, handle);
        if opened.caps & abi::HMEM != 0 {
            self.drop_check(
                "the bytes of messages",
                "an endpoint has FI_HMEM, so they may be a device's",
            );
        }
    }

    pub fn bind(&mut self, &Bound { stack, endpoint, resource, flags }: &Bound) {
        let Some(handle) = self.object(endpoint) else { return };
        // An event queue or a memory region is not even recorded.
        let Some(&resource) = self.objects.by_address.get(&(self.process(), resource)) else {
            return;
        };
        let Some(Object { detail, is_closed: false, .. }) = self.objects.all.get_mut(&resource)
        else {
            return;
        };
        let directions = [flags & abi::SEND != 0, flags & abi::RECV != 0];
        let is_selective = flags & abi::SELECTIVE_COMPLETION != 0;
        let class = match detail {
            Detail::Vector(_) => Class::Vector,
            Detail::Queue(_) => Class::Queue,
            Detail::Counter(counter) => {
                counter.counts_sends |= directions[0];
                counter.doubt = counter.doubt.or(match flags & !abi::SEND {
                    0 => None,
                    abi::RECV => Some("it counts receives"),
                    _ => Some("it counts more than sends"),
                });
                Class::Counter
            }
            _ => return self.unfollow(handle, "it has a shared context"),
        };
        let Some(own) = self.objects.endpoint(handle) else { return };
        match class {
            Class::Vector => own.vector = Some(resource),
            Class::Counter => own.counts_sends |= directions[0],
            _ => (0..2).filter(|&half| directions[half]).for_each(|half| {
                (own.queues[half], own.is_selective[half]) = (Some(resource), is_selective);
            }),
        }
        if !self.objects.is_followed(resource) {
            self.unfollow(handle, "it is bound to an object that is not followed");
        }
        if !self.objects.is_followed(handle) {
            return self.doubt_queues_of(handle);
        }
        // To the model, no direction means both.
        if class == Class::Vector || directions.contains(&true) {
            let named = [
                (directions[0], Flag::Transmit),
                (directions[1], Flag::Recv),
                (is_selective && class == Class::Queue, Flag::SelectiveCompletion),
            ];
            let flags = named
                .iter()
                .filter(|&&(is_set, _)| is_set && class != Class::Vector)
                .map(|(_, flag)| flag.bit())
                .sum();
            let args = [(Param::Endpoint, handle), (Param::Fid, resource), (Param::Flags, flags)];
            self.window.call(stack, Function::FiEpBind, &args, 0);
        }
    }

    pub fn doubt_queues_of(&mut self, endpoint: Handle) {
        let queues = self.objects.endpoint(endpoint).map(|own| own.queues).unwrap_or_default();
        for queue in queues.into_iter().flatten() {
            self.objects.queue(queue).into_iter().for_each(|queue| queue.has_strays = true);
        }
    }

    pub fn enable(&mut self, &Enabled { stack, endpoint, min_multi_recv }: &Enabled, name: &[u8]) {
        let Some(handle) = self.object(endpoint) else { return };
        let Some(own) = self.objects.endpoint(handle).filter(|own| !own.is_enabled) else { return };
        own.is_enabled = true;
        if own.vector.is_none() || own.queues.contains(&None) {
            self.unfollow(handle, "it lacks an address vector, or a queue for one direction");
        }
        self.set_minimum(stack, endpoint, min_multi_recv);
        if self.objects.is_followed(handle) {
            self.window.call(stack, Function::FiEnable, &[(Param::Endpoint, handle)], 0);
        }
        self.publish(handle, name);
    }

    pub fn set_minimum(&mut self, stack: u64, endpoint: u64, minimum: u64) {
        let Some(handle) = self.object(endpoint).filter(|_| minimum != u64::MAX) else { return };
        let Some(own) = self.objects.endpoint(handle) else { return };
        let is_news =
            std::mem::replace(&mut own.knows_minimum, true) || minimum != u64::from(MIN_MULTI_RECV);
        if is_news && self.objects.is_followed(handle) {
            let args = [(Param::Endpoint, handle), (Param::MinMultiRecv, minimum)];
            self.window.call(stack, Function::FiSetopt, &args, 0);
        }
    }

    pub fn close(&mut self, &Closing { stack, object }: &Closing) {
        // A child may close what it has inherited.
        let Some(&handle) = self.objects.by_address.get(&(self.process(), object)) else { return };
        let judged = self.objects.is_followed(handle).then_some(handle);
        if judged.is_some() {
            self.window.enter(stack, Function::FiClose, &[(Param::Fid, handle)]);
        }
        // Only a post ends with its endpoint's following, so this call is on no handle.
        self.thread().call =
            Some(OpenCall { judged: judged.map(|_| 0), purpose: Purpose::Close(handle) });
    }

    pub fn finish_close(&mut self, handle: Handle) {
        let Some(object) = self.objects.all.get_mut(&handle) else { return };
        object.is_closed = true;
        match &mut object.detail {
            Detail::Endpoint(own) => {
                if self.objects.by_name.get(&own.name) == Some(&handle) {
                    self.objects.by_name.remove(&own.name);
                }
                (own.expected, own.misses, own.reservations) = Default::default();
                self.orphan_operations(handle);
            }
            Detail::Queue(_) => self.contexts.forget_queue(handle),
            Detail::Vector(vector) => *vector = Vector::default(),
            _ => {}
        }
    }

    pub fn count(&mut self, &Counted { stack, counter, value, waited }: &Counted) {
        let Some(handle) = self.object(counter).filter(|&own| self.objects.is_followed(own)) else {
            return;
        };
        if let Some(why) = self.doubt_about_counter(handle, value) {
            return self.drop_check("a counter's value", why);
        }
        if waited == 0 {
            self.window.enter(stack, Function::FiCntrRead, &[(Param::Counter, handle)]);
            let returned = tenure_judge::Returned::new(0).value(value as i32);
            self.window.push(super::window::Step::Leave(returned));
        } else {
            let args = [(Param::Counter, handle), (Param::Threshold, value)];
            self.window.call(stack, Function::FiCntrWait, &args, 0);
        }
    }

    pub fn doubt_about_counter(&mut self, handle: Handle, value: u64) -> Option<&'static str> {
        let (thread, has_omissions) = (self.window.thread, self.has_omissions);
        let counter = self.objects.counter(handle)?;
        let doubts = [
            (!counter.counts_sends, "it counts no sends"),
            (has_omissions, "it may count transfers that are not followed"),
            (*counter.reader.get_or_insert(thread) != thread, "several threads read it"),
            (i32::try_from(value).is_err(), "it is past 2^31"),
        ];
        counter.doubt =
            counter.doubt.or(doubts.into_iter().find_map(|(holds, why)| holds.then_some(why)));
        counter.doubt
    }

    pub fn note_unmodelled(&mut self, &Unmodelled { object, feature }: &Unmodelled) {
        let (Some(handle), Some(&feature)) =
            (self.object(object), Feature::ALL.get(feature as usize))
        else {
            return;
        };
        let what = match feature {
            Feature::Rma => "RMA",
            Feature::Atomics => "atomics",
            Feature::Collectives => "libfabric's collectives",
            Feature::ScalableEndpoint => "scalable endpoints",
            Feature::SharedContext => "shared contexts",
            Feature::PeerEndpoint => "fi_endpoint2",
            Feature::SetCounter | Feature::CountedBytes => {
                let why = if feature == Feature::SetCounter {
                    "the program changes it"
                } else {
                    "it counts bytes"
                };
                return self
                    .objects
                    .counter(handle)
                    .into_iter()
                    .for_each(|counter| counter.doubt = Some(why));
            }
            Feature::UnknownFormat => {
                return self.unfollow_users_of(handle, "its queue's entries have no stated format");
            }
            Feature::Alias => return self.go_blind("the program makes an alias of an endpoint"),
            Feature::SpecialVector => {
                return self.go_blind("an address vector is shared or asynchronous, has identifiers or keys of the program's, or does not give its addresses");
            }
            Feature::Unhooked => {
                return self.go_blind("the hook could not enter a provider's tables");
            }
        };
        self.member().has_unseen_operations = true;
        self.omit(
            what,
            "the model does not have this, but messages on ordinary endpoints are still judged",
        );
    }

    pub fn unfollow_users_of(&mut self, queue: Handle, why: &str) {
        for endpoint in self.objects.endpoints(|own| own.queues.contains(&Some(queue))) {
            self.unfollow(endpoint, why);
        }
    }
}
