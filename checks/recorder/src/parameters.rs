//! Which of a kernel's parameters take objects, and which it only reads, as far as its source plainly shows.
//!
//! `clSetKernelArg` takes bytes, and a number can equal a handle. Drivers need not give the types
//! unless the program was built for that, so they are read from the source. It is not preprocessed:
//! whatever a macro or a typedef could change stays unknown.

use foldhash::HashMap;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameter {
    /// A buffer, image or sampler.
    Object,
    /// One whose qualifiers keep the kernel from writing it.
    ReadOnly,
    Number,
    Unknown,
}

/// By the addresses of programs and kernels.
#[derive(Default)]
pub(crate) struct Parameters {
    unfinished_sources: HashMap<u64, Vec<u8>>,
    programs: HashMap<u64, HashMap<String, Rc<[Parameter]>>>,
    kernels: HashMap<u64, Rc<[Parameter]>>,
}

impl Parameters {
    /// A new object has this address, so what was known of an older one no longer holds.
    pub fn forget_program(&mut self, address: u64) {
        self.programs.remove(&address);
    }

    /// An empty piece is the last.
    pub fn add_source(&mut self, program: u64, piece: Vec<u8>) {
        if !piece.is_empty() {
            self.unfinished_sources.entry(program).or_default().extend(piece);
        } else if let Some(source) = self.unfinished_sources.remove(&program) {
            self.programs.insert(program, kernels(&String::from_utf8_lossy(&source)));
        }
    }

    pub fn add_kernel(&mut self, kernel: u64, program: u64, name: &str) {
        match self.programs.get(&program).and_then(|kernels| kernels.get(name)) {
            Some(parameters) => self.kernels.insert(kernel, parameters.clone()),
            None => self.kernels.remove(&kernel),
        };
    }

    #[inline]
    pub fn get(&self, kernel: u64, index: u64) -> Parameter {
        let known = self.kernels.get(&kernel).and_then(|parameters| parameters.get(index as usize));
        known.copied().unwrap_or(Parameter::Unknown)
    }
}

fn kernels(source: &str) -> HashMap<String, Rc<[Parameter]>> {
    let (tokens, mut found) = (tokens(source), HashMap::<String, Rc<[Parameter]>>::default());
    let mut conditionals = 0_usize;
    for at in 0..tokens.len() {
        match tokens[at..] {
            ["#", "if" | "ifdef" | "ifndef", ..] => conditionals += 1,
            ["#", "endif", ..] => conditionals = conditionals.saturating_sub(1),
            _ => {}
        }
        // A definition under a condition may not be the one that is compiled.
        if conditionals > 0 || !matches!(tokens[at], "kernel" | "__kernel") {
            continue;
        }
        let mut head =
            tokens[at..].iter().take_while(|token| !matches!(**token, "{" | ";")).take(MAX_HEAD);
        let Some(at_void) = head.position(|&token| token == "void") else { continue };
        let [name, "(", list @ ..] = &tokens[at + at_void + 1..] else { continue };
        let list = &list[..list.iter().take(MAX_HEAD).take_while(|&&token| token != ")").count()];
        // After a parameter that may stand for several, no place in the list is sure.
        let parameters: Rc<[_]> = list.split(|&token| token == ",").map_while(parameter).collect();
        // One of two definitions is in a macro.
        let known = found.entry((*name).to_owned()).or_insert(parameters.clone());
        if *known != parameters {
            *known = Rc::default();
        }
    }
    found
}

/// The most tokens of a kernel's head that are looked at.
const MAX_HEAD: usize = 4096;

/// `None` unless the tokens are plainly one type and one name.
fn parameter(tokens: &[&str]) -> Option<Parameter> {
    const QUALIFIERS: &str = "const volatile restrict global constant local private read_only \
        write_only read_write signed unsigned struct";
    const NUMBERS: &str = "char uchar short ushort int uint long ulong half float double";
    const IMAGES: &str = "image1d_t image1d_array_t image1d_buffer_t image2d_t image2d_array_t \
        image2d_depth_t image2d_array_depth_t image3d_t";
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|listed| listed == word);

    let is_qualifier = |token: &&&str| is_among(QUALIFIERS, token.trim_matches('_'));
    let words: Vec<&str> = tokens.iter().filter(|token| !is_qualifier(token)).copied().collect();
    let (&name, rest) = words.split_last().filter(|_| !tokens.contains(&"#"))?;
    let stem = |ty: &'_ str| ty.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
    // After the star, `const` is the pointer's own.
    let of_target = || tokens.iter().take_while(|&&token| token != "*");
    let has = |list: &str| of_target().any(|token| is_among(list, token.trim_matches('_')));
    match *rest {
        _ if !name.starts_with(is_in_word) => None,
        ["*"] | [_, "*"] if has("const constant") => Some(Parameter::ReadOnly),
        ["*"] | [_, "*"] | ["sampler_t"] => Some(Parameter::Object),
        [ty] if is_among(IMAGES, ty) && has("write_only read_write") => Some(Parameter::Object),
        [ty] if is_among(IMAGES, ty) => Some(Parameter::ReadOnly),
        [ty] if is_among(NUMBERS, &stem(ty)) => Some(Parameter::Number),
        ["long", "int"] => Some(Parameter::Number),
        [] if tokens.contains(&"unsigned") => Some(Parameter::Number),
        [_] => Some(Parameter::Unknown),
        _ => None,
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Words and single marks, without comments.
fn tokens(mut source: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    loop {
        source = source.trim_start();
        let past = |start: usize, end: &str| {
            source[start..].find(end).map_or(source.len(), |at| start + at + end.len())
        };
        let (length, is_code) = match source.chars().next() {
            None => return tokens,
            Some('/') if source.starts_with("//") => (past(2, "\n"), false),
            Some('/') if source.starts_with("/*") => (past(2, "*/"), false),
            Some(c) if is_in_word(c) => {
                (source.find(|c| !is_in_word(c)).unwrap_or(source.len()), true)
            }
            Some(c) => (c.len_utf8(), true),
        };
        let (token, rest) = source.split_at(length);
        tokens.extend(is_code.then_some(token));
        source = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::Parameter::*;
    use super::*;

    fn read(source: &str) -> Vec<Parameter> {
        kernels(source).get("k").map_or(Vec::new(), |parameters| parameters.to_vec())
    }

    #[test]
    fn plain_declarations_are_read() {
        let source = "void k2(int a); __kernel __attribute__((reqd_work_group_size(1, 1, 1)))
            void k(__global const T *restrict p, /* int *x, */ ulong tag, // float *y,
                   read_only image2d_t i, sampler_t s, const float2 v, unsigned long u, real r,
                   global unsigned *const w, __constant int *c, write_only image3d_t o) {}";
        assert_eq!(read(source)[..6], [ReadOnly, Number, ReadOnly, Object, Number, Number]);
        assert_eq!(read(source)[6..], [Unknown, Object, ReadOnly, Object]);
    }

    #[test]
    fn nothing_is_concluded_past_what_a_macro_could_change() {
        for rest in ["ARGS, ulong n", "int a MORE, ulong n", "ARG(x), ulong n", "\n#if A\nlong n"] {
            assert_eq!(read(&format!("kernel void k(global int *p, {rest}) {{}}")), [Object]);
        }
        assert_eq!(read("kernel void k(global int *p) {} kernel void k(long p) {}"), []);
        assert_eq!(read("#ifdef A\nkernel void k(global int *p) {}\n#endif"), []);
        assert_eq!(read("#if A\n#endif\nkernel void k(image_id_t id) {}"), [Unknown]);
        assert_eq!(read("kernel void NAME(k)(long p) {} /* kernel void k(long p)"), []);
    }
}
