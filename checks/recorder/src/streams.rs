//! The standard streams of a program that is run several times.

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

const CHUNK: usize = 64 << 10;

/// Every run gets the same input, and its output is kept.
#[derive(Clone, Debug)]
pub struct Streams {
    pub input: Arc<Input>,
    /// An empty file for standard output.
    pub output: Arc<File>,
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

/// Passes on what a run has written to its file.
pub(crate) struct Echo {
    file: Arc<File>,
    shown: u64,
}

impl Streams {
    /// Call it while signals are held, since it may start a thread.
    pub(crate) fn attach(&self, command: &mut Command) -> io::Result<Option<Echo>> {
        match self.input.kind {
            Kind::Live => {}
            Kind::Seekable(start) => _ = (&self.input.file).seek(SeekFrom::Start(start))?,
            Kind::Spooled { .. } => {
                let ((reader, writer), input) = (io::pipe()?, self.input.clone());
                std::thread::Builder::new().spawn(move || input.feed(writer))?;
                command.stdin(reader);
            }
        }
        command.stdout(self.output.try_clone()?);
        if !self.is_shown {
            command.stderr(Stdio::null());
        }
        Ok(self.is_shown.then(|| Echo { file: self.output.clone(), shown: 0 }))
    }
}

impl Echo {
    /// Output that nobody reads any more is dropped.
    pub fn catch_up(&mut self) {
        let end = self.file.metadata().map_or(0, |file| file.len());
        while self.shown < end {
            let mut chunk = vec![0; CHUNK];
            let Ok(length @ 1..) = self.file.read_at(&mut chunk, self.shown) else { return };
            _ = io::stdout().write_all(&chunk[..length]).and_then(|()| io::stdout().flush());
            self.shown += length as u64;
        }
    }
}
