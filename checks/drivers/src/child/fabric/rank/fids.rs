//! The calls that libfabric's headers make through each object's tables of functions.

use super::abi::*;
use super::library::Info;
use crate::child::fabric::orders::{Form, Outcome, Post};
use libc::iovec;
use std::ffi::c_int;
use std::ptr::{NonNull, null, null_mut};
use tenure_model::Code;

/// Longer than any provider's names.
const NAME_BYTES: usize = 256;

/// An object that has not been closed. `T` begins with a [`fid`].
pub struct Open<T>(NonNull<T>);

// SAFETY: every domain is opened with FI_THREAD_SAFE.
unsafe impl<T> Send for Open<T> {}
// SAFETY: the same.
unsafe impl<T> Sync for Open<T> {}

/// An entry of a completion queue, whether or not it is an error's.
pub type RawEntry = (fi_cq_tagged_entry, Outcome);

fn check(code: impl TryInto<i32>) -> Result<(), Code> {
    match code.try_into().map_or(-Code::FI_EOTHER, Code) {
        Code::SUCCESS => Ok(()),
        code => Err(code),
    }
}

impl<T> Open<T> {
    /// # Safety
    /// If `open` returns zero, it has stored an open object.
    pub unsafe fn new(open: impl FnOnce(*mut *mut T) -> c_int) -> Result<Self, Code> {
        let mut object = null_mut();
        check(open(&raw mut object))?;
        NonNull::new(object).map(Open).ok_or(-Code::FI_EOTHER)
    }

    fn raw(&self) -> *mut T {
        self.0.as_ptr()
    }

    fn fid(&self) -> *mut fid {
        self.raw().cast()
    }

    /// # Safety
    /// After a success, the object is not used again.
    pub unsafe fn close(&self) -> Result<(), Code> {
        // SAFETY: the object is open.
        check(unsafe { ((*(*self.fid()).ops).close)(self.fid()) })
    }
}

/// Calls the function in a domain's or a fabric's table that opens a child.
macro_rules! open_child {
    ($parent:expr, $function:ident, $attributes:expr) => {{
        let (parent, attributes) = ($parent.raw(), $attributes);
        // SAFETY: the parent is open, and the attributes outlive the call.
        unsafe {
            Open::new(|out| ((*(*parent).ops).$function)(parent, attributes, out, null_mut()))
        }
    }};
}

impl Open<fid_fabric> {
    pub fn open_domain(&self, info: &Info) -> Result<Open<fid_domain>, Code> {
        open_child!(self, domain, info.raw())
    }
}

impl Open<fid_domain> {
    pub fn open_vector(&self, count: usize) -> Result<Open<fid_av>, Code> {
        let mut attributes = Padded::new(fi_av_attr {
            r#type: FI_AV_TABLE,
            rx_ctx_bits: 0,
            count,
            ep_per_node: 0,
            name: null(),
            map_addr: null_mut(),
            flags: 0,
        });
        open_child!(self, av_open, &raw mut attributes)
    }

    pub fn open_queue(&self, size: usize, can_block: bool) -> Result<Open<fid_cq>, Code> {
        let mut attributes = Padded::new(fi_cq_attr {
            size,
            flags: 0,
            format: FI_CQ_FORMAT_TAGGED,
            wait_obj: wait_object(can_block),
            signaling_vector: 0,
            wait_cond: 0,
            wait_set: null_mut(),
        });
        open_child!(self, cq_open, &raw mut attributes)
    }

    pub fn open_counter(&self, can_block: bool) -> Result<Open<fid_cntr>, Code> {
        let mut attributes = Padded::new(fi_cntr_attr {
            events: FI_CNTR_EVENTS_COMP,
            wait_obj: wait_object(can_block),
            wait_set: null_mut(),
            flags: 0,
        });
        open_child!(self, cntr_open, &raw mut attributes)
    }

    pub fn open_endpoint(&self, info: &Info) -> Result<Open<fid_ep>, Code> {
        open_child!(self, endpoint, info.raw())
    }
}

fn wait_object(can_block: bool) -> c_int {
    if can_block { FI_WAIT_UNSPEC } else { FI_WAIT_NONE }
}

impl Open<fid_av> {
    /// `name` is one that [`Open::name`] gave, in this provider's format.
    pub fn insert(&self, name: &[u8]) -> Result<u64, Code> {
        let (av, mut address) = (self.raw(), FI_ADDR_NOTAVAIL);
        // SAFETY: the vector is open, and there is one name and room for one address.
        let inserted =
            unsafe { ((*(*av).ops).insert)(av, name.as_ptr(), 1, &raw mut address, 0, null_mut()) };
        match inserted {
            1 => Ok(address),
            0 => Err(-Code::FI_EOTHER),
            code => Err(Code(code)),
        }
    }
}

impl Open<fid_cq> {
    /// Makes progress, and takes no entry.
    pub fn drive(&self) {
        let (cq, mut room, mut source) = (self.raw(), [0_u64; 8], FI_ADDR_NOTAVAIL);
        // SAFETY: the queue is open.
        unsafe { ((*(*cq).ops).readfrom)(cq, room.as_mut_ptr().cast(), 0, &raw mut source) };
    }

    /// The next entry, if there is one. With a timeout in milliseconds, the read is a blocking one.
    pub fn read(&self, timeout: Option<c_int>) -> Result<Option<RawEntry>, Code> {
        let (cq, mut source) = (self.raw(), FI_ADDR_NOTAVAIL);
        // SAFETY: an entry is plain data. The queue is open, and there is room for one entry.
        let (count, entry) = unsafe {
            let (ops, mut entry) = ((*cq).ops, std::mem::zeroed::<fi_cq_tagged_entry>());
            let (into, source) = ((&raw mut entry).cast(), &raw mut source);
            let count = match timeout {
                None => ((*ops).readfrom)(cq, into, 1, source),
                Some(timeout) => ((*ops).sreadfrom)(cq, into, 1, source, null_mut(), timeout),
            };
            (count, entry)
        };
        if count == -Code::FI_EAVAIL.0 as isize {
            return self.read_error();
        }
        one_or_none(count, (entry, Outcome::Success { source }))
    }

    fn read_error(&self) -> Result<Option<RawEntry>, Code> {
        let cq = self.raw();
        // SAFETY: an entry is plain data. The queue is open, and there is room for any release's.
        let (count, entry) = unsafe {
            let mut room = std::mem::zeroed::<Padded<fi_cq_err_entry>>();
            (((*(*cq).ops).readerr)(cq, &raw mut room, 0), room.0)
        };
        let fi_cq_err_entry { op_context, flags, len, buf, data, tag, olen, err } = entry;
        let entry = fi_cq_tagged_entry { op_context, flags, len, buf, data, tag };
        one_or_none(count, (entry, Outcome::Error { code: err, overflow: olen }))
    }
}

fn one_or_none(count: isize, entry: RawEntry) -> Result<Option<RawEntry>, Code> {
    match check(count) {
        _ if count > 0 => Ok(Some(entry)),
        // The timeout is Tenure's and not the scenario's, so either way of reporting it will do.
        Err(code) if ![Code::FI_EAGAIN, Code::FI_ETIMEDOUT].contains(&-code) => Err(code),
        _ => Ok(None),
    }
}

impl Open<fid_cntr> {
    pub fn read(&self) -> u64 {
        // SAFETY: the counter is open.
        unsafe { ((*(*self.raw()).ops).read)(self.raw()) }
    }

    pub fn read_errors(&self) -> u64 {
        // SAFETY: the counter is open.
        unsafe { ((*(*self.raw()).ops).readerr)(self.raw()) }
    }

    pub fn wait(&self, threshold: u64, timeout: c_int) -> Result<(), Code> {
        // SAFETY: the counter is open.
        check(unsafe { ((*(*self.raw()).ops).wait)(self.raw(), threshold, timeout) })
    }
}

impl Open<fid_ep> {
    pub fn bind<T>(&self, other: &Open<T>, flags: u64) -> Result<(), Code> {
        // SAFETY: both are open.
        check(unsafe { ((*(*self.fid()).ops).bind)(self.fid(), other.fid(), flags) })
    }

    pub fn set_min_multi_recv(&self, bytes: usize) -> Result<(), Code> {
        let (level, name) = (FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV);
        // SAFETY: the endpoint is open, and the value outlives the call.
        check(unsafe {
            ((*(*self.raw()).ops).setopt)(self.fid(), level, name, &bytes, size_of::<usize>())
        })
    }

    pub fn enable(&self) -> Result<(), Code> {
        // SAFETY: the endpoint is open.
        check(unsafe { ((*(*self.fid()).ops).control)(self.fid(), FI_ENABLE, null_mut()) })
    }

    pub fn name(&self) -> Result<Vec<u8>, Code> {
        let (mut name, mut length) = (vec![0; NAME_BYTES], NAME_BYTES);
        // SAFETY: the endpoint is open, and `name` has room for `length` bytes.
        check(unsafe {
            ((*(*self.raw()).cm).getname)(self.fid(), name.as_mut_ptr(), &raw mut length)
        })?;
        Ok(name)
    }

    /// # Safety
    /// The bytes of `pieces` and the `context` are never freed.
    pub unsafe fn post(&self, post: &Post, pieces: &[iovec], context: Pointer) -> Result<(), Code> {
        let Post { address: addr, ignore, flags, .. } = *post;
        let (ep, desc, iov_count) = (self.raw(), null_mut::<Pointer>(), pieces.len());
        let msg_iov = if pieces.is_empty() { null() } else { pieces.as_ptr() };
        let (bytes, len) =
            pieces.first().map_or((null_mut(), 0), |one| (one.iov_base, one.iov_len));
        let (no_desc, data) = (null_mut(), post.data.unwrap_or(0));
        let form = (post.message.is_some(), post.form, post.data.is_some());
        // SAFETY: the endpoint is open. The rest is the caller's promise.
        check(unsafe {
            if let Some(tag) = post.tag {
                let ops = &*(*ep).tagged;
                let msg =
                    fi_msg_tagged { msg_iov, desc, iov_count, addr, tag, ignore, context, data };
                match form {
                    (false, Form::Message, _) => (ops.recvmsg)(ep, &msg, flags),
                    (false, Form::Vector, _) => {
                        (ops.recvv)(ep, msg_iov, desc, iov_count, addr, tag, ignore, context)
                    }
                    (false, ..) => (ops.recv)(ep, bytes, len, no_desc, addr, tag, ignore, context),
                    (_, Form::Message, _) => (ops.sendmsg)(ep, &msg, flags),
                    (_, Form::Vector, _) => {
                        (ops.sendv)(ep, msg_iov, desc, iov_count, addr, tag, context)
                    }
                    (_, Form::Inject, false) => (ops.inject)(ep, bytes, len, addr, tag),
                    (_, Form::Inject, true) => (ops.injectdata)(ep, bytes, len, data, addr, tag),
                    (_, Form::Plain, false) => {
                        (ops.send)(ep, bytes, len, no_desc, addr, tag, context)
                    }
                    (_, Form::Plain, true) => {
                        (ops.senddata)(ep, bytes, len, no_desc, data, addr, tag, context)
                    }
                }
            } else {
                let ops = &*(*ep).msg;
                let msg = fi_msg { msg_iov, desc, iov_count, addr, context, data };
                match form {
                    (false, Form::Message, _) => (ops.recvmsg)(ep, &msg, flags),
                    (false, Form::Vector, _) => {
                        (ops.recvv)(ep, msg_iov, desc, iov_count, addr, context)
                    }
                    (false, ..) => (ops.recv)(ep, bytes, len, no_desc, addr, context),
                    (_, Form::Message, _) => (ops.sendmsg)(ep, &msg, flags),
                    (_, Form::Vector, _) => {
                        (ops.sendv)(ep, msg_iov, desc, iov_count, addr, context)
                    }
                    (_, Form::Inject, false) => (ops.inject)(ep, bytes, len, addr),
                    (_, Form::Inject, true) => (ops.injectdata)(ep, bytes, len, data, addr),
                    (_, Form::Plain, false) => (ops.send)(ep, bytes, len, no_desc, addr, context),
                    (_, Form::Plain, true) => {
                        (ops.senddata)(ep, bytes, len, no_desc, data, addr, context)
                    }
                }
            }
        })
    }

    /// # Safety
    /// The `context` is never freed.
    pub unsafe fn cancel(&self, context: Pointer) -> Result<(), Code> {
        // SAFETY: the endpoint is open. The rest is the caller's promise.
        check(unsafe { ((*(*self.raw()).ops).cancel)(self.fid(), context) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Opens nothing, and answers -1 if it finds only zeros where a later release has more fields.
    unsafe extern "C" fn copy_whole<A, T>(
        _: *mut fid_domain,
        attributes: *mut Padded<A>,
        _: *mut *mut T,
        _: Pointer,
    ) -> c_int {
        // SAFETY: this is within the padding.
        let added = unsafe { attributes.cast::<A>().add(1).cast::<[u64; 16]>().read() };
        if added == [0; 16] { -1 } else { -2 }
    }

    unsafe extern "C" fn no_endpoint(
        _: *mut fid_domain,
        _: *mut fi_info,
        _: *mut *mut fid_ep,
        _: Pointer,
    ) -> c_int {
        -2
    }

    #[test]
    fn attributes_are_followed_by_zeros() {
        let ops = fi_ops_domain {
            size: 0,
            av_open: copy_whole,
            cq_open: copy_whole,
            endpoint: no_endpoint,
            scalable_ep: null(),
            cntr_open: copy_whole,
        };
        let mut domain =
            fid_domain { fid: fid { fclass: 0, context: null_mut(), ops: null() }, ops: &ops };
        let domain = Open(NonNull::from(&mut domain));
        assert_eq!(domain.open_vector(1).err(), Some(Code(-1)));
        assert_eq!(domain.open_queue(1, false).err(), Some(Code(-1)));
        assert_eq!(domain.open_counter(false).err(), Some(Code(-1)));
    }
}
