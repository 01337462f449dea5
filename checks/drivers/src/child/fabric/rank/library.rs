//! Loads libfabric, and asks it for a provider.

use super::abi::*;
use super::fids::Open;
use crate::offers::Limits;
use crate::providers::shares_memory;
use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::transmute_copy;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{NonNull, null, null_mut};
use tenure_model::{Code, Version};

/// The interface that is asked of every release.
const API: (u32, u32) = (1, 17);

type Text = *const c_char;

/// A libfabric that stays loaded until the process ends.
#[derive(Clone, Copy)]
pub struct Library {
    /// Its major and minor version.
    pub release: (u32, u32),
    getinfo: unsafe extern "C" fn(u32, Text, Text, u64, *const fi_info, *mut *mut fi_info) -> c_int,
    dupinfo: unsafe extern "C" fn(*const fi_info) -> *mut fi_info,
    freeinfo: unsafe extern "C" fn(*mut fi_info),
    fabric: unsafe extern "C" fn(*mut fi_fabric_attr, *mut *mut fid_fabric, Pointer) -> c_int,
}

/// What to ask for, besides untagged messages.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub provider: &'a str,
    pub version: Version,
    pub capabilities: u64,
    pub automatic: bool,
    /// Whether the endpoint's `op_flags` have `FI_COMPLETION`.
    pub completes: bool,
    /// The endpoint's name, if the provider shares memory.
    pub file: &'a str,
}

/// An answer of `fi_getinfo`. It is never freed, in case a provider keeps a pointer into it.
pub struct Info(NonNull<fi_info>);

impl Library {
    pub fn load(path: &Path) -> Result<Library, String> {
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: running the library's code is what this process is for. Each symbol is pinned
        // to the version whose type and layouts are written here.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            if handle.is_null() {
                return Err(text(libc::dlerror()));
            }
            let version: unsafe extern "C" fn() -> u32 =
                function(handle, c"fi_version", c"FABRIC_1.0")?;
            let release @ (major, minor) = (version() >> 16, version() & 0xffff);
            if release < API {
                return Err(format!("libfabric {major}.{minor} is older than {}.{}", API.0, API.1));
            }
            Ok(Library {
                release,
                getinfo: function(handle, c"fi_getinfo", c"FABRIC_1.3")?,
                dupinfo: function(handle, c"fi_dupinfo", c"FABRIC_1.3")?,
                freeinfo: function(handle, c"fi_freeinfo", c"FABRIC_1.3")?,
                fabric: function(handle, c"fi_fabric", c"FABRIC_1.1")?,
            })
        }
    }

    /// The first answer that comes from the very provider named, or else the first of all.
    pub fn ask(&self, wanted: Wanted) -> Result<Info, Code> {
        let c_string = |text| CString::new(text).expect("names have no NUL");
        let (provider, file) = (c_string(wanted.provider), c_string(wanted.file));
        let (node, service, format) = match shares_memory(wanted.provider) {
            true => (null(), file.as_ptr(), FI_ADDR_STR),
            false => (c"127.0.0.1".as_ptr(), c"0".as_ptr(), FI_SOCKADDR_IN),
        };
        let mut first = null_mut();
        // SAFETY: `fi_dupinfo(NULL)` gives zeroed hints with all their attributes, which
        // `fi_freeinfo` frees together with the name from `strdup`.
        let code = unsafe {
            let hints = (self.dupinfo)(null()).as_mut().ok_or(-Code::FI_ENOMEM)?;
            hints.caps = FI_MSG | wanted.capabilities;
            hints.mode = FI_CONTEXT | FI_CONTEXT2;
            hints.addr_format = format;
            (*hints.fabric_attr).prov_name = libc::strdup(provider.as_ptr());
            let domain = &mut *hints.domain_attr;
            domain.threading = FI_THREAD_SAFE;
            domain.av_type = FI_AV_TABLE;
            domain.data_progress =
                if wanted.automatic { FI_PROGRESS_AUTO } else { FI_PROGRESS_MANUAL };
            if wanted.completes {
                (*hints.tx_attr).op_flags = FI_COMPLETION;
                (*hints.rx_attr).op_flags = FI_COMPLETION;
            }
            (*hints.ep_attr).r#type = FI_EP_DGRAM;
            if wanted.version == Version::Rdm {
                (*hints.ep_attr).r#type = FI_EP_RDM;
                (*hints.tx_attr).msg_order = FI_ORDER_SAS;
                (*hints.rx_attr).msg_order = FI_ORDER_SAS;
                domain.resource_mgmt = FI_RM_ENABLED;
            }
            let api = API.0 << 16 | API.1;
            let code = (self.getinfo)(api, node, service, FI_SOURCE, hints, &raw mut first);
            (self.freeinfo)(hints);
            code
        };
        if code != 0 {
            return Err(Code(code));
        }
        let at = |info| NonNull::new(info).map(Info);
        let answers = || std::iter::successors(at(first), |info| at(info.get().next));
        let exact = answers().find(|info| info.provider() == wanted.provider);
        exact.or(answers().next()).ok_or(-Code::FI_ENODATA)
    }

    pub fn open_fabric(&self, info: &Info) -> Result<Open<fid_fabric>, Code> {
        // SAFETY: the attributes are libfabric's own, and `fi_fabric` stores an open fabric.
        unsafe { Open::new(|fabric| (self.fabric)(info.get().fabric_attr, fabric, null_mut())) }
    }
}

impl Info {
    fn get(&self) -> &fi_info {
        // SAFETY: it is never freed.
        unsafe { self.0.as_ref() }
    }

    pub fn raw(&self) -> *mut fi_info {
        self.0.as_ptr()
    }

    pub fn provider(&self) -> String {
        // SAFETY: an answer has all its attributes.
        unsafe { text((*self.get().fabric_attr).prov_name) }
    }

    pub fn limits(&self) -> Limits {
        let info = self.get();
        // SAFETY: an answer has all its attributes.
        unsafe {
            Limits {
                message: (*info.ep_attr).max_msg_size,
                inject: (*info.tx_attr).inject_size,
                send_pieces: (*info.tx_attr).iov_limit,
                receive_pieces: (*info.rx_attr).iov_limit,
                cq_data: (*info.domain_attr).cq_data_size,
            }
        }
    }

    /// The bits of a tag that are the application's. A provider may keep the upper ones.
    pub fn tag_bits(&self) -> u64 {
        // SAFETY: an answer has all its attributes.
        let format = unsafe { (*self.get().ep_attr).mem_tag_format };
        u64::MAX.checked_shr(format.leading_zeros()).unwrap_or(u64::MAX)
    }

    /// A provider may leave out a secondary capability instead of giving no answer.
    pub fn grants(&self, wanted: Wanted) -> bool {
        let info = self.get();
        // SAFETY: an answer has all its attributes.
        let (domain, op_flags) =
            unsafe { (&*info.domain_attr, [(*info.tx_attr).op_flags, (*info.rx_attr).op_flags]) };
        info.caps & wanted.capabilities == wanted.capabilities
            && domain.threading == FI_THREAD_SAFE
            && (domain.data_progress == FI_PROGRESS_AUTO || !wanted.automatic)
            && op_flags.iter().all(|flags| (flags & FI_COMPLETION != 0) == wanted.completes)
    }

    /// The address that an endpoint would bind to.
    pub fn source(&self) -> &[u8] {
        match self.get() {
            info if info.src_addr.is_null() => &[],
            // SAFETY: `src_addrlen` is the length of that address.
            info => unsafe { std::slice::from_raw_parts(info.src_addr.cast(), info.src_addrlen) },
        }
    }
}

/// # Safety
/// `library` is from `dlopen`, and `F` is the type of that version of the function.
unsafe fn function<F>(library: Pointer, name: &CStr, version: &CStr) -> Result<F, String> {
    // SAFETY: the caller's promise.
    unsafe {
        match libc::dlvsym(library, name.as_ptr(), version.as_ptr()) {
            address if address.is_null() => Err(text(libc::dlerror())),
            address => Ok(transmute_copy(&address)),
        }
    }
}

/// # Safety
/// `text` is NULL or a C string.
unsafe fn text(text: Text) -> String {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}
