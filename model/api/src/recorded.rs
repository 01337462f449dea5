//! How calls appear in the recording of a program.

use crate::*;

impl Function {
    /// Whether a handle that it returns with an error code stands for an object all the same.
    pub fn creates_despite_errors(self) -> bool {
        self.has(Effect::Links)
    }

    /// Whether it may have flushed or waited although it returns an error.
    pub fn may_act_and_fail(self) -> bool {
        matches!(self.operation(), Operation::Flush | Operation::Finish | Operation::Wait)
    }

    /// Whether the real function makes any number of objects, none included.
    pub fn makes_several(self) -> bool {
        self.has(Effect::Several)
    }
}

impl Call {
    /// Whether the handles that were left out, as unknown, leave nothing to say of its effect.
    pub fn is_opaque(&self) -> bool {
        use Operation::*;
        self.flag(Param::Unseen) && {
            let maps = self.function.maps() || self.function.has(Effect::Unmaps);
            let needs_only_subject =
                matches!(self.function.operation(), Enqueue | Wait | SetArgument | Build);
            self.first_handle().is_none() || maps || !needs_only_subject
        }
    }
}
