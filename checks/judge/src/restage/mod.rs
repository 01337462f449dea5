//! Turns a saved trace back into a scenario, so that another driver can be given the same calls.

mod entry;
mod names;
mod script;
mod statement;

use crate::{Header, Record};
use script::{Item, MAIN, Script};
use serde::{Deserialize, Serialize};
use tenure_model::Version;
use tenure_scenario::{Role, Scenario};

/// A moment of a run that the application can delay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Turn {
    /// The call at this site is entered.
    Enter(usize),
    /// The call at this site returns.
    Return(usize),
    /// The callback with this routine returns.
    CallbackReturn(usize),
}

/// A trace as a scenario and a schedule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restaged {
    pub text: String,
    /// `text`, parsed.
    pub scenario: Scenario,
    /// The order that the trace had.
    pub order: Vec<Turn>,
}

/// The scenario that makes a trace's calls, on the same threads and in the same callbacks.
///
/// It fails if the trace is malformed or goes beyond what a scenario can say.
pub fn restage(header: &Header, records: &[Record]) -> Result<Restaged, String> {
    if header.program.is_some() {
        return Err("the trace of a program lacks the arguments that a replay needs".to_owned());
    }
    let script = Script::of(records)?;
    let mut printer = Printer::new(&script);
    printer.print(header);
    let Printer { lines, line_of_call, .. } = printer;
    let text = lines.join("\n") + "\n";

    let scenario = tenure_scenario::parse(&text).map_err(|mistakes| {
        let mistake = &mistakes[0];
        let place = match mistake.position(&text) {
            _ if mistake.span == (0..0) => String::new(),
            (line, _) => {
                lines.get(line - 1).map_or(String::new(), |text| format!(" (at `{}`)", text.trim()))
            }
        };
        format!("the trace cannot be written as a scenario: {}{place}", mistake.message)
    })?;

    let mut site_on_line = vec![0; lines.len() + 1];
    for (index, site) in scenario.sites.iter().enumerate() {
        site_on_line[site.line as usize] = index;
    }
    let site = |call: usize| site_on_line[line_of_call[call]];
    let renumber = |turn: &Turn| match *turn {
        Turn::Enter(call) => Some(Turn::Enter(site(call))),
        Turn::Return(call) => Some(Turn::Return(site(call))),
        Turn::CallbackReturn(routine) => match script.routines[routine].role {
            Role::Callback { site: call } => scenario.sites[site(call)].callback,
            _ => None,
        }
        .map(Turn::CallbackReturn),
    };
    let order = script.order.iter().filter_map(renumber).collect();
    Ok(Restaged { text, scenario, order })
}

/// A line for each entry and return, with names for addresses and thread numbers.
///
/// A trace and the replay of its restaging have equal listings if the two drivers did the same.
pub fn listing(records: &[Record]) -> Result<Vec<String>, String> {
    Ok(Script::of(records)?.listing)
}

struct Printer<'a> {
    script: &'a Script,
    lines: Vec<String>,
    line_of_call: Vec<usize>,
}

impl<'a> Printer<'a> {
    fn new(script: &'a Script) -> Self {
        Printer { script, lines: Vec::new(), line_of_call: vec![0; script.calls.len()] }
    }

    fn print(&mut self, header: &Header) {
        let script = self.script;
        // The lowest version that will do, so that an older driver can replay a newer one's trace.
        let needed = script.calls.iter().map(|statement| statement.call.function.since()).max();
        let lowest = needed.unwrap_or(Version::V1_1);
        // Types of endpoint are not older or newer than one another.
        let version = if Version::ALL.contains(&header.version) { lowest } else { header.version };
        self.lines.push(format!("{} {version}", version.api()));
        self.lines.extend(header.profiles.iter().map(|profile| format!("profile {profile}")));
        self.lines.extend(header.readings.iter().map(|reading| format!("reading {reading}")));

        // Callbacks come first: they may use any name, and others may use only the names above.
        for (index, routine) in script.routines.iter().enumerate() {
            if matches!(routine.role, Role::Callback { .. }) && !routine.body.is_empty() {
                self.block("callback", index, 0);
            }
        }
        self.body(MAIN, 0);
    }

    fn block(&mut self, keyword: &str, routine: usize, depth: usize) {
        self.line(depth, format!("{keyword} {} {{", self.script.routines[routine].name));
        self.body(routine, depth + 1);
        self.line(depth, "}".to_owned());
    }

    fn body(&mut self, routine: usize, depth: usize) {
        let script = self.script;
        let name = |routine: usize| &script.routines[routine].name;
        for &item in &script.routines[routine].body {
            match item {
                Item::Call(call) => {
                    self.line(depth, script.calls[call].to_string());
                    self.line_of_call[call] = self.lines.len();
                }
                Item::Spawn(thread) => self.block("thread", thread, depth),
                Item::Join(thread) => self.line(depth, format!("join {}", name(thread))),
                Item::Await(callback) => self.line(depth, format!("await {}", name(callback))),
            }
        }
    }

    fn line(&mut self, depth: usize, text: String) {
        self.lines.push("    ".repeat(depth) + &text);
    }
}
