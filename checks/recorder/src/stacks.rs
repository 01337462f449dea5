//! The stacks that the layer has numbered, and their source lines.

use addr2line::Loader;
use foldhash::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tenure_judge::{Frame, site_depth};
use tenure_layer::wire::Body;

/// A return address within a file. Generated code has no file.
type Place = (Option<Rc<Path>>, u64);

#[derive(Default)]
pub(crate) struct Stacks {
    by_number: HashMap<u64, Box<[Place]>>,
    /// Each file's debug information, once it has been needed.
    modules: HashMap<Rc<Path>, std::cell::OnceCell<Option<Loader>>>,
}

/// Leaves out the site's callers. Without debug information a wrapper cannot be told from a site,
/// so one of them stays.
pub(crate) fn up_to_site(mut frames: Vec<Frame>) -> Vec<Frame> {
    let depth = site_depth(&frames);
    frames.truncate(
        depth + if frames.get(depth).is_some_and(|frame| frame.line.is_none()) { 2 } else { 1 },
    );
    frames
}

impl Stacks {
    /// Takes in the body of a `Stack` entry.
    pub fn add(&mut self, mut body: Body) -> Option<()> {
        let (number, mut places) = (body.word()?, Vec::new());
        while let Some(address) = body.word() {
            let path = PathBuf::from(OsString::from_vec(body.text()?));
            let module = (path != Path::new("")).then(|| {
                let module = self.modules.entry(path.into());
                let shared = module.key().clone();
                module.or_default();
                shared
            });
            places.push((module, address));
        }
        self.by_number.insert(number, places.into());
        Some(())
    }

    /// The frames of a stack, innermost first, with one for each inlined function.
    pub fn frames(&self, number: u64) -> Vec<Frame> {
        let places = self.by_number.get(&number).into_iter().flatten();
        places.flat_map(|place| self.frames_at(place)).collect()
    }

    fn frames_at(&self, (module, return_address): &Place) -> Vec<Frame> {
        // The call is the instruction before, which may well be on another line.
        let offset = return_address.saturating_sub(1);
        let mut bare = Frame::default();
        bare.module = module.as_ref().map(|path| path.display().to_string());
        bare.offset = Some(offset);

        let debug = module.as_ref().and_then(|path| {
            let load = || path.is_file().then(|| Loader::new(path).ok()).flatten();
            self.modules.get(path)?.get_or_init(load).as_ref()
        });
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
        if frames.is_empty() { vec![bare] } else { frames }
    }
}
