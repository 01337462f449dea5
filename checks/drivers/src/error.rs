//! Why a driver could not be found, loaded or run.

use std::fmt;

/// A failure that says nothing about the driver's conformance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// No installed driver has this name, and no file has this path.
    UnknownDriver { name: String, known: Vec<String> },
    /// The driver cannot be loaded or has no device.
    Unusable { driver: String, reason: String },
    /// The child process could not be started, or did not do its job.
    Child(String),
    /// The wrapper could not be started, or failed before it had started the driver's process.
    Wrapper(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::UnknownDriver { name, known } => {
                write!(f, "no driver is called `{name}`")?;
                match tenure_scenario::suggest(name, known.iter().map(String::as_str)) {
                    Some(close) => write!(f, "; did you mean `{close}`?"),
                    None if known.is_empty() => f.write_str("; no OpenCL driver is installed"),
                    None => write!(f, "; installed: {}", known.join(", ")),
                }
            }
            Error::Unusable { driver, reason } => write!(f, "cannot use `{driver}`: {reason}"),
            Error::Wrapper(reason) => f.write_str(reason),
            Error::Child(reason) => write!(f, "cannot run the driver's process: {reason}"),
        }
    }
}

impl std::error::Error for Error {}
