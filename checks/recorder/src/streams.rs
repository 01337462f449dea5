//! The standard streams of a program that is run several times.

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

const CHUNK: usize = 64 << 10;
const MAX_KEPT: usize = 16 << 20;
const LINGER: Duration = Duration::from_millis(200);

/// Every run gets the same input, and its output is kept.
#[derive(Clone, Debug)]
pub struct Streams {
    pub input: Arc<Input>,
    /// Whether the user sees this run's output and errors.
    pub is_shown: bool,
}

/// Tenure's own standard input.
#[derive(Debug)]
pub struct Input {
    file: File,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    /// A terminal or a device, which each run reads for itself.
    Live,
    /// Each run begins at this offset.
    Seekable(u64),
    /// A pipe or a socket is read only as far as some run has asked for. Who holds `turn` reads it.
    Spooled { so_far: Mutex<Vec<u8>>, turn: Mutex<()> },
}

impl Input {
    pub fn new() -> io::Result<Input> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let kind = match file.metadata()?.file_type() {
            kind if file.is_terminal() || kind.is_char_device() => Kind::Live,
            kind if kind.is_fifo() || kind.is_socket() => {
                Kind::Spooled { so_far: Mutex::default(), turn: Mutex::default() }
            }
            _ => Kind::Seekable(file.stream_position()?),
        };
        Ok(Input { file, kind })
    }

    /// Ends with the input, or with the run's interest in it.
    fn feed(&self, mut pipe: PipeWriter) -> io::Result<()> {
        let Kind::Spooled { so_far, turn } = &self.kind else { return Ok(()) };
        let so_far = || so_far.lock().unwrap_or_else(PoisonError::into_inner);
        let mut fed = 0;
        loop {
            if so_far().len() == fed {
                let _turn = turn.lock();
                if so_far().len() == fed {
                    let mut chunk = vec![0; CHUNK];
                    let length = (&self.file).read(&mut chunk)?;
                    so_far().extend(&chunk[..length]);
                }
            }
            let next = Vec::from_iter(so_far()[fed..].iter().take(CHUNK).copied());
            if next.is_empty() {
                return Ok(());
            }
            pipe.write_all(&next)?;
            fed += next.len();
        }
    }
}

/// Passes a run's output on if it is shown, and keeps the start of it.
pub(crate) struct Capture {
    kept: Arc<Mutex<Vec<u8>>>,
    /// It disconnects at the end of the output.
    end: Receiver<()>,
}

impl Streams {
    /// Call it while signals are held, since it starts threads.
    pub(crate) fn attach(&self, command: &mut Command) -> io::Result<Capture> {
        match self.input.kind {
            // Nobody would see the prompt.
            Kind::Live if !self.is_shown && self.input.file.is_terminal() => {
                _ = command.stdin(Stdio::null())
            }
            Kind::Live => {}
            Kind::Seekable(start) => _ = (&self.input.file).seek(SeekFrom::Start(start))?,
            Kind::Spooled { .. } => {
                let ((reader, writer), input) = (io::pipe()?, self.input.clone());
                std::thread::Builder::new().spawn(move || input.feed(writer))?;
                command.stdin(reader);
            }
        }
        let ((mut reader, writer), (running, end)) = (io::pipe()?, mpsc::channel());
        command.stdout(writer);
        if !self.is_shown {
            command.stderr(Stdio::null());
        }
        let (kept, is_shown) = (Arc::<Mutex<Vec<u8>>>::default(), self.is_shown);
        let capture = Capture { kept: kept.clone(), end };
        std::thread::Builder::new().spawn(move || {
            let (_running, mut chunk) = (running, vec![0; CHUNK]);
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                // Output that nobody reads any more is dropped.
                if is_shown {
                    _ = io::stdout()
                        .write_all(&chunk[..length])
                        .and_then(|()| io::stdout().flush());
                }
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                let room = MAX_KEPT - kept.len();
                kept.extend(&chunk[..length.min(room)]);
            }
        })?;
        Ok(capture)
    }
}

impl Capture {
    /// A descendant that lives on may keep the output open for ever.
    pub fn finish(self, has_survivors: bool) -> Vec<u8> {
        _ = self.end.recv_timeout(if has_survivors { LINGER } else { Duration::MAX });
        std::mem::take(&mut self.kept.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
