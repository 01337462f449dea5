//! One driver for scenarios of every API.

use crate::{Callback, Completer, Driver, FabricReference, Primitives, RawHandle, Returned};
use crate::{GniReference, Reference, VERSION};
use std::sync::Arc;
use tenure_api::{Api, Call, Version};

/// The reference implementation of an API that is chosen at run time.
///
/// [`Driver::new`] gives OpenCL's.
pub struct AnyReference<P: Primitives>(Chosen<P>);

enum Chosen<P: Primitives> {
    OpenCl(Arc<Reference<P>>),
    Fabric(Arc<FabricReference<P>>),
    Gni(Arc<GniReference<P>>),
}

impl<P: Primitives> AnyReference<P> {
    /// A driver for scenarios that need `version`.
    pub fn of(version: Version) -> Arc<Self> {
        Arc::new(AnyReference(match version.api() {
            Api::Fabric => Chosen::Fabric(FabricReference::of(version)),
            Api::Gni => Chosen::Gni(GniReference::new()),
            _ => Chosen::OpenCl(Reference::new()),
        }))
    }
}

macro_rules! forward {
    ($any:ident.$method:ident($($argument:ident),*)) => {
        match &$any.0 {
            Chosen::OpenCl(driver) => driver.$method($($argument),*),
            Chosen::Fabric(driver) => driver.$method($($argument),*),
            Chosen::Gni(driver) => driver.$method($($argument),*),
        }
    };
}

impl<P: Primitives> Driver<P> for AnyReference<P> {
    fn new() -> Arc<Self> {
        Self::of(VERSION)
    }

    fn call(self: &Arc<Self>, call: &Call<RawHandle>, notify: Option<Callback>) -> Returned {
        forward!(self.call(call, notify))
    }

    fn post(self: &Arc<Self>, call: &Call<RawHandle>, complete: Completer) -> Returned {
        forward!(self.post(call, complete))
    }

    fn shut_down(&self) {
        forward!(self.shut_down());
    }
}
