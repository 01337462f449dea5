//! The driver's checks on itself, for mistakes that no trace of the API can show.

use std::fmt;

/// Something that holds inside a correct driver, whatever the application does.
///
/// In C each failure would be silent memory corruption. Here it is a panic whose message
/// contains the assertion's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assertion {
    /// The driver reads an object only before that is freed.
    NoUseAfterFree,
    /// A device is asked to release only what it has set up.
    DeviceWasSetUp,
    /// A build that ends is the only one of its program.
    SoleBuild,
    /// What a message is matched with is in the list of posted receives.
    MatchedReceiveIsPosted,
}

impl Assertion {
    pub fn name(self) -> &'static str {
        match self {
            Assertion::NoUseAfterFree => "no-use-after-free",
            Assertion::DeviceWasSetUp => "device-was-set-up",
            Assertion::SoleBuild => "sole-build",
            Assertion::MatchedReceiveIsPosted => "matched-receive-is-posted",
        }
    }

    #[track_caller]
    pub(crate) fn check(self, holds: bool) {
        assert!(holds, "the driver's assertion {self} failed");
    }
}

impl fmt::Display for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
