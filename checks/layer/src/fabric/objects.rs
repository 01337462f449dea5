//! The objects that the program has opened, as opposed to those that providers open for themselves.

use super::wire::{Class, Feature};
use crate::peek;
use crate::thread::Local;
use crate::unwind::mix;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError};

/// More than libfabric has.
const CLASSES: u64 = 64;

/// It is never freed, and serves each later object at the same address.
#[derive(Default)]
pub(super) struct Object {
    address: usize,
    next: Option<&'static Object>,
    /// A [`Class`].
    class: AtomicU64,
    /// libfabric's own number for its class, which is its first word until it is freed.
    own_class: AtomicU64,
    pub is_closed: AtomicBool,
    /// A bit for each [`Feature`] that has been reported.
    noted: AtomicU32,
    pub facts: Facts,
}

/// Each class uses some of these.
#[derive(Default)]
pub(super) struct Facts {
    /// A fabric that has not been recorded yet: where it was opened, and a function of its provider.
    pub unrecorded: Mutex<Option<(u64, u64)>>,
    /// A queue's format of entries, or a domain's or a vector's format of addresses.
    pub format: AtomicU64,
    /// The length of a domain's or a vector's addresses, where their format does not give it.
    pub address_length: AtomicU64,
    /// An endpoint's default flags, for sends and for receives.
    pub op_flags: [AtomicU64; 2],
    pub is_selective: [AtomicBool; 2],
    pub caps: AtomicU64,
    /// How many threads are reading a queue.
    pub readers: AtomicU32,
    /// A blocking read of the queue may wait for several entries.
    pub has_threshold: AtomicBool,
    /// A counter's latest value.
    pub value: AtomicU64,
}

static BUCKETS: [AtomicPtr<Object>; 1024] = [const { AtomicPtr::new(std::ptr::null_mut()) }; 1024];

#[inline]
fn bucket(address: usize) -> &'static AtomicPtr<Object> {
    &BUCKETS[(mix(address as u64) >> 54) as usize]
}

#[inline]
fn newest_in(bucket: &AtomicPtr<Object>) -> Option<&'static Object> {
    // SAFETY: the pointer is NULL or that of a leaked object.
    unsafe { bucket.load(Acquire).as_ref() }
}

impl Object {
    #[inline]
    fn at(address: usize) -> Option<&'static Object> {
        std::iter::successors(newest_in(bucket(address)), |object| object.next)
            .find(|object| object.address == address)
    }

    /// The program's object on which a thread makes a call. Where it has closed one, a provider
    /// may have opened one of its own for a thread of its own, or the program one of another class.
    #[inline]
    pub fn called(address: usize, local: &Local) -> Option<&'static Object> {
        let is_another = |object: &Object| {
            let class = peek::word(address).unwrap_or(0) as u64;
            (1..CLASSES).contains(&class) && class != object.own_class.load(Relaxed)
        };
        let is_meant = |object: &&Object| {
            !object.is_closed.load(Relaxed) || local.uses_fabric.get() && !is_another(object)
        };
        Object::at(address).filter(is_meant)
    }

    pub fn open(address: usize, class: Class) -> &'static Object {
        static ADDING: Mutex<()> = Mutex::new(());
        let _adding = ADDING.lock().unwrap_or_else(PoisonError::into_inner);
        let object = Object::at(address).unwrap_or_else(|| {
            let next = newest_in(bucket(address));
            let object = Box::leak(Box::new(Object { address, next, ..Object::default() }));
            bucket(address).store(object, Release);
            object
        });
        object.class.store(class as u64, Relaxed);
        object.own_class.store(peek::word(address).unwrap_or(0) as u64, Relaxed);
        object.noted.store(0, Relaxed);
        object.facts.value.store(0, Relaxed);
        object.facts.is_selective.iter().for_each(|flag| flag.store(false, Relaxed));
        *object.facts.unrecorded.lock().unwrap_or_else(PoisonError::into_inner) = None;
        object.is_closed.store(false, Relaxed);
        object
    }

    pub fn class(&self) -> Class {
        Class::ALL[self.class.load(Relaxed) as usize]
    }

    /// Says whether a feature has been reported, and takes it that it now will be.
    pub fn has_noted(&self, feature: Feature) -> bool {
        let bit = 1 << feature as u32;
        self.noted.load(Relaxed) & bit != 0 || self.noted.fetch_or(bit, Relaxed) & bit != 0
    }
}
