//! Describes a run step by step, with the scenario's lines.

use tenure_explore::{Deed, Move, Witness};
use tenure_model::{
    Answer, Call, Code, Completion, Handle, Id, Payload, Reply, Stage, Step, Thread,
};
use tenure_scenario::{Role, Scenario, Site};

/// A table with a heading: the line, the thread, and what happens.
pub fn rows(scenario: &Scenario, witness: &Witness) -> Vec<Vec<String>> {
    let mut printer = Printer { scenario, calls: Vec::new() };
    let mut rows = vec![["line", "thread", "step"].map(String::from).to_vec()];
    let moves = witness.moves();
    let mut rest = &moves[..];
    while let Some(first) = rest.first() {
        let (length, text) = printer.describe(rest);
        rows.push(printer.row(first, text));
        rest = &rest[length..];
    }

    let waits =
        witness.blocked.iter().map(|wait| (wait, printer.describe(std::slice::from_ref(wait)).1));
    let waits: Vec<_> = waits.collect();
    rows.extend(waits.into_iter().map(|(wait, text)| printer.row(wait, text + "  (never ends)")));
    rows
}

struct Printer<'a> {
    scenario: &'a Scenario,
    /// The calls that have been entered and have not returned, oldest first.
    calls: Vec<(Thread, &'a Site)>,
}

impl<'a> Printer<'a> {
    fn row(&self, first: &Move, text: String) -> Vec<String> {
        let line = first.line.map_or(String::new(), |line| format!("{line:>4}"));
        let host = self.thread_name(thread_of(&first.deed));
        let actor = match first.routine.map(|routine| self.scenario.routines[routine].role) {
            Some(Role::Callback { site }) => {
                format!("{} on {host}", self.scenario.name_of(self.scenario.sites[site].call.id))
            }
            _ => host,
        };
        vec![line, actor, text]
    }

    /// The words for the first of `moves`, and how many of them they cover: a call that nothing
    /// interrupts reads as one step.
    fn describe(&mut self, moves: &[Move]) -> (usize, String) {
        let name = |routine: usize| &self.scenario.routines[routine].name;
        let text = match &moves[0].deed {
            Deed::Model(Step::Enter(thread, call)) => {
                return self.describe_call(*thread, call, moves);
            }
            Deed::Model(Step::Complete { thread, completion, .. }) => {
                let end = Deed::Model(Step::EndCallback(*thread));
                let is_instant = moves.get(1).is_some_and(|next| next.deed == end);
                return (1 + usize::from(is_instant), self.describe_completion(completion));
            }
            Deed::Model(step) => self.describe_step(step),
            Deed::Spawn(_, child) => format!("starts thread {}", name(*child)),
            Deed::Join(_, child) => format!("join {}", name(*child)),
            Deed::Await(_, callback) => format!("await {}", name(*callback)),
            Deed::Exit(_) => "ends".to_owned(),
        };
        (1, text)
    }

    fn describe_call(&mut self, thread: Thread, call: &Call, moves: &[Move]) -> (usize, String) {
        let site = self.site(call.id);
        let deed = |index: usize| moves.get(index).map(|next| &next.deed);
        let has_effect = deed(1) == Some(&Deed::Model(Step::TakeEffect(call.id)));
        let length = 1 + usize::from(has_effect);
        match deed(length) {
            Some(&Deed::Model(Step::Return(returner, reply))) if returner == thread => {
                let result = self.result(site, reply).map(|result| format!("  -> {result}"));
                (length + 1, format!("{}{}", site.text, result.unwrap_or_default()))
            }
            _ => {
                self.calls.push((thread, site));
                let state = if has_effect { "has not returned" } else { "entered" };
                (length, format!("{}  ({state})", site.text))
            }
        }
    }

    fn describe_step(&mut self, step: &Step) -> String {
        let name = |id| self.scenario.name_of(id);
        match *step {
            Step::Return(thread, reply) => {
                let innermost = self.calls.iter().rposition(|&(caller, _)| caller == thread);
                let (_, site) = self.calls.remove(innermost.expect("a return follows its call"));
                let result = self.result(site, reply).map(|result| format!(" {result}"));
                format!("{} returns{}", site.call.function, result.unwrap_or_default())
            }
            Step::BeginCallback { status: Some(status), .. } => {
                format!("is called with {}", Stage::describe(status))
            }
            Step::BeginCallback { .. } => "is called".to_owned(),
            Step::EndCallback(_) => "returns".to_owned(),
            Step::TakeEffect(call) => format!("{} takes effect", self.site(call).call.function),
            _ => step.describe(&name).unwrap_or_else(|| format!("{step:?}")),
        }
    }

    fn describe_completion(&self, completion: &Completion) -> String {
        let mut parts = Vec::new();
        if completion.status != Code::SUCCESS {
            parts.push(self.scenario.version.api().describe(completion.status));
        }
        if let Payload::Of(message) = completion.message {
            parts.push(format!("the message of {}", self.scenario.name_of(message)));
        }
        parts.extend(completion.source.map(|source| match source.id() {
            Some(peer) => format!("source {}", self.scenario.name_of(peer)),
            None => "no known source".to_owned(),
        }));
        parts.extend(completion.length.map(|bytes| format!("length {bytes}")));
        let overflow = completion.overflow.filter(|&bytes| bytes > 0);
        parts.extend(overflow.map(|bytes| format!("overflow {bytes}")));
        parts.extend(completion.cq_data.flatten().map(|data| format!("data {data:#x}")));
        let with = if parts.is_empty() { "" } else { " with " };
        let verb = if completion.more { "has an entry" } else { "completes" };
        format!("{verb}{with}{}", parts.join(", "))
    }

    /// What a call gives back, unless that is plain success.
    fn result(&self, site: &Site, reply: Reply) -> Option<String> {
        match reply.answer {
            _ if reply.code != Code::SUCCESS => {
                Some(self.scenario.version.api().describe(reply.code))
            }
            Answer::Number(number) => {
                Some(site.call.info().map_or(number.to_string(), |info| info.describe(number)))
            }
            Answer::Handle(Handle::Of(id)) => Some(self.scenario.name_of(id)),
            Answer::Handle(other) => Some(other.to_string()),
            _ => None,
        }
    }

    fn thread_name(&self, thread: Option<Thread>) -> String {
        match thread {
            Some(Thread::Numbered(routine)) => {
                self.scenario.routines[routine as usize].name.clone()
            }
            Some(Thread::OfQueue(queue)) => self.scenario.name_of(queue),
            _ => "driver".to_owned(),
        }
    }

    fn site(&self, call: Id) -> &'a Site {
        self.scenario.site_of(call).expect("a scenario's runs make only its own calls")
    }
}

/// The thread that does the deed. A hidden step has none.
fn thread_of(deed: &Deed) -> Option<Thread> {
    match *deed {
        Deed::Spawn(thread, _)
        | Deed::Join(thread, _)
        | Deed::Await(thread, _)
        | Deed::Exit(thread)
        | Deed::Model(
            Step::Enter(thread, _)
            | Step::Return(thread, _)
            | Step::BeginCallback { thread, .. }
            | Step::Complete { thread, .. }
            | Step::EndCallback(thread),
        ) => Some(thread),
        Deed::Model(_) => None,
    }
}
