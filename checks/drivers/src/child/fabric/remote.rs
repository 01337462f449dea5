//! Ranks in processes of their own, and both ends of the pipes to them.
//!
//! After its [`Job`], such a process reads numbered requests, one to a line. It serves each on a
//! thread of its own, and answers with the same number. It is in the process group of the child
//! that started it, so it is watched and ended along with that child.

use super::orders::{Answer, Obey, Order, Plan};
use super::rank::{Guard, Library, Rank};
use super::{UNPOISONED, lock};
use crate::child::{dying, give_up, isolation, leave};
use crate::job::{Dying, Job, Role};
use crate::sanitizer;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, RwLock};
use std::thread;
use tenure_model::Code;

#[derive(Serialize, Deserialize)]
enum Request {
    /// Starts a run. All that the last one opened has been closed.
    Begin(Plan),
    Obey(Order),
}

type Reply = Result<Answer, i32>;

/// The processes that a child has started. They are kept for its later runs.
#[derive(Default)]
pub struct Pool(Vec<Arc<Remote>>);

struct Remote {
    requests: Mutex<ChildStdin>,
    next_number: AtomicU64,
    waiting: Mutex<BTreeMap<u64, Sender<Reply>>>,
}

impl Pool {
    /// So many ranks, ready for a run. Each dies with the thread that first asked for it.
    pub fn ranks(
        &mut self,
        count: usize,
        job: &Job,
        plan: &Plan,
    ) -> io::Result<Vec<Arc<dyn Obey>>> {
        while self.0.len() < count {
            self.0.push(Remote::start(job)?);
        }
        let ranks = &self.0[..count];
        // They all load libfabric at once.
        let replies =
            Vec::from_iter(ranks.iter().map(|rank| rank.ask(Request::Begin(plan.clone()))));
        replies.iter().for_each(|reply| _ = reply.recv());
        Ok(ranks.iter().map(|rank| rank.clone() as _).collect())
    }
}

impl Remote {
    /// A new program and not a fork, so that no pointer happens to be valid in two ranks.
    fn start(job: &Job) -> io::Result<Arc<Remote>> {
        let mut command = Command::new(std::env::current_exe()?);
        command.envs(job.driver.sanitizer.as_deref().map(sanitizer::preload));
        command.args(isolation::plain_arguments()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn()?;
        let mut requests = child.stdin.take().expect("it is piped");
        send(&mut requests, &Job { parent: std::process::id(), role: Role::Rank, ..job.clone() });
        let (next_number, waiting) = Default::default();
        let remote = Arc::new(Remote { requests: Mutex::new(requests), next_number, waiting });
        let listener = remote.clone();
        thread::Builder::new().spawn(move || listener.listen(child))?;
        Ok(remote)
    }

    fn ask(&self, request: Request) -> Receiver<Reply> {
        let (number, (sender, receiver)) = (self.next_number.fetch_add(1, SeqCst), mpsc::channel());
        lock(&self.waiting).insert(number, sender);
        send(&mut *lock(&self.requests), &(number, request));
        receiver
    }

    /// Hands out the replies, for as long as the rank lives.
    fn listen(&self, mut child: Child) -> ! {
        let mut replies = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut line = String::new();
        while replies.read_line(&mut line).is_ok() && line.ends_with('\n') {
            if let Some(dying) = Dying::from_line(line.as_bytes()) {
                dying::pass_on(dying);
                break;
            }
            let (number, reply): (u64, Reply) = parse(&std::mem::take(&mut line));
            lock(&self.waiting).remove(&number).map(|caller| caller.send(reply));
        }
        end_like(child.wait().unwrap_or_else(|error| give_up(&error)))
    }
}

impl Obey for Remote {
    fn obey(&self, order: Order) -> Result<Answer, Code> {
        let reply = self.ask(Request::Obey(order)).recv();
        reply.expect("this process ends if no reply can come").map_err(Code)
    }
}

/// So the parent learns of a rank's crash as it would of this process's.
fn end_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: no memory is involved.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    leave(status.code().unwrap_or(libc::EXIT_FAILURE))
}

/// A write fails only if the other process is dead, and this one is then about to follow.
fn send(to: &mut impl Write, message: &impl Serialize) {
    let line = serde_json::to_string(message).expect("it is plain data") + "\n";
    let _ = to.write_all(line.as_bytes());
}

fn parse<T: serde::de::DeserializeOwned>(line: &str) -> T {
    serde_json::from_str(line).unwrap_or_else(|error| give_up(&format!("a rank's pipe: {error}")))
}

struct Server {
    library: Library,
    guard: Guard,
    rank: RwLock<Option<Rank>>,
    replies: Mutex<File>,
    /// How many threads are waiting for a request.
    idle: AtomicUsize,
}

/// The life of a rank's process.
pub fn serve(job: &Job, replies: File) -> Result<(), String> {
    let library = Library::load(job.driver.library.as_deref().ok_or("a rank needs libfabric")?)?;
    let (guard, replies) = (Guard::new(job.prefix.clone())?, Mutex::new(replies));
    Arc::new(Server { library, guard, rank: RwLock::default(), replies, idle: 1.into() }).work()
}

impl Server {
    fn work(self: Arc<Self>) -> ! {
        while let Some(Ok(line)) = { io::stdin().lines().next() } {
            if self.idle.fetch_sub(1, SeqCst) == 1 {
                self.idle.fetch_add(1, SeqCst);
                let server = self.clone();
                thread::spawn(move || server.work());
            }
            let (number, request): (u64, Request) = parse(&line);
            let reply = self.serve(request).map_err(|code| code.0);
            self.idle.fetch_add(1, SeqCst);
            send(&mut *lock(&self.replies), &(number, reply));
        }
        // The child is dead. The signal that follows lets the provider remove its files.
        loop {
            thread::park();
        }
    }

    fn serve(&self, request: Request) -> Result<Answer, Code> {
        match request {
            Request::Begin(plan) => {
                let rank = Rank::new(self.library, self.guard.clone(), plan);
                *self.rank.write().expect(UNPOISONED) = Some(rank);
                Ok(Answer::Done)
            }
            Request::Obey(order) => {
                self.rank.read().expect(UNPOISONED).as_ref().expect("a run has begun").obey(order)
            }
        }
    }
}
