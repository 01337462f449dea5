//! libfabric's binary interface, as far as Tenure uses it. It is the same in 1.17 and 2.x.
//!
//! A `prefix` leaves out the fields that follow the last one used, so only libfabric may allocate
//! it. One that is `growing` gains fields from release to release, and is passed [`Padded`].
//! The test at the end holds every offset, size and constant to the C headers.

#![allow(non_camel_case_types)]

use libc::iovec;
use std::ffi::{c_char, c_int, c_void};

pub type Pointer = *mut c_void;

/// An entry of a table of functions that is never called.
type Unused = *const c_void;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr,)*) => {
        $(pub const $name: $type = $value;)*

        #[cfg(test)]
        const CONSTANTS: &[(&str, u64)] = &[$((stringify!($name), $name as u64),)*];
    };
}

macro_rules! structs {
    ($($extent:ident $name:ident { $($field:ident: $type:ty,)* })*) => {
        $(#[repr(C)] pub struct $name { $(pub $field: $type,)* })*

        /// What must be true in C.
        #[cfg(test)]
        fn layout() -> Vec<String> {
            let mut facts = Vec::new();
            $(
                let name = concat!("struct ", stringify!($name));
                facts.push(format!("sizeof({name}) >= {}", size_of::<$name>()));
                let room = match stringify!($extent) {
                    "whole" => Some(size_of::<$name>()),
                    "growing" => Some(size_of::<Padded<$name>>()),
                    _ => None,
                };
                facts.extend(room.map(|room| format!("sizeof({name}) <= {room}")));
                $(
                    let field = stringify!($field).trim_start_matches("r#");
                    let offset = std::mem::offset_of!($name, $field);
                    facts.push(format!("offsetof({name}, {field}) == {offset}"));
                    facts.push(format!("sizeof((({name} *)0)->{field}) == {}", size_of::<$type>()));
                )*
            )*
            facts
        }
    };
}

constants! {
    FI_MSG: u64 = 1 << 1,
    FI_TAGGED: u64 = 1 << 3,
    FI_RECV: u64 = 1 << 10,
    FI_TRANSMIT: u64 = 1 << 11,
    FI_MULTI_RECV: u64 = 1 << 16,
    FI_REMOTE_CQ_DATA: u64 = 1 << 17,
    FI_COMPLETION: u64 = 1 << 24,
    FI_SOURCE: u64 = 1 << 57,
    FI_DIRECTED_RECV: u64 = 1 << 59,
    FI_CONTEXT: u64 = 1 << 59,
    FI_CONTEXT2: u64 = 1 << 52,
    FI_ORDER_SAS: u64 = 1 << 8,
    FI_ADDR_UNSPEC: u64 = u64::MAX,
    FI_ADDR_NOTAVAIL: u64 = u64::MAX,
    FI_SOCKADDR_IN: u32 = 2,
    FI_ADDR_STR: u32 = 9,
    FI_EP_DGRAM: c_int = 2,
    FI_EP_RDM: c_int = 3,
    FI_THREAD_SAFE: c_int = 1,
    FI_PROGRESS_AUTO: c_int = 1,
    FI_PROGRESS_MANUAL: c_int = 2,
    FI_RM_ENABLED: c_int = 2,
    FI_AV_TABLE: c_int = 2,
    FI_CQ_FORMAT_TAGGED: c_int = 4,
    FI_WAIT_NONE: c_int = 0,
    FI_WAIT_UNSPEC: c_int = 1,
    FI_ENABLE: c_int = 6,
    FI_CNTR_EVENTS_COMP: c_int = 0,
    FI_OPT_ENDPOINT: c_int = 0,
    FI_OPT_MIN_MULTI_RECV: c_int = 0,
}

/// Makes a child of a `P` from attributes `A`.
pub type Opener<P, A, T> = unsafe extern "C" fn(*mut P, *mut A, *mut *mut T, Pointer) -> c_int;
type Ep = *mut fid_ep;
type Pieces = *const iovec;
type Descriptors = *mut Pointer;

structs! {
    prefix fi_info {
        next: *mut fi_info,
        caps: u64,
        mode: u64,
        addr_format: u32,
        src_addrlen: usize,
        dest_addrlen: usize,
        src_addr: Pointer,
        dest_addr: Pointer,
        handle: *mut fid,
        tx_attr: *mut fi_tx_attr,
        rx_attr: *mut fi_rx_attr,
        ep_attr: *mut fi_ep_attr,
        domain_attr: *mut fi_domain_attr,
        fabric_attr: *mut fi_fabric_attr,
    }
    prefix fi_tx_attr {
        caps: u64,
        mode: u64,
        op_flags: u64,
        msg_order: u64,
        comp_order: u64,
        inject_size: usize,
        size: usize,
        iov_limit: usize,
    }
    prefix fi_rx_attr {
        caps: u64,
        mode: u64,
        op_flags: u64,
        msg_order: u64,
        comp_order: u64,
        total_buffered_recv: usize,
        size: usize,
        iov_limit: usize,
    }
    prefix fi_ep_attr {
        r#type: c_int,
        protocol: u32,
        protocol_version: u32,
        max_msg_size: usize,
        msg_prefix_size: usize,
        max_order_raw_size: usize,
        max_order_war_size: usize,
        max_order_waw_size: usize,
        mem_tag_format: u64,
    }
    prefix fi_domain_attr {
        domain: *mut fid_domain,
        name: *mut c_char,
        threading: c_int,
        control_progress: c_int,
        data_progress: c_int,
        resource_mgmt: c_int,
        av_type: c_int,
        mr_mode: c_int,
        mr_key_size: usize,
        cq_data_size: usize,
    }
    prefix fi_fabric_attr { fabric: *mut fid_fabric, name: *mut c_char, prov_name: *mut c_char, }

    whole fid { fclass: usize, context: Pointer, ops: *const fi_ops, }
    prefix fi_ops {
        size: usize,
        close: unsafe extern "C" fn(*mut fid) -> c_int,
        bind: unsafe extern "C" fn(*mut fid, *mut fid, u64) -> c_int,
        control: unsafe extern "C" fn(*mut fid, c_int, Pointer) -> c_int,
    }

    prefix fid_fabric { fid: fid, ops: *const fi_ops_fabric, }
    prefix fi_ops_fabric { size: usize, domain: Opener<fid_fabric, fi_info, fid_domain>, }

    prefix fid_domain { fid: fid, ops: *const fi_ops_domain, }
    prefix fi_ops_domain {
        size: usize,
        av_open: Opener<fid_domain, Padded<fi_av_attr>, fid_av>,
        cq_open: Opener<fid_domain, Padded<fi_cq_attr>, fid_cq>,
        endpoint: Opener<fid_domain, fi_info, fid_ep>,
        scalable_ep: Unused,
        cntr_open: Opener<fid_domain, Padded<fi_cntr_attr>, fid_cntr>,
    }

    growing fi_av_attr {
        r#type: c_int,
        rx_ctx_bits: c_int,
        count: usize,
        ep_per_node: usize,
        name: *const c_char,
        map_addr: Pointer,
        flags: u64,
    }
    prefix fid_av { fid: fid, ops: *const fi_ops_av, }
    prefix fi_ops_av {
        size: usize,
        insert: unsafe extern "C" fn(*mut fid_av, *const u8, usize, *mut u64, u64, Pointer) -> c_int,
    }

    growing fi_cq_attr {
        size: usize,
        flags: u64,
        format: c_int,
        wait_obj: c_int,
        signaling_vector: c_int,
        wait_cond: c_int,
        wait_set: Pointer,
    }
    whole fi_cq_tagged_entry {
        op_context: Pointer,
        flags: u64,
        len: usize,
        buf: Pointer,
        data: u64,
        tag: u64,
    }
    growing fi_cq_err_entry {
        op_context: Pointer,
        flags: u64,
        len: usize,
        buf: Pointer,
        data: u64,
        tag: u64,
        olen: usize,
        err: c_int,
    }
    prefix fid_cq { fid: fid, ops: *const fi_ops_cq, }
    prefix fi_ops_cq {
        size: usize,
        read: Unused,
        readfrom: unsafe extern "C" fn(*mut fid_cq, Pointer, usize, *mut u64) -> isize,
        readerr: unsafe extern "C" fn(*mut fid_cq, *mut Padded<fi_cq_err_entry>, u64) -> isize,
        sread: Unused,
        sreadfrom:
            unsafe extern "C" fn(*mut fid_cq, Pointer, usize, *mut u64, Pointer, c_int) -> isize,
    }

    growing fi_cntr_attr { events: c_int, wait_obj: c_int, wait_set: Pointer, flags: u64, }
    prefix fid_cntr { fid: fid, ops: *const fi_ops_cntr, }
    prefix fi_ops_cntr {
        size: usize,
        read: unsafe extern "C" fn(*mut fid_cntr) -> u64,
        readerr: unsafe extern "C" fn(*mut fid_cntr) -> u64,
        add: Unused,
        set: Unused,
        wait: unsafe extern "C" fn(*mut fid_cntr, u64, c_int) -> c_int,
    }

    prefix fid_ep {
        fid: fid,
        ops: *const fi_ops_ep,
        cm: *const fi_ops_cm,
        msg: *const fi_ops_msg,
        rma: Unused,
        tagged: *const fi_ops_tagged,
    }
    prefix fi_ops_ep {
        size: usize,
        cancel: unsafe extern "C" fn(*mut fid, Pointer) -> isize,
        getopt: Unused,
        setopt: unsafe extern "C" fn(*mut fid, c_int, c_int, *const usize, usize) -> c_int,
    }
    prefix fi_ops_cm {
        size: usize,
        setname: Unused,
        getname: unsafe extern "C" fn(*mut fid, *mut u8, *mut usize) -> c_int,
    }

    whole fi_msg {
        msg_iov: Pieces,
        desc: Descriptors,
        iov_count: usize,
        addr: u64,
        context: Pointer,
        data: u64,
    }
    prefix fi_ops_msg {
        size: usize,
        recv: unsafe extern "C" fn(Ep, Pointer, usize, Pointer, u64, Pointer) -> isize,
        recvv: unsafe extern "C" fn(Ep, Pieces, Descriptors, usize, u64, Pointer) -> isize,
        recvmsg: unsafe extern "C" fn(Ep, *const fi_msg, u64) -> isize,
        send: unsafe extern "C" fn(Ep, Pointer, usize, Pointer, u64, Pointer) -> isize,
        sendv: unsafe extern "C" fn(Ep, Pieces, Descriptors, usize, u64, Pointer) -> isize,
        sendmsg: unsafe extern "C" fn(Ep, *const fi_msg, u64) -> isize,
        inject: unsafe extern "C" fn(Ep, Pointer, usize, u64) -> isize,
        senddata: unsafe extern "C" fn(Ep, Pointer, usize, Pointer, u64, u64, Pointer) -> isize,
        injectdata: unsafe extern "C" fn(Ep, Pointer, usize, u64, u64) -> isize,
    }

    whole fi_msg_tagged {
        msg_iov: Pieces,
        desc: Descriptors,
        iov_count: usize,
        addr: u64,
        tag: u64,
        ignore: u64,
        context: Pointer,
        data: u64,
    }
    prefix fi_ops_tagged {
        size: usize,
        recv: unsafe extern "C" fn(Ep, Pointer, usize, Pointer, u64, u64, u64, Pointer) -> isize,
        recvv:
            unsafe extern "C" fn(Ep, Pieces, Descriptors, usize, u64, u64, u64, Pointer) -> isize,
        recvmsg: unsafe extern "C" fn(Ep, *const fi_msg_tagged, u64) -> isize,
        send: unsafe extern "C" fn(Ep, Pointer, usize, Pointer, u64, u64, Pointer) -> isize,
        sendv: unsafe extern "C" fn(Ep, Pieces, Descriptors, usize, u64, u64, Pointer) -> isize,
        sendmsg: unsafe extern "C" fn(Ep, *const fi_msg_tagged, u64) -> isize,
        inject: unsafe extern "C" fn(Ep, Pointer, usize, u64, u64) -> isize,
        senddata:
            unsafe extern "C" fn(Ep, Pointer, usize, Pointer, u64, u64, u64, Pointer) -> isize,
        injectdata: unsafe extern "C" fn(Ep, Pointer, usize, u64, u64, u64) -> isize,
    }
}

/// The room that a provider may use in an operation's context: a `struct fi_context2`.
pub type Context = [usize; 8];

/// A struct followed by zeros, for a later release that copies it whole with its new fields.
#[repr(C)]
pub struct Padded<T>(pub T, [u64; 24]);

impl<T> Padded<T> {
    pub fn new(known: T) -> Self {
        Padded(known, [0; 24])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;
    use tenure_model::{Api, Flag};

    /// The C compiler's complaints about these facts. `CPATH` selects another release's headers.
    fn complaints(facts: &[String]) -> Result<(), String> {
        let headers = ["fabric", "fi_cm", "fi_domain", "fi_endpoint", "fi_errno", "fi_tagged"];
        let includes = headers.map(|header| format!("#include <rdma/{header}.h>\n")).concat();
        let assertions = facts.iter().map(|fact| format!("_Static_assert({fact}, \"{fact}\");\n"));
        let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        std::fs::write(&source, includes + &assertions.collect::<String>()).unwrap();
        let compiled = Command::new("cc").arg("-fsyntax-only").arg(source.path()).output();
        let compiled = compiled.map_err(|error| format!("cannot run cc: {error}"))?;
        let errors = String::from_utf8_lossy(&compiled.stderr).into_owned();
        if compiled.status.success() { Ok(()) } else { Err(errors) }
    }

    #[test]
    fn layouts_and_constants_are_those_of_the_c_headers() {
        if let Err(reason) = complaints(&[]) {
            assert!(std::env::var_os("CI").is_none_or(|ci| ci.is_empty()), "{reason}");
            return eprintln!("skipped, for want of libfabric's headers: {reason}");
        }
        let codes = Api::Fabric.codes().iter().map(|&(name, code)| (name, code.0 as u64));
        let flags = Flag::ALL.iter().map(|flag| (flag.name(), flag.in_c()));
        let constants = CONSTANTS.iter().copied().chain(codes).chain(flags);
        let mut facts = layout();
        facts.extend(constants.map(|(name, value)| format!("{name} == {value}ULL")));
        facts.push(format!("sizeof(struct fi_context2) == {}", size_of::<Context>()));
        complaints(&facts).unwrap_or_else(|errors| panic!("{errors}"));
        assert!(complaints(&["offsetof(struct fid, ops) == 0".to_owned()]).is_err());
    }
}
