//! Stands for a binding that cargo has fetched. Its calls lie deep, as without optimisation.

#[link(name = "OpenCL")]
unsafe extern "C" {
    fn clCreateContextFromType(_: usize, kind: u64, _: usize, _: usize, _: usize) -> usize;
}

fn descend(depth: u32) -> usize {
    match depth {
        // SAFETY: each pointer may be NULL.
        0 => unsafe { clCreateContextFromType(0, 0xffff_ffff, 0, 0, 0) },
        _ => descend(depth - 1),
    }
}

pub fn create() -> Option<usize> {
    Some(20).map(descend)
}
