//! Reads what a child writes to its parent.

use crate::job::{Dying, Handshake};
use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use tenure_judge::{MAX_LINE_BYTES, Reader, Record};

pub(crate) enum Message {
    Handshake(Handshake),
    /// The child has set the stage for a script, and its records follow.
    Began,
    Record(Record),
    Garbled(String),
    /// Nothing follows this.
    Dying(Dying),
    /// The child has stopped writing for good.
    Closed,
}

pub(crate) fn of(stream: impl Read + Send + 'static) -> Receiver<Message> {
    let (sender, messages) = mpsc::channel();
    std::thread::spawn(move || {
        let mut lines =
            Lines { stream: BufReader::new(stream), line: Vec::new(), read: 0, dying: None };
        forward(&mut lines, &sender);
        if let Some(dying) = lines.dying {
            let _ = sender.send(Message::Dying(dying));
            // The other threads of a crashed process must not die of a broken pipe first.
            let _ = io::copy(&mut lines.stream, &mut io::sink());
        }
    });
    messages
}

/// Turns the handshake and the traces that follow it into messages.
fn forward(lines: &mut impl BufRead, to: &Sender<Message>) -> Option<()> {
    let mut line = Vec::new();
    lines.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).ok()?;
    line.first()?;
    let handshake = serde_json::from_slice::<Handshake>(&line);
    let garbled = |_| Message::Garbled("the child process did not greet".to_owned());
    to.send(handshake.map_or_else(garbled, Message::Handshake)).ok()?;
    loop {
        let trace = Reader::new(&mut *lines).ok()?;
        to.send(Message::Began).ok()?;
        for item in trace {
            match item {
                Ok((_, Record::End { .. })) => break,
                Ok((_, record)) => to.send(Message::Record(record)).ok()?,
                Err(error) => return to.send(Message::Garbled(error.message)).ok(),
            }
        }
    }
}

/// A stream that ends at the line in which a process says that it is dying.
struct Lines<R> {
    stream: BufReader<R>,
    line: Vec<u8>,
    read: usize,
    dying: Option<Dying>,
}

impl<R: Read> BufRead for Lines<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.read == self.line.len() && self.dying.is_none() {
            self.line.clear();
            self.read = 0;
            let mut stream = self.stream.by_ref().take(MAX_LINE_BYTES as u64);
            // A socket fails, where a pipe would end, if its other side has died with orders unread.
            let _ = stream.read_until(b'\n', &mut self.line);
            self.dying = Dying::from_line(&self.line);
        }
        Ok(if self.dying.is_some() { &[] } else { &self.line[self.read..] })
    }

    fn consume(&mut self, bytes: usize) {
        self.read += bytes;
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.fill_buf()?.read(buffer)?;
        self.consume(bytes);
        Ok(bytes)
    }
}
