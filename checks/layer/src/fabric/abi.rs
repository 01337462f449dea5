//! As much of libfabric's binary interface as the hook reads. A structure may go on in C.

use std::ffi::c_char;

pub const MSG: u64 = 1 << 1;
pub const RMA: u64 = 1 << 2;
pub const TAGGED: u64 = 1 << 3;
pub const ATOMIC: u64 = 1 << 4;
pub const MULTICAST: u64 = 1 << 5;
pub const COLLECTIVE: u64 = 1 << 6;
pub const RECV: u64 = 1 << 10;
pub const SEND: u64 = 1 << 11;
pub const REMOTE_WRITE: u64 = 1 << 13;
pub const MULTI_RECV: u64 = 1 << 16;
pub const REMOTE_CQ_DATA: u64 = 1 << 17;
pub const MORE: u64 = 1 << 18;
pub const PEEK: u64 = 1 << 19;
pub const TRIGGER: u64 = 1 << 20;
pub const COMPLETION: u64 = 1 << 24;
pub const INJECT: u64 = 1 << 25;
pub const EVENT: u64 = COMPLETION;
pub const AV_USER_ID: u64 = 1 << 41;
pub const TAGGED_DIRECTED_RECV: u64 = 1 << 45;
pub const HMEM: u64 = 1 << 47;
pub const EXACT_DIRECTED_RECV: u64 = 1 << 48;
pub const SOURCE_ERR: u64 = 1 << 50;
pub const SOURCE: u64 = 1 << 57;
pub const AUTH_KEY: u64 = 1 << 57;
pub const DISCARD: u64 = 1 << 58;
pub const CLAIM: u64 = 1 << 59;
pub const DIRECTED_RECV: u64 = 1 << 59;
pub const SELECTIVE_COMPLETION: u64 = 1 << 59;

// Modes.
pub const BUFFERED_RECV: u64 = 1 << 51;
pub const CONTEXT2: u64 = 1 << 52;
pub const NOTIFY_FLAGS_ONLY: u64 = 1 << 54;
pub const RX_CQ_DATA: u64 = 1 << 56;
pub const MSG_PREFIX: u64 = 1 << 58;
pub const CONTEXT: u64 = 1 << 59;

pub const ORDER_SAS: u64 = 1 << 8;
/// `FI_ADDR_UNSPEC` and `FI_ADDR_NOTAVAIL`.
pub const NO_ADDRESS: u64 = u64::MAX;
pub const EP_MSG: u64 = 1;
pub const EP_DGRAM: u64 = 2;
pub const EP_RDM: u64 = 3;
pub const PROGRESS_AUTO: u64 = 1;
pub const RM_DISABLED: u64 = 1;
pub const EAGAIN: i32 = 11;

// Formats of addresses.
pub const SOCKADDR: u32 = 1;
pub const SOCKADDR_IN: u32 = 2;
pub const SOCKADDR_IN6: u32 = 3;
pub const ADDR_STR: u32 = 9;
pub const SOCKADDR_IP: u32 = 17;

// Formats of entries. Each has the fields of the one before, and more.
pub const FORMAT_CONTEXT: u64 = 1;
pub const FORMAT_MSG: u64 = 2;
pub const FORMAT_DATA: u64 = 3;
pub const FORMAT_TAGGED: u64 = 4;

type OpenFabric = extern "C" fn(&FabricAttributes, &mut usize, &Provider) -> i32;

/// `struct fi_provider`.
#[repr(C)]
pub(super) struct Provider {
    version: u32,
    api_version: u32,
    context: [usize; 4],
    pub name: *const c_char,
    getinfo: usize,
    pub fabric: Option<OpenFabric>,
    cleanup: usize,
}

impl Provider {
    /// A provider with no `getinfo` is a hook.
    pub fn hook(name: *const c_char, fabric: OpenFabric) -> Provider {
        let (version, api_version, context, fabric) = (1 << 16, 1 << 16 | 5, [0; 4], Some(fabric));
        Provider { version, api_version, context, name, getinfo: 0, fabric, cleanup: 0 }
    }
}

#[repr(C)]
pub(super) struct FabricAttributes {
    pub fabric: usize,
    name: *const c_char,
    pub provider: *const c_char,
}

#[repr(C)]
pub(super) struct Info<'a> {
    next: usize,
    pub caps: u64,
    pub mode: u64,
    pub address_format: u32,
    pub address_length: usize,
    destination: [usize; 4],
    pub transmit: Option<&'a DirectionAttributes>,
    pub receive: Option<&'a DirectionAttributes>,
    pub endpoint: Option<&'a EndpointAttributes>,
    pub domain: Option<&'a DomainAttributes>,
    pub fabric: Option<&'a FabricAttributes>,
}

/// `struct fi_tx_attr` and `struct fi_rx_attr`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct DirectionAttributes {
    pub caps: u64,
    pub mode: u64,
    pub op_flags: u64,
    pub order: u64,
    completion_order: u64,
    /// Only for transmitting.
    pub inject_size: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct EndpointAttributes {
    pub kind: u32,
    protocol: [u32; 2],
    sizes: [usize; 5],
    pub tag_format: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct DomainAttributes {
    identity: [usize; 2],
    threading: u32,
    control_progress: u32,
    pub progress: u32,
    pub resource_management: u32,
    av_type: u32,
    mr_mode: u32,
    mr_key_size: usize,
    pub cq_data_size: u64,
}

#[repr(C)]
pub(super) struct QueueAttributes {
    size: usize,
    flags: u64,
    pub format: u32,
    wait_object: u32,
    signaling_vector: i32,
    pub wait_condition: u32,
}

#[repr(C)]
pub(super) struct VectorAttributes {
    kind: u32,
    context_bits: i32,
    sizes: [usize; 2],
    /// Not NULL if processes share the vector.
    pub name: usize,
    map_address: usize,
    pub flags: u64,
}
