//! Whose code a frame is, as far as its paths and its function's name show.

use super::Frame;
use std::path::Path;

/// From the most likely to be the user's to the least. A program may itself be installed as a
/// package, so a dependency still makes a better site than what it calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Own,
    Dependency,
    /// It is most often a wrapper, whoever wrote it.
    Header,
    /// A language's own library.
    Standard,
    /// It only passes calls on, or starts the program.
    Binding,
}

/// How the names of modules start.
const RUNTIME_MODULES: [&str; 8] =
    ["libc.so", "libc-2.", "libpthread", "ld-linux", "libstdc++", "libc++", "libstd-", "[vdso]"];
const FFI_MODULES: [&str; 4] = ["libffi.", "libffi-", "_ctypes.", "_cffi_backend."];
const BINDING_MODULES: [&str; 12] = [
    "_cl.",
    "libOpenCL.",
    "libOpenCL-",
    "libfabric.",
    "libmpi.",
    "libmpi_",
    "libmpich",
    "libmpifort.",
    "libopen-pal.",
    "libmca_",
    "mca_",
    "MPI.cpython",
];
const INTERPRETER_FUNCTIONS: [&str; 5] = ["_Py_", "_PyObject_", "_PyEval_", "PyObject_", "PyEval_"];
/// Parts of paths.
const BINDING_SOURCES: [&str; 15] = [
    "/CL/cl.hpp",
    "/CL/cl2.hpp",
    "/opencl.hpp",
    "/boost/compute/",
    "-packages/pyopencl/",
    "/pyopencl/pyopencl/",
    "-packages/pytools/",
    "-packages/cffi/",
    "/<pyopencl ",
    "/<generated",
    "/<decorator-gen",
    "/cl3/src/",
    "/opencl3/src/",
    "/ocl-core/src/",
    "/opencl-sys/src/",
];
const BINDING_CRATES: [&str; 6] = ["cl3", "opencl3", "opencl_sys", "ocl", "ocl_core", "cl_sys"];
const BINDING_NAMESPACES: [&str; 2] = ["cl::", "boost::compute::"];

const STANDARD_SOURCES: [&str; 11] = [
    "/rustc/",
    "/rust/deps/",
    "/usr/src/rustc-",
    "/rustlib/src/",
    "/library/std/src/",
    "/library/core/src/",
    "/library/alloc/src/",
    "/include/c++/",
    "/lib/python3",
    "/lib64/python3",
    "/<frozen ",
];
const STANDARD_CRATES: [&str; 5] = ["std", "core", "alloc", "hashbrown", "__rustc"];
const STANDARD_NAMESPACES: [&str; 2] = ["std::", "__gnu_cxx::"];

const PACKAGES: [&str; 3] = ["/site-packages/", "/dist-packages/", "/node_modules/"];
const DEPENDENCY_SOURCES: [&str; 17] = [
    "/registry/src/",
    "/cargo/registry/",
    "/git/checkouts/",
    "/vendor/",
    "/third_party/",
    "/third-party/",
    "/thirdparty/",
    "/3rdparty/",
    "/_deps/",
    "/subprojects/",
    "/.conan",
    "/vcpkg/",
    "/vcpkg_installed/",
    "/pkg/mod/",
    "/nix/store/",
    "/usr/include/",
    "/usr/local/include/",
];
/// How the paths of the system's modules start.
const SYSTEM_MODULES: [&str; 6] =
    ["/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/", "/usr/bin/", "/bin/"];

impl Frame {
    /// Whether it is CPython's machine code, which a program may also have linked in.
    pub fn is_interpreter(&self) -> bool {
        let (module, function) = (self.module_name(), self.function.as_deref().unwrap_or_default());
        let version = module.strip_prefix("lib").unwrap_or(module).strip_prefix("python");
        version.is_some_and(|version| matches!(version.split('.').next(), Some("" | "2" | "3")))
            || !self.is_script() && starts_with_any(function, &INTERPRETER_FUNCTIONS)
    }

    pub(super) fn is_ffi(&self) -> bool {
        starts_with_any(self.module_name(), &FFI_MODULES)
    }

    /// Whether it is in the libraries that start a program's threads, and put them to sleep.
    pub fn is_runtime(&self) -> bool {
        starts_with_any(self.module_name(), &RUNTIME_MODULES)
    }
}

impl Origin {
    pub fn of(frame: &Frame) -> Origin {
        let module = frame.module.as_deref().unwrap_or_default();
        let is_binding = frame.is_library || starts_with_any(frame.module_name(), &BINDING_MODULES);
        if is_binding || frame.is_ffi() || frame.is_interpreter() || frame.is_runtime() {
            return Origin::Binding;
        }
        let origin = match (&frame.file, &frame.function) {
            // A relative path then matches as an absolute one does.
            (Some(file), _) => Origin::of_source(&format!("/{file}")),
            (None, Some(function)) => Origin::of_function(function),
            (None, None) => Origin::Own,
        };
        let is_installed = contains_any(module, &PACKAGES)
            || frame.file.is_none() && starts_with_any(module, &SYSTEM_MODULES);
        match origin {
            _ if is_header(frame) => origin.max(Origin::Header),
            _ if is_installed || is_launcher(frame) => origin.max(Origin::Dependency),
            _ => origin,
        }
    }

    fn of_source(path: &str) -> Origin {
        let is_package = contains_any(path, &PACKAGES);
        let is_dependency = is_package || contains_any(path, &DEPENDENCY_SOURCES);
        if contains_any(path, &BINDING_SOURCES) || is_dependency && is_in_binding_crate(path) {
            Origin::Binding
        } else if !is_package && contains_any(path, &STANDARD_SOURCES) {
            Origin::Standard
        } else if is_dependency {
            Origin::Dependency
        } else {
            Origin::Own
        }
    }

    fn of_function(name: &str) -> Origin {
        if let Some(name) = qualified_cpp_name(name) {
            return match &name {
                name if starts_with_any(name, &BINDING_NAMESPACES) => Origin::Binding,
                name if starts_with_any(name, &STANDARD_NAMESPACES) => Origin::Standard,
                _ => Origin::Own,
            };
        }
        let of_path = |path: &str| {
            let path = path.trim_start_matches(['<', '&', '[']).trim_start_matches("mut ");
            let (name, _) = path.split(['<', ' ']).next()?.split_once("::")?;
            Some(match name {
                _ if BINDING_CRATES.contains(&name) => Origin::Binding,
                _ if STANDARD_CRATES.contains(&name) => Origin::Standard,
                _ => Origin::Own,
            })
        };
        // `<Type as Trait>::method` is in the crate of one of the two, and never the standard
        // library's if the other is not.
        let implemented = name.strip_prefix('<').and_then(|name| name.rsplit_once(" as "));
        let owners = [of_path(name), implemented.and_then(|(_, name)| of_path(name))];
        match [Origin::Own, Origin::Binding, Origin::Standard]
            .into_iter()
            .find(|&origin| owners.contains(&Some(origin)))
        {
            Some(origin) => origin,
            None if matches!(name, "_start" | "__rust_try") => Origin::Binding,
            None => Origin::Own,
        }
    }
}

pub(super) fn is_header(frame: &Frame) -> bool {
    let Some(file) = &frame.file else { return false };
    match Path::new(file).extension().and_then(|extension| extension.to_str()) {
        Some(extension) => matches!(extension, "h" | "hh" | "hpp" | "hxx" | "inl" | "tcc"),
        // The C++ library's own headers have none.
        None => !frame.is_script(),
    }
}

/// The few lines that an installer writes to start a Python package.
fn is_launcher(frame: &Frame) -> bool {
    let is_command = |file: &Path| {
        file.extension().is_none() && file.parent().is_some_and(|up| up.ends_with("bin"))
    };
    frame.function.as_deref() == Some("<module>")
        && frame.file.as_ref().is_some_and(|file| is_command(Path::new(file)))
}

/// A crate's directory has its name, and perhaps a version.
fn is_in_binding_crate(path: &str) -> bool {
    let is_binding = |directory: &str| {
        let name = match directory.rsplit_once('-') {
            Some((name, version)) if version.starts_with(|c: char| c.is_ascii_digit()) => name,
            _ => directory,
        };
        BINDING_CRATES.contains(&name.replace('-', "_").as_str())
    };
    let parts: Vec<_> = path.split('/').collect();
    path.ends_with(".rs") && parts.windows(2).any(|pair| pair[1] == "src" && is_binding(pair[0]))
}

/// A C++ function's name without its result, parameters and template arguments. `None` if it has no
/// parameter list, as in C and Rust.
fn qualified_cpp_name(signature: &str) -> Option<String> {
    let (mut name, mut depth, mut has_parameters) = (String::new(), 0_u32, false);
    for (at, character) in signature.char_indices() {
        match character {
            // An operator's own name may have any of the brackets.
            'o' if depth == 0 && name.ends_with(':') && is_operator(&signature[at..]) => {
                return Some(name);
            }
            '<' | '(' => {
                has_parameters |= depth == 0 && character == '(' && !name.is_empty();
                depth += 1;
            }
            '>' | ')' => depth = depth.saturating_sub(1),
            ' ' if depth == 0 && !has_parameters => name.clear(),
            _ if depth == 0 && !has_parameters => name.push(character),
            _ => {}
        }
    }
    has_parameters.then_some(name)
}

fn is_operator(text: &str) -> bool {
    let rest = text.strip_prefix("operator");
    rest.is_some_and(|rest| rest.starts_with(|c: char| !c.is_alphanumeric() && !"_:".contains(c)))
}

fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}
