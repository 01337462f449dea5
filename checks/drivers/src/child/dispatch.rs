//! Finds the entry point for a call in the dispatch table of the object that it is made on.
//!
//! A loader reads an object's table at every call. Here it is read once, when the driver hands the
//! object out, so that a stale or made-up handle is the driver's to detect and not ours to crash on.

use super::library::Pointer;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_SUCCESS, cl_platform_id};
use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::mem::offset_of;
use std::ptr::{NonNull, null_mut};
use std::sync::{Mutex, MutexGuard};
use tenure_model::{Api, Function};

/// What two slots of a table hold when the loader is to keep the real one (ICD 2).
const ICD2_TAG: u64 = 0x4F50_454E_434C_3331;

/// Makes a call of Tenure's own, through the object named after `on` or else the first argument.
macro_rules! cl {
    ($platform:expr, on $object:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let offset = std::mem::offset_of!(opencl_sys::cl_icd::cl_icd_dispatch, $name);
        let table = $platform.dispatch.table_with($object, offset);
        let entry = table.and_then(|table| (*table).$name).unwrap_or_else(|| {
            $crate::child::give_up(&concat!("a dispatch table has no ", stringify!($name)))
        });
        entry($($argument),*)
    }};
    ($platform:expr, $name:ident($object:expr $(, $argument:expr)* $(,)?)) => {{
        let object = $object;
        cl!($platform, on object, $name(object $(, $argument)*))
    }};
}

fn offset_of(function: Function) -> Option<usize> {
    Some(function.slot()? * size_of::<Pointer>())
}

/// The functions that scenarios call on a driver, with their places in a dispatch table. A loader
/// lists the platforms by itself.
fn offsets() -> impl Iterator<Item = (Function, usize)> {
    let functions =
        Api::OpenCl.functions().filter(|&function| function != Function::GetPlatformIDs);
    functions.filter_map(|function| Some((function, offset_of(function)?)))
}

/// The two functions of a driver that leaves its table to the loader.
pub(super) struct Icd2 {
    pub find_entry: Option<unsafe extern "C" fn(cl_platform_id, *const c_char) -> Pointer>,
    pub set_data: Option<unsafe extern "C" fn(cl_platform_id, Pointer) -> i32>,
}

/// How every object begins. Only one of ICD 2 has `data`.
#[repr(C)]
struct Object {
    table: *mut cl_icd_dispatch,
    data: *mut cl_icd_dispatch,
}

/// It ends after the last function of the driver's version, and so may be shorter than its type.
#[derive(Clone, Copy)]
struct Table(NonNull<cl_icd_dispatch>);

impl Table {
    /// # Safety
    /// `object` is alive.
    unsafe fn own(object: Pointer) -> Result<Table, &'static str> {
        // SAFETY: the caller's promise.
        let table = unsafe { (*object.cast::<Object>()).table };
        NonNull::new(table).map(Table).ok_or("has a NULL dispatch table")
    }

    /// The table that calls on `object` go through.
    ///
    /// # Safety
    /// `object` is alive.
    unsafe fn of(object: Pointer) -> Result<Table, &'static str> {
        // SAFETY: the caller's promise. The tag says that the object has `data`.
        unsafe {
            let own = Table::own(object)?;
            if own.tags() != [true; 2] {
                return Ok(own);
            }
            let data = NonNull::new((*object.cast::<Object>()).data);
            data.map(Table).ok_or("is tagged as ICD 2, but has NULL dispatch data")
        }
    }

    fn tags(self) -> [bool; 2] {
        [
            offset_of!(cl_icd_dispatch, clGetPlatformIDs),
            offset_of!(cl_icd_dispatch, clUnloadCompiler),
        ]
        // SAFETY: every version has these two slots.
        .map(|offset| unsafe { self.slot(offset) }.addr() as u64 == ICD2_TAG)
    }

    /// # Safety
    /// The driver's version has a slot at this offset.
    unsafe fn slot(self, offset: usize) -> Pointer {
        // SAFETY: the caller's promise.
        unsafe { self.0.cast::<Pointer>().byte_add(offset).read() }
    }
}

/// The tables of one platform and of its objects.
pub(super) struct Dispatch {
    platform: Table,
    by_address: Mutex<HashMap<usize, Table>>,
}

impl Dispatch {
    /// # Safety
    /// `platform` is from the library that has these functions.
    pub unsafe fn new(platform: cl_platform_id, icd2: &Icd2) -> Result<Dispatch, String> {
        let flaw = |flaw| format!("its platform {flaw}");
        // SAFETY: the caller's promise.
        unsafe {
            match Table::own(platform).map_err(flaw)?.tags() {
                [false, false] => {}
                [true, true] => icd2.install_table(platform).map_err(flaw)?,
                _ => return Err(flaw("has only one of the two tags of ICD 2")),
            }
            Ok(Dispatch {
                platform: Table::of(platform).map_err(flaw)?,
                by_address: Mutex::default(),
            })
        }
    }

    /// Notes the table of an object, or says why no loader could call it.
    ///
    /// # Safety
    /// `object` is NULL, or the driver has just handed it out.
    pub unsafe fn adopt(&self, object: Pointer) -> Result<(), &'static str> {
        if !object.is_null() {
            // SAFETY: the caller's promise.
            let table = unsafe { Table::of(object) }?;
            self.tables().insert(object.addr(), table);
        }
        Ok(())
    }

    /// The object's table, if it fills this slot. The platform's serves any other handle.
    ///
    /// # Safety
    /// The driver's version has a slot at this offset.
    pub unsafe fn table_with(
        &self,
        object: Pointer,
        offset: usize,
    ) -> Option<*const cl_icd_dispatch> {
        let own = self.tables().get(&object.addr()).copied();
        let mut tables = own.into_iter().chain([self.platform]);
        // SAFETY: the caller's promise.
        let table = tables.find(|table| !unsafe { table.slot(offset) }.is_null())?;
        Some(table.0.as_ptr())
    }

    /// The entry point for a call on this object. Without one, the process ends.
    ///
    /// # Safety
    /// The driver's version has this function.
    pub unsafe fn entry(&self, object: Pointer, function: Function) -> Pointer {
        // SAFETY: the caller's promise.
        let entry = offset_of(function).and_then(|offset| unsafe {
            Some(self.table_with(object, offset)?.cast::<Pointer>().byte_add(offset).read())
        });
        entry.unwrap_or_else(|| super::give_up(&format!("a dispatch table has no {function}")))
    }

    /// A table of the wanted functions, as this device or its platform has them. Others are 0.
    ///
    /// # Safety
    /// The driver's version has each wanted function.
    pub unsafe fn copy(&self, device: Pointer, wanted: impl Fn(Function) -> bool) -> Vec<usize> {
        let mut copy = vec![0; size_of::<cl_icd_dispatch>() / size_of::<Pointer>()];
        for (function, offset) in offsets().filter(|&(function, _)| wanted(function)) {
            // SAFETY: the caller's promise.
            copy[offset / size_of::<Pointer>()] = unsafe {
                let is_there = self.table_with(device, offset).is_some();
                if is_there { self.entry(device, function).expose_provenance() } else { 0 }
            };
        }
        copy
    }

    /// The wanted functions that the tables of this device and its platform show to be missing.
    ///
    /// # Safety
    /// The driver's version has each wanted function, or its tables are read past the end.
    pub unsafe fn missing(
        &self,
        device: Pointer,
        wanted: impl Fn(Function) -> bool,
    ) -> Vec<Function> {
        let (present, absent): (Vec<_>, Vec<_>) = offsets()
            .filter(|&(function, _)| wanted(function))
            // SAFETY: the caller's promise.
            .partition(|&(_, offset)| unsafe { self.table_with(device, offset) }.is_some());
        // If they have nothing at all for a class, its objects bring a table of their own.
        let class = super::loader::dispatching_class;
        let is_served = |function: &Function| {
            present.iter().any(|&(other, _)| class(other) == class(*function))
        };
        absent.into_iter().map(|(function, _)| function).filter(is_served).collect()
    }

    fn tables(&self) -> MutexGuard<'_, HashMap<usize, Table>> {
        self.by_address.lock().expect("no thread unwinds")
    }
}

impl Icd2 {
    /// Makes the platform's table, whose address the driver then puts in each of its objects.
    ///
    /// # Safety
    /// `platform` is from the library that has these functions.
    unsafe fn install_table(&self, platform: cl_platform_id) -> Result<(), &'static str> {
        let find = self
            .find_entry
            .ok_or("is tagged as ICD 2, but it lacks clIcdGetFunctionAddressForPlatformKHR")?;
        let set_data = self
            .set_data
            .ok_or("is tagged as ICD 2, but it lacks clIcdSetPlatformDispatchDataKHR")?;
        let table: &mut [Pointer] =
            vec![null_mut(); size_of::<cl_icd_dispatch>() / size_of::<Pointer>()].leak();
        for (function, offset) in offsets() {
            let name = CString::new(function.name()).expect("an identifier has no NUL");
            // SAFETY: the caller's promise.
            table[offset / size_of::<Pointer>()] = unsafe { find(platform, name.as_ptr()) };
        }
        // SAFETY: the caller's promise. The table is never freed.
        match unsafe { set_data(platform, table.as_mut_ptr().cast()) } {
            CL_SUCCESS => Ok(()),
            _ => Err("refuses clIcdSetPlatformDispatchDataKHR"),
        }
    }
}
