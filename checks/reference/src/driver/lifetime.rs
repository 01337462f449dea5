//! Retaining, releasing and destroying.

use super::decisions::Decisions;
use super::object::{Object, Ref};
use super::request::{Outcome, Request, invalid};
use super::{Reference, count, device};
use crate::{Primitives, Returned};
use tenure_api::{Class, Code, Kind, Param};

impl<P: Primitives, D: Decisions> Request<'_, P, D> {
    pub fn retain(&mut self) -> Outcome {
        self.change_count(|object| self.driver.decisions.retain(&object.references))
    }

    pub fn release(&mut self) -> Outcome {
        self.change_count(|object| self.driver.decisions.release(self.driver, object))
    }

    /// The change itself finds out whether the handle is valid, so this needs no hold.
    fn change_count(&self, change: impl FnOnce(&Ref<P>) -> bool) -> Outcome {
        let (handle, class) = self.subject_handle()?;
        let object = self.driver.handles.find(handle).filter(|found| found.kind.class() == class);
        let changed = object.is_some_and(|found| found.is_permanent() || change(&found));
        if changed { Ok(Returned::SUCCESS) } else { Err(invalid(class)) }
    }

    pub fn svm_free(&mut self) -> Outcome {
        if self.handle(Param::Context) == 0 {
            return Ok(Returned::SUCCESS);
        }
        self.subject()?;
        if self.handle(Param::Svm) != 0 {
            let allocation = self.object(self.handle(Param::Svm), Class::Svm)?;
            self.driver.disown(&allocation);
        }
        Ok(Returned::SUCCESS)
    }

    pub fn set_destructor(&mut self) -> Outcome {
        let object = self.subject()?;
        let callback = self.notify.take().ok_or(Code::INVALID_VALUE)?;
        self.lock(object.home()?)?.destructors.entry(object.handle).or_default().push(callback);
        Ok(Returned::SUCCESS)
    }
}

impl<P: Primitives, D: Decisions> Reference<P, D> {
    /// Drops one of the application's references, unless it has none. Under a lock, this is safe
    /// only with a hold on the object, which puts its destruction off.
    pub(crate) fn disown(&self, object: &Ref<P>) -> bool {
        let left = count::decrement_if_positive(&object.references);
        if left == Some(0) {
            self.let_go(object);
        }
        left.is_some()
    }

    /// Drops a hold. The last one destroys the object, and then drops its hold on its parent.
    pub(super) fn let_go(&self, mut object: &Ref<P>) {
        // A loop, since a line of sub-devices may be longer than the stack is deep.
        while !object.is_permanent() && self.decisions.drop_hold(&object.holds) {
            self.destroy(object);
            match &object.parent {
                Some(parent) if self.decisions.object_holds(object.kind, parent.kind) => {
                    object = parent;
                }
                _ => return,
            }
        }
    }

    fn destroy(&self, object: &Object<P>) {
        self.run_destructors(object);
        let leave = || {
            let owners = object.surroundings().iter();
            let held = owners.filter(|found| self.decisions.object_holds(object.kind, found.kind));
            held.for_each(|owner| self.let_go(owner));
        };
        self.decisions.dismantle(|| self.free(object), leave);
    }

    /// The callbacks come before the freeing, while the object's context is sure to exist.
    pub(crate) fn run_destructors(&self, object: &Object<P>) {
        if let Ok(context) = object.home() {
            let stack = context.lock().unlist(object.handle);
            self.decisions.call_destructors(&stack, object.handle);
            if object.kind == Kind::Context {
                self.decisions.close_context(context);
            }
        }
    }

    fn free(&self, object: &Object<P>) {
        for (device, resource) in object.devices().iter().zip(object.free()) {
            if self.decisions.needs_release(resource.as_ref()) {
                device::release(device, resource);
            }
        }
        self.handles.remove(object.handle, self.decisions.next_handle(object.handle));
    }
}
