//! Which frame of a stack is its site, and which frames are shown.

use tenure_judge::{Frame, Judge, Note, outline, site_depth};
use tenure_model::{Semantics, Version};

/// `FILE` is a script's frame, `MODULE|FILE` has debug information, and `MODULE||FUNCTION` has not.
fn frame(text: &str) -> Frame {
    let (mut frame, parts) = (Frame::default(), Vec::from_iter(text.split('|')));
    let part = |nth: usize| parts.get(nth).filter(|part| !part.is_empty()).map(|&part| part.into());
    match parts.len() {
        1 => (frame.file, frame.function) = (part(0), Some("<module>".to_owned())),
        _ => (frame.module, frame.file, frame.function) = (part(0), part(1), part(2)),
    }
    frame.line = frame.file.as_ref().map(|_| 7);
    frame.offset = frame.module.as_ref().map(|_| 0x10);
    frame
}

const FFI: &str = "/opt/lib/libffi.so.8|";
const CL3: &str = "/app|/home/me/.cargo/registry/src/index/cl3-0.9.5/src/memory.rs";
const DROP: &str = "/app|/rustc/5980761/library/core/src/ptr/mod.rs";
const PYOPENCL: &str = "/env/lib/python3.12/site-packages/pyopencl/__init__.py";
const PACKAGE: &str = "/env/lib/python3.12/site-packages/solver/step.py";

/// The site of each stack is marked with `>`.
#[test]
fn the_site_is_the_frame_that_is_most_likely_the_users() {
    let package_as_site = format!(">{PACKAGE}");
    let stacks: &[&[&str]] = &[
        &[FFI, PYOPENCL, PACKAGE, "/usr/lib/python3.12/functools.py", ">/src/app.py"],
        &[FFI, "<pyopencl invoker for 'sum'>", "<frozen runpy>", "><string>"],
        &[FFI, ">/src/pyopencl/test/test_wrapper.py", PACKAGE],
        &[FFI, ">/src/tool", "/src/main.py"],
        &[">/src/libmine.so|/src/mine.c", FFI, "/src/app.py"],
        &[CL3, DROP, "/app|/src/vendor/gpu/src/lib.rs", ">/app|/src/src/ocl/mod.rs"],
        &["/app|/home/me/.cargo/git/checkouts/ocl-1f/9c/ocl/src/a.rs", ">/app|src/main.rs"],
        &["/app|/usr/include/CL/opencl.hpp", "/app|/src/pool.h", ">/app|/src/main.cpp"],
        &["/app|/opt/boost/compute/buffer.hpp", "/app|/b/_deps/fft/a.cpp", ">/app|/src/main.cpp"],
        &["/usr/lib/x86_64-linux-gnu/libclblast.so.1||CLBlastSaxpy", ">/library/app|"],
        &[">/src/libffi_demo.so|", "/src/app|"],
        &[">/src/libOpenCLBackend.so|", "/src/app|"],
        &["/app|/src/pool.h", ">/src/python3_host|", "/src/app|"],
        // With symbols alone.
        &[
            "/app||cl3::memory::release_mem_object",
            "/app||<opencl3::memory::Buffer<T> as core::ops::drop::Drop>::drop",
            "/app||<&mut F as core::ops::function::FnOnce<A>>::call_once",
            "/app||core::ptr::drop_in_place<(app::Pool, u8)>",
            ">/app||<alloc::vec::Vec<T> as app::Upload>::upload",
        ],
        &[
            "/app||std::enable_if<true, int>::type cl::Kernel::setArg<int>(unsigned int, int const&)",
            "/app||cl::detail::Wrapper<_cl_mem*>::operator=(cl::detail::Wrapper<_cl_mem*>&&)",
            "/app||boost::compute::buffer::buffer(boost::compute::context const&)",
            ">/app||std::vector<int> core::load<int>(cl::Context&)",
            "/app||main",
        ],
        // The program itself is installed, or vendored.
        &[FFI, PYOPENCL, &package_as_site, PACKAGE, "/env/bin/solver"],
        &[FFI, PYOPENCL, ">/home/me/bin/tool"],
        &[
            CL3,
            ">/app|/home/me/.cargo/registry/src/index/solver-1.0.0/src/main.rs",
            "/app|/rustc/5980761/library/std/src/rt.rs|std::rt::lang_start",
            "/app||main",
        ],
        &["/app|/third_party/app/util.h", ">/app|/third_party/app/main.c", "/app||_start"],
        &[">/usr/lib/libavfilter.so.8|", "/usr/bin/ffmpeg|", "/lib/libc.so.6|"],
        // None of it is the user's but a header, or nothing is.
        &["/app|/usr/include/CL/opencl.hpp", ">/app|/src/pool.h", "/usr/lib/libstdc++.so.6|"],
        &[">/opt/lib/libffi.so.8|", FFI, "/usr/bin/python3.7|"],
    ];
    for stack in stacks {
        let frames = Vec::from_iter(stack.iter().map(|text| frame(text.trim_start_matches('>'))));
        let expected = stack.iter().position(|text| text.starts_with('>'));
        assert_eq!(Some(site_depth(&frames)), expected, "{stack:#?}");
    }
}

fn shown(libraries: &[&str], stack: &[&str]) -> Vec<Frame> {
    let mut judge = Judge::for_program(Semantics::new(Version::V3_0));
    let libraries = libraries.iter().map(|&pattern| pattern.to_owned()).collect();
    judge.note(Note::Sites { libraries, whole: false }).unwrap();
    judge.shown(&Vec::from_iter(stack.iter().copied().map(frame)))
}

#[test]
fn a_library_is_named_by_its_directory_file_function_or_module() {
    let stack = ["/opt/libgpu.so.2|/src/gpu/pool.c|grow", "/app|/src/app.c", "/app|/src/main.c"];
    for pattern in ["gpu", "src/gpu/", "/src/gpu", "pool.c", "pool.c:7", "gr?w", "libgpu.so*"] {
        assert_eq!(site_depth(&shown(&[pattern], &stack)), 1, "{pattern}");
    }
    for pattern in ["pu", "pool", "*"] {
        assert_eq!(shown(&[pattern], &stack).len(), 1, "{pattern}");
    }
}

/// Suppressions name the first frame outside the headers and, if that has no line, its caller.
#[test]
fn a_stack_keeps_the_frames_that_its_outline_leaves_out() {
    let interpreter = "/usr/bin/python3.11|";
    let frames = shown(&[], &[FFI, "/src/app.py", "/src/main.py", interpreter, interpreter]);
    assert_eq!(frames.last(), Some(&frame(interpreter)));
    assert_eq!((frames.len(), outline(&frames)), (4, &[frame("/src/app.py")][..]));
}
