//! The stacks that the layer has numbered.

use foldhash::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tenure_inspect::Symbols;
use tenure_judge::{Frame, MAX_LINE_BYTES};
use tenure_layer::python::ScriptFrame;
use tenure_layer::wire::Body;

/// A return address within a file. Generated code has no file.
type Place = (Option<Rc<Path>>, u64);

struct Stack {
    script: Box<[Rc<ScriptFrame>]>,
    native: Box<[Place]>,
}

#[derive(Default)]
pub(crate) struct Stacks {
    by_number: HashMap<u64, Stack>,
    /// Most stacks have these in common with others.
    modules: HashSet<Rc<Path>>,
    script_frames: HashSet<Rc<ScriptFrame>>,
    pub symbols: Symbols,
}

impl Stacks {
    /// Takes in the body of a `Stack` entry.
    pub fn add(&mut self, mut body: Body) -> Option<()> {
        let (number, mut script, mut native) = (body.word()?, Vec::new(), Vec::new());
        for _ in 0..body.word()? {
            let line = body.word()? as u32;
            let mut text = || Some(String::from_utf8_lossy(&body.text()?).into_owned());
            let frame = ScriptFrame { line, file: text()?, function: text()? };
            script.push(intern(&mut self.script_frames, frame.into()));
        }
        while let Some(address) = body.word() {
            let path = PathBuf::from(OsString::from_vec(body.text()?));
            let module = (path != Path::new("")).then(|| intern(&mut self.modules, path.into()));
            native.push((module, address));
        }
        self.by_number.insert(number, Stack { script: script.into(), native: native.into() });
        Some(())
    }

    /// The frames of a stack, innermost first, with one for each inlined function.
    pub fn frames(&self, number: u64) -> Vec<Frame> {
        let Some(Stack { script, native }) = self.by_number.get(&number) else { return Vec::new() };
        // The call is the instruction before, which may well be on another line.
        let locate = |(module, address): &Place| {
            self.symbols.frames_at(module.as_deref(), address.saturating_sub(1))
        };
        let mut frames: Vec<Frame> = native.iter().flat_map(locate).collect();
        let depth = frames.iter().position(Frame::is_interpreter).unwrap_or(frames.len());
        frames.splice(depth..depth, script.iter().map(|frame| script_frame(frame)));
        fit_in_a_line(frames)
    }

    /// The innermost Python frame of a stack.
    pub fn script_line(&self, number: u64) -> Option<&ScriptFrame> {
        Some(self.by_number.get(&number)?.script.first()?)
    }
}

pub(crate) fn script_frame(ScriptFrame { file, function, line }: &ScriptFrame) -> Frame {
    let mut frame = Frame::default();
    (frame.file, frame.function) = (Some(file.clone()), Some(function.clone()));
    frame.line = Some(*line);
    frame
}

/// Drops the outer frames that would make a trace's line too long to be read back.
pub(crate) fn fit_in_a_line(frames: Vec<Frame>) -> Vec<Frame> {
    const FIELDS: usize = 100;
    let mut bytes = 0;
    let fits = |frame: &Frame| {
        let texts = [&frame.function, &frame.file, &frame.module].into_iter().flatten();
        bytes += FIELDS + texts.map(String::len).sum::<usize>();
        bytes < MAX_LINE_BYTES / 2
    };
    frames.into_iter().take_while(fits).collect()
}

fn intern<T: std::hash::Hash + Eq + ?Sized>(known: &mut HashSet<Rc<T>>, new: Rc<T>) -> Rc<T> {
    known.get(&new).cloned().unwrap_or_else(|| {
        known.insert(new.clone());
        new
    })
}
