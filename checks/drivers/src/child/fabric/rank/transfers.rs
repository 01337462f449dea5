//! The memory of a rank's sends and receives.

use super::abi::{Context, FI_MULTI_RECV, Pointer, fid_ep};
use super::fids::{Open, RawEntry};
use super::payload::{Buffer, Promise};
use crate::child::fabric::orders::{Contents, Entry, Form, Outcome, Post};
use crate::child::fabric::{INVALID, lock};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use tenure_model::{Code, Flag};
use tenure_reference::RawHandle;

/// None is ever forgotten, so that a second completion is reported too.
#[derive(Default)]
pub struct Transfers {
    /// The length of each message of the run.
    lengths: Vec<usize>,
    by_operation: Mutex<BTreeMap<RawHandle, Arc<Transfer>>>,
    /// The latest that was posted with each context.
    by_context: Mutex<BTreeMap<usize, Arc<Transfer>>>,
}

struct Transfer {
    post: Post,
    buffer: Buffer,
    /// The address of a [`Context`] that is never freed.
    context: usize,
}

impl Transfer {
    fn context(&self) -> Pointer {
        std::ptr::with_exposed_provenance_mut(self.context)
    }
}

impl Transfers {
    pub fn new(lengths: Vec<usize>) -> Transfers {
        Transfers { lengths, ..Transfers::default() }
    }

    fn get(&self, operation: RawHandle) -> Option<Arc<Transfer>> {
        lock(&self.by_operation).get(&operation).cloned()
    }

    fn prepare(&self, post: Post) -> Result<Arc<Transfer>, Code> {
        let context = match post.claims {
            Some(peek) => self.get(peek).ok_or(INVALID)?.context,
            None => Box::into_raw(Box::<Context>::default()).expose_provenance(),
        };
        let longest = self.lengths.iter().copied().max().unwrap_or(0);
        let buffer = match post.message {
            Some(number) => Buffer::of_message(number, post.length, post.pieces),
            None => Buffer::empty(post.length, post.pieces, longest),
        };
        let transfer = Arc::new(Transfer { post, buffer, context });
        lock(&self.by_operation).insert(post.operation, transfer.clone());
        Ok(transfer)
    }

    pub fn post(&self, endpoint: &Open<fid_ep>, post: Post) -> Result<(), Code> {
        let transfer = self.get(post.operation).map_or_else(|| self.prepare(post), Ok)?;
        // Another thread may read its completion before the call returns.
        lock(&self.by_context).insert(transfer.context, transfer.clone());
        let mut pieces = transfer.buffer.vector();
        // SAFETY: neither a buffer nor a context is ever freed.
        unsafe { endpoint.post(&post, &pieces, transfer.context()) }?;
        // Without FI_ASYNC_IOV, the array is the application's again.
        pieces.iter_mut().for_each(|piece| piece.iov_len = 0);
        pieces.leak();
        if post.form == Form::Inject || post.flags & Flag::Inject.in_c() != 0 {
            transfer.buffer.overwrite();
        }
        Ok(())
    }

    pub fn cancel(&self, endpoint: &Open<fid_ep>, operation: RawHandle) -> Result<(), Code> {
        let transfer = self.get(operation).ok_or(-Code::FI_ENOENT)?;
        // SAFETY: a context is never freed.
        unsafe { endpoint.cancel(transfer.context()) }
    }

    /// Looks at a completed receive's buffer, or reuses a completed send's.
    pub fn complete(&self, (raw, outcome): RawEntry) -> Entry {
        let transfer = lock(&self.by_context).get(&raw.op_context.addr()).cloned();
        let mut entry = Entry {
            operation: transfer.as_ref().map(|transfer| transfer.post.operation),
            outcome,
            flags: raw.flags,
            length: raw.len,
            tag: raw.tag,
            data: raw.data,
            contents: Contents::Unknown,
            offset: None,
        };
        let Some(Transfer { post, buffer, .. }) = transfer.as_deref() else { return entry };
        if post.message.is_some() {
            buffer.overwrite();
            return entry;
        }
        let takes_many = post.flags & FI_MULTI_RECV != 0;
        let promise = match outcome {
            Outcome::Success { .. } => {
                entry.offset = takes_many.then(|| buffer.offset_of(raw.buf.addr()));
                let start = entry.offset.unwrap_or(0);
                Promise::Bytes(start..start.saturating_add(raw.len))
            }
            // The start of the buffer may well hold an earlier message.
            Outcome::Error { .. } if takes_many => Promise::Bytes(0..0),
            Outcome::Error { .. } => Promise::Nothing,
        };
        Entry { contents: buffer.identify(&self.lengths, promise), ..entry }
    }
}
