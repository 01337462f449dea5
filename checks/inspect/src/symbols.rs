//! Names and source lines for the machine code in a program's files.

use addr2line::Loader;
use foldhash::HashMap;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use std::cell::{OnceCell, RefCell};
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use tenure_judge::Frame;

/// Each file is read when it is first needed.
#[derive(Default)]
pub struct Symbols(RefCell<HashMap<PathBuf, Module>>);

#[derive(Default)]
struct Module {
    debug: OnceCell<Option<Loader>>,
    functions: OnceCell<Vec<Function>>,
}

struct Function {
    addresses: Range<u64>,
    name: String,
}

impl Symbols {
    /// The frames of the instruction at an offset in a file, innermost first, with one for each
    /// inlined function. Generated code has no file.
    pub fn frames_at(&self, path: Option<&Path>, offset: u64) -> Vec<Frame> {
        let mut bare = Frame::default();
        (bare.module, bare.offset) = (path.map(|path| path.display().to_string()), Some(offset));
        let Some(path) = path.filter(|path| path.is_file()) else { return vec![bare] };

        let mut modules = self.0.borrow_mut();
        let module = modules.entry(path.into()).or_default();
        let debug = module.debug.get_or_init(|| Loader::new(path).ok()).as_ref();
        let mut frames = Vec::new();
        let mut found = debug.and_then(|debug| debug.find_frames(offset).ok());
        while let Some(source) = found.as_mut().and_then(|found| found.next().ok()?) {
            let mut frame = bare.clone();
            frame.function =
                source.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
            frame.file = source.location.as_ref().and_then(|place| place.file).map(str::to_owned);
            frame.line = source.location.and_then(|place| place.line);
            frames.push(frame);
        }
        if frames.is_empty() {
            let functions = module.functions.get_or_init(|| functions(path).unwrap_or_default());
            bare.function = function_at(functions, offset);
            frames.push(bare);
        }
        frames
    }
}

/// The functions in both of a file's symbol tables, in the order of their addresses.
fn functions(path: &Path) -> Option<Vec<Function>> {
    let content = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&content).ok()?;
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let mut functions: Vec<_> = symbols
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
        .filter_map(|symbol| {
            let addresses = symbol.address()..symbol.address().checked_add(symbol.size())?;
            // A version may follow the name.
            Some(Function { addresses, name: symbol.name().ok()?.split('@').next()?.to_owned() })
        })
        .collect();
    functions.sort_unstable_by_key(|function| function.addresses.start);
    Some(functions)
}

/// The function that covers an offset. The nearest symbol would not do, since a stripped file has
/// none for most functions. Nor would one of several whose identical code has been merged.
fn function_at(functions: &[Function], offset: u64) -> Option<String> {
    let before = &functions[..functions.partition_point(|next| next.addresses.start <= offset)];
    let covering = before.iter().rev().take_while(|function| function.addresses.contains(&offset));
    let demangle = |function: &Function| {
        addr2line::demangle_auto(function.name.as_str().into(), None).into_owned()
    };
    let names: Vec<String> = covering.map(demangle).collect();
    let shortest = names.iter().min_by_key(|name| (name.len(), *name))?;
    names.iter().all(|name| stem(name) == stem(shortest)).then(|| shortest.clone())
}

/// A name without what the C library adds to make an alias of it.
fn stem(name: &str) -> &str {
    name.strip_prefix("__libc_").unwrap_or(name).trim_start_matches('_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_named_only_if_it_alone_covers_the_offset() {
        let functions = [
            (0..8, "_ZN4pool4growEi"),
            (16..24, "__nanosleep"),
            (16..24, "nanosleep"),
            (24..32, "free_input"),
            (24..32, "free_output"),
        ];
        let functions =
            functions.map(|(addresses, name)| Function { addresses, name: name.into() });
        let names = [7, 8, 16, 24, 32].map(|offset| function_at(&functions, offset));
        let expected = [Some("pool::grow(int)"), None, Some("nanosleep"), None, None];
        assert_eq!(names.each_ref().map(Option::as_deref), expected);
    }
}
