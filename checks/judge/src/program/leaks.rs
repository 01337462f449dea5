//! What a process still holds at its end, and how much of that is a fault.

use super::ledger::Directory;
use super::process::Process;
use super::registry::Noun;
use super::threads::Open;
use crate::judge::account::Account;
use crate::{Finding, Frame, Unchecked};
use foldhash::HashMap;
use tenure_model::{Breach, Function, Kind};

/// How many objects from one site are a leak, even in a context that was kept until exit.
const MANY: u64 = 100;

const KEPT: &str = "its context was never released, so it may be meant to last until exit";
const CALLBACK: &str = "a callback was running or still to come, and might have released it";

impl Process {
    /// `detail` says how the process ended, and `is_clean` that it finished with no fault.
    pub(super) fn leaks(&mut self, line: usize, is_clean: bool, detail: Option<&str>) {
        let state = self.with_calls_done(self.account.any());
        let mut leaks = state.leaks(&self.account.semantics).breaches;
        let directory = Directory::new(&self.registry, &self.threads, &state);
        let kind = |leak: &Breach| match directory.thing(leak.about)?.noun {
            Noun::Object(kind) => Some(kind),
            _ => None,
        };
        // The program cannot have released what a call in progress has yet to give it.
        leaks.retain(|leak| kind(leak).is_some());
        if leaks.is_empty() {
            return;
        }
        if !self.wants_leaks.unwrap_or(is_clean) {
            let end = detail.map_or(String::new(), |detail| format!(" ({detail})"));
            let why = format!("objects were still held at the end{end}; `--leaks` reports them");
            return self.ledger.unchecked.push(Unchecked::new("leaks", why));
        }

        let is_in_callback = self.threads.open().any(|it| matches!(it, Open::Callback { .. }));
        let awaits_callback = is_in_callback || state.expects_event_callback();
        let keeps_a_context = leaks.iter().any(|leak| kind(leak) == Some(Kind::Context));
        let doubt = |leak: &Breach| {
            let context = state.context_of(leak.about);
            match context.map_or(keeps_a_context, |context| state.is_valid(context)) {
                _ if self.wants_leaks == Some(true) => None,
                true => Some(KEPT),
                false => awaits_callback.then_some(CALLBACK),
            }
        };
        self.ledger.standing.derailed = false;
        for leak in &leaks {
            self.ledger.add(&directory, leak, line, None, doubt(leak));
        }
    }
}

/// Makes a fault of what one process has kept, where a single site made many objects. A site is
/// known only once its stacks have been looked up.
pub(super) fn fail_the_many(findings: &mut [Finding]) {
    let is_kept = |finding: &Finding| finding.caution.as_deref() == Some(KEPT);
    let site = |finding: &Finding| (finding.call, finding.site().map(ToString::to_string));
    let mut made = HashMap::<_, u64>::default();
    // One call of that function makes as many kernels as its program has.
    let repeats = |it: &Finding| {
        it.call != Some(Function::CreateKernelsInProgram) && !it.site().is_some_and(is_shared)
    };
    for finding in findings.iter().filter(|it| is_kept(it) && repeats(it)) {
        *made.entry(site(finding)).or_default() += finding.count;
    }
    let is_many = |finding: &Finding| made.get(&site(finding)).is_some_and(|&it| it >= MANY);
    for finding in findings.iter_mut().filter(|it| is_kept(it) && is_many(it)) {
        (finding.warning, finding.caution) = (false, None);
    }
}

/// An interpreter makes all its foreign calls through libffi, so a site there stands for any line.
fn is_shared(site: &Frame) -> bool {
    let file = site.module.as_deref().and_then(|path| path.rsplit('/').next());
    file.is_some_and(|name| name.starts_with("libffi"))
}
