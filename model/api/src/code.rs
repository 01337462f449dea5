//! The numbers that the API answers with: error codes and execution statuses.

use std::fmt;

/// A return code, or the negative status of an event that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Code(pub i32);

macro_rules! codes {
    ($($name:ident = $value:literal,)*) => {
        impl Code {
            $(pub const $name: Code = Code($value);)*

            /// Every code of OpenCL's that has a name.
            pub const NAMED: &[(&str, Code)] =
                &[$((concat!("CL_", stringify!($name)), Code::$name),)*];
        }
    };
}

codes! {
    SUCCESS = 0,
    DEVICE_NOT_FOUND = -1,
    DEVICE_NOT_AVAILABLE = -2,
    COMPILER_NOT_AVAILABLE = -3,
    MEM_OBJECT_ALLOCATION_FAILURE = -4,
    OUT_OF_RESOURCES = -5,
    OUT_OF_HOST_MEMORY = -6,
    PROFILING_INFO_NOT_AVAILABLE = -7,
    IMAGE_FORMAT_NOT_SUPPORTED = -10,
    BUILD_PROGRAM_FAILURE = -11,
    MAP_FAILURE = -12,
    EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14,
    COMPILE_PROGRAM_FAILURE = -15,
    LINKER_NOT_AVAILABLE = -16,
    LINK_PROGRAM_FAILURE = -17,
    DEVICE_PARTITION_FAILED = -18,
    INVALID_VALUE = -30,
    INVALID_PLATFORM = -32,
    INVALID_DEVICE = -33,
    INVALID_CONTEXT = -34,
    INVALID_QUEUE_PROPERTIES = -35,
    INVALID_COMMAND_QUEUE = -36,
    INVALID_MEM_OBJECT = -38,
    INVALID_SAMPLER = -41,
    INVALID_PROGRAM = -44,
    INVALID_PROGRAM_EXECUTABLE = -45,
    INVALID_KERNEL_NAME = -46,
    INVALID_KERNEL = -48,
    INVALID_ARG_INDEX = -49,
    INVALID_ARG_VALUE = -50,
    INVALID_KERNEL_ARGS = -52,
    INVALID_EVENT_WAIT_LIST = -57,
    INVALID_EVENT = -58,
    INVALID_OPERATION = -59,
    INVALID_IMAGE_DESCRIPTOR = -65,
    INVALID_DEVICE_PARTITION_COUNT = -68,
    INVALID_COMMAND_BUFFER_KHR = -1138,
}

macro_rules! fabric_codes {
    ($($name:ident = $value:literal,)*) => {
        /// libfabric's codes, which are positive in a completion and negated by a call.
        impl Code {
            $(pub const $name: Code = Code($value);)*

            pub const FABRIC: &[(&str, Code)] =
                &[("FI_SUCCESS", Code::SUCCESS), $((stringify!($name), Code::$name),)*];
        }
    };
}

fabric_codes! {
    FI_ENOENT = 2,
    FI_EIO = 5,
    FI_EAGAIN = 11,
    FI_ENOMEM = 12,
    FI_EBUSY = 16,
    FI_EINVAL = 22,
    FI_ENOSPC = 28,
    FI_ENOSYS = 38,
    FI_ENOMSG = 42,
    FI_ENODATA = 61,
    FI_EMSGSIZE = 90,
    FI_ENOPROTOOPT = 92,
    FI_EOPNOTSUPP = 95,
    FI_EADDRINUSE = 98,
    FI_ENOTCONN = 107,
    FI_ETIMEDOUT = 110,
    FI_ECONNREFUSED = 111,
    FI_EHOSTUNREACH = 113,
    FI_ECANCELED = 125,
    FI_EOTHER = 256,
    FI_EOPBADSTATE = 258,
    FI_EAVAIL = 259,
    FI_ENOCQ = 263,
    FI_ETRUNC = 265,
    FI_ENOAV = 267,
    FI_ENORX = 269,
}

impl std::ops::Neg for Code {
    type Output = Code;

    fn neg(self) -> Code {
        Code(self.0.wrapping_neg())
    }
}

/// By OpenCL's names. [`Api::describe`](crate::Api::describe) knows every API's.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match Code::NAMED.iter().find(|(_, code)| code == self) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "{}", self.0),
        }
    }
}

named! {
    /// How far an event has come. Later stages compare greater, unlike the API's numbers.
    Stage: i32 {
        Queued = "CL_QUEUED" => 3,
        Submitted = "CL_SUBMITTED" => 2,
        Running = "CL_RUNNING" => 1,
        Complete = "CL_COMPLETE" => 0,
    }
}

impl Stage {
    pub fn number(self) -> i32 {
        self.row()
    }

    pub fn from_number(number: i32) -> Option<Stage> {
        Stage::ALL.iter().copied().find(|stage| stage.number() == number)
    }

    /// An execution status as people write it: a stage's name, or the bare number.
    pub fn describe(status: i32) -> String {
        Stage::from_number(status).map_or_else(|| status.to_string(), |stage| stage.to_string())
    }
}
