//! What the hook writes. The body of each entry is a ticket, then one of these events.
//!
//! Tickets are drawn from one counter for the whole run, and so order the entries of all processes.
//! An object is known by its address, and a digest of 0 stands for none.

use crate::wire::{Body, BodyWriter};

pub(super) trait Event {
    /// Its kind, as an entry's header has it.
    const ROW: u16;

    fn write(&self, body: &mut BodyWriter);
}

macro_rules! events {
    ($($(#[$about:meta])* $name:ident { $($(#[$meaning:meta])* $field:ident),* $(,)? })*) => {
        enum Row { $($name),* }

        /// An entry of the hook's.
        #[derive(Clone, Copy, Debug)]
        pub enum Any { $($name($name)),* }

        impl Any {
            #[inline]
            pub fn read(row: u16, body: &mut Body) -> Option<Any> {
                $(if row == Row::$name as u16 {
                    return Some(Any::$name($name { $($field: body.word()?),* }));
                })*
                None
            }
        }

        $($(#[$about])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name { $($(#[$meaning])* pub $field: u64),* }

        impl Event for $name {
            const ROW: u16 = Row::$name as u16;

            #[inline]
            fn write(&self, body: &mut BodyWriter) {
                $(body.word(self.$field);)*
            }
        })*
    };
}

events! {
    /// An object has been opened. A fabric's entry ends with its provider's name.
    Opened {
        stack,
        /// A [`Class`].
        class,
        object,
        parent,
        /// A fabric's provider's function, a domain's mode of progress or a queue's format.
        detail,
    }
    /// An endpoint has been opened.
    OpenedEndpoint {
        stack, object, parent, kind, caps, mode, order, inject_size, tag_format, cq_data_size,
        resource_management,
    }
    Bound { stack, endpoint, resource, flags }
    /// The entry ends with the endpoint's name.
    Enabled {
        stack,
        endpoint,
        /// `u64::MAX` if the provider does not say.
        min_multi_recv,
    }
    SetMinimum { stack, endpoint, min_multi_recv }
    /// The entry ends with the name that has been inserted.
    Inserted {
        stack,
        vector,
        /// The `fi_addr_t`, unless the program did not ask for it.
        address,
    }
    Removed { vector, address }
    /// A [`Returned`] follows this and the next two.
    Closing { stack, object }
    Cancelling { stack, endpoint, context }
    Posting {
        stack,
        /// A [`Verb`].
        verb,
        endpoint,
        /// Those in force, wherever they come from.
        flags,
        address, tag, ignore, data, context, length, pieces,
        /// The least range that has all the pieces.
        start, end,
        /// Of a send's bytes.
        digest,
    }
    Returned { code }
    /// The program has read an entry of a queue. What its format lacks is 0.
    Entry {
        queue, context, flags, length, buffer, data, tag, overflow, error, source,
        /// Of the bytes that were received.
        digest,
        /// Those of [`marks`].
        marks,
    }
    /// A queue had no entry, or a counter had not changed. A loop's are written now and then.
    Polled {
        stack,
        object,
        /// 1 if the thread is about to block on it instead, until its next entry.
        blocks,
        /// What a wait for a counter waits for, or else `u64::MAX`.
        threshold,
    }
    /// A counter has given a new value.
    Counted {
        stack, counter, value,
        /// 1 if that is the threshold of a wait that has succeeded.
        waited,
    }
    Unmodelled {
        object,
        /// A [`Feature`].
        feature,
    }
}

/// What the hook knows of an [`Entry`].
pub mod marks {
    /// It has come from `fi_cq_readerr`.
    pub const ERROR: u64 = 1;
    pub const HAS_SOURCE: u64 = 1 << 1;
    /// The send's buffer is as it was at the post, or is known not to be.
    pub const UNCHANGED: u64 = 1 << 2;
    pub const CHANGED: u64 = 1 << 3;
    /// Another thread was reading the queue too, so the entries may be recorded out of order.
    pub const CONTENDED: u64 = 1 << 4;
}

/// How often a loop that polls writes a [`Polled`], in milliseconds.
pub const POLL_INTERVAL: u64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Fabric,
    Domain,
    Vector,
    Queue,
    Counter,
    Endpoint,
    /// One that the model does not have.
    Other,
}

impl Class {
    pub const ALL: [Class; 7] = {
        use Class::*;
        [Fabric, Domain, Vector, Queue, Counter, Endpoint, Other]
    };
}

/// A function that posts: its place in `fi_ops_msg`, or nine more than that in `fi_ops_tagged`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verb(pub u8);

impl Verb {
    pub const PER_TABLE: u8 = 9;

    pub fn is_tagged(self) -> bool {
        self.0 >= Verb::PER_TABLE
    }

    pub fn receives(self) -> bool {
        self.place() < 3
    }

    /// Whether it is an `fi_inject` of some kind, which has no context and no entry.
    pub fn injects(self) -> bool {
        matches!(self.place(), 6 | 8)
    }

    pub(super) fn place(self) -> u8 {
        self.0 % Verb::PER_TABLE
    }
}

/// Something that the model does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Rma,
    Atomics,
    Collectives,
    ScalableEndpoint,
    SharedContext,
    Alias,
    PeerEndpoint,
    SetCounter,
    CountedBytes,
    /// It is shared, asynchronous, or has the program's own identifiers.
    SpecialVector,
    /// A read has given several entries of a size that the provider has chosen.
    UnknownFormat,
    /// The hook could not take a function's place.
    Unhooked,
}

impl Feature {
    pub const ALL: [Feature; 12] = {
        use Feature::*;
        [
            Rma,
            Atomics,
            Collectives,
            ScalableEndpoint,
            SharedContext,
            Alias,
            PeerEndpoint,
            SetCounter,
            CountedBytes,
            SpecialVector,
            UnknownFormat,
            Unhooked,
        ]
    };
}
