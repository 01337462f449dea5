//! Writes a scenario back as text, which parses to the same scenario.
//!
//! Repetitions stay unrolled, comments are gone, and callback blocks follow `main`.

use crate::inferred::{self, Inferred};
use crate::{Action, Claim, Expected, Fact, Host, Operand, Role, Scenario, Subject};
use std::fmt;
use tenure_model::{Code, Flag, Handle, Info, Param, Stage, Type, Value};

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.version.api() {
            api if api.versions().len() == 1 => writeln!(f, "{api}")?,
            api => writeln!(f, "{api} {}", self.version)?,
        }
        self.profiles.iter().try_for_each(|profile| writeln!(f, "profile {profile}"))?;
        self.readings.iter().try_for_each(|reading| writeln!(f, "reading {reading}"))?;

        let inferred = inferred::arguments(self);
        for (index, routine) in self.routines.iter().enumerate() {
            match routine.role {
                _ if routine.body.is_empty() => {}
                Role::Main => {
                    writeln!(f)?;
                    write_body(f, self, index, "", &inferred)?;
                }
                Role::Callback { .. } => {
                    writeln!(f, "\ncallback {} {{", routine.name)?;
                    write_body(f, self, index, "    ", &inferred)?;
                    writeln!(f, "}}")?;
                }
                // Written where it is started.
                Role::Thread => {}
            }
        }
        if !self.claims.is_empty() {
            writeln!(f)?;
        }
        self.claims.iter().try_for_each(|claim| writeln!(f, "{}", claim_text(self, claim)))
    }
}

fn write_body(
    f: &mut fmt::Formatter,
    scenario: &Scenario,
    routine: usize,
    indent: &str,
    inferred: &Inferred,
) -> fmt::Result {
    let name = |routine: usize| &scenario.routines[routine].name;
    for statement in &scenario.routines[routine].body {
        match statement.action {
            Action::Call(site) => writeln!(f, "{indent}{}", site_text(scenario, site, inferred))?,
            Action::Join(thread) => writeln!(f, "{indent}join {}", name(thread))?,
            Action::Await(callback) => writeln!(f, "{indent}await {}", name(callback))?,
            Action::Spawn(thread) => {
                writeln!(f, "{indent}thread {} {{", name(thread))?;
                write_body(f, scenario, thread, &format!("{indent}    "), inferred)?;
                writeln!(f, "{indent}}}")?;
            }
        }
    }
    Ok(())
}

pub(crate) fn site_text(scenario: &Scenario, index: usize, inferred: &Inferred) -> String {
    let site = &scenario.sites[index];
    let call = &site.call;
    let goes_without_saying = |param| match param {
        Param::WantEvent => site.event.is_some(),
        _ => inferred
            .get(&index)
            .is_some_and(|implied| implied.0 == param && call.get(param) == Some(&implied.1)),
    };
    let callback = site.callback.map(|routine| scenario.routines[routine].name.as_str());
    let arguments = call.args().filter(|&(param, _)| !goes_without_saying(param));
    let mut has_named = false;
    let arguments = arguments.enumerate().map(|(place, (param, value))| {
        let value =
            value_text(param, value, callback, |variable| &scenario.variables[variable].name);
        has_named |= match param {
            Param::Notify | Param::Domain => call.function.params().nth(place) != Some(param),
            Param::To => true,
            _ => !call.function.required().contains(&param),
        };
        if has_named { format!("{param}: {value}") } else { value }
    });
    let results = site.result.iter().chain(&site.event);
    let results = commas(results.map(|&variable| &scenario.variables[variable].name));
    let equals = if results.is_empty() { "" } else { " = " };
    let label = site.label.as_ref().map_or(String::new(), |label| format!("{label}: "));
    format!("{label}{results}{equals}{}({})", call.function, commas(arguments))
}

/// An argument as a scenario writes it. `callback` is the name of the one that the call registers.
pub fn value_text<'a>(
    param: Param,
    value: &Value<Operand>,
    callback: Option<&str>,
    variable_name: impl Fn(usize) -> &'a str,
) -> String {
    let operands = commas(value.handles().iter().map(|operand| match *operand {
        Operand::Null => "NULL",
        Operand::Garbage => "GARBAGE",
        Operand::Variable(variable) => variable_name(variable),
    }));
    match (value, param.ty()) {
        (_, Type::Callback) => callback.unwrap_or("NULL").to_owned(),
        (&Value::Number(status), Type::Status) => Stage::describe(status),
        (&Value::Number(code), Type::Code) => Code(code).to_string(),
        (&Value::Number(index), Type::Choice(names)) => {
            let name = usize::try_from(index).ok().and_then(|index| names.get(index));
            name.map_or_else(|| index.to_string(), |&name| name.to_owned())
        }
        (&Value::Bits(bits), Type::Flags) => format!("[{}]", commas(Flag::set_in(bits))),
        (&Value::Bits(bits), _) => bits_text(bits),
        (Value::Bytes(bytes), _) => quote(bytes),
        (Value::Region(region), _) => region.to_string(),
        (Value::Number(number), _) => number.to_string(),
        (Value::Flag(flag), _) => flag.to_string(),
        (Value::Info(info), _) => info.to_string(),
        (Value::Signature(kinds), _) => format!("[{}]", commas(kinds)),
        (Value::Handles(_), _) => format!("[{operands}]"),
        _ => operands,
    }
}

pub(crate) fn bits_text(bits: u64) -> String {
    if bits < 10 { bits.to_string() } else { format!("{bits:#x}") }
}

pub(crate) fn claim_text(scenario: &Scenario, claim: &Claim) -> String {
    let conjuncts = claim.conjuncts.iter().map(|conjunct| {
        let not = if conjunct.negated { "not " } else { "" };
        format!("{not}{}", fact_text(scenario, claim, conjunct.fact))
    });
    let facts = conjuncts.collect::<Vec<_>>().join(" and ");
    let under = if claim.under.is_empty() { "" } else { " under " };
    format!("{} {facts}{under}{}", claim.quantifier.name(), commas(&claim.under))
}

fn fact_text(scenario: &Scenario, claim: &Claim, fact: Fact) -> String {
    let subject = |subject| subject_text(scenario, subject);
    let callback = |routine: usize| &scenario.routines[routine].name;
    let value = |info: Option<Info>, expected| match expected {
        Expected::Code(code) => scenario.version.api().describe(code),
        Expected::Number(number) => info.map_or(number.to_string(), |info| info.describe(number)),
        Expected::AtLeast(count) => format!("at least {count}"),
        Expected::Error => "error".to_owned(),
        Expected::Handle(handle) => handle_text(scenario, handle),
    };
    match fact {
        Fact::Runs(begun) => format!("{} {}s", subject(begun), verb_of_running(scenario, begun)),
        Fact::Before(first, second) => format!("{} before {}", subject(first), subject(second)),
        Fact::On(routine, host) => {
            format!("{} on {}", callback(routine), host_text(scenario, host))
        }
        Fact::Returns(site, code) => {
            format!("{} returns {}", scenario.site_name(site), value(None, code))
        }
        Fact::Answers(site, answer) => {
            let answer = value(scenario.sites[site].call.info(), answer);
            format!("{} answers {answer}", scenario.site_name(site))
        }
        Fact::Gets(routine, status) => {
            format!("{} gets {}", callback(routine), value(Some(Info::EventStatus), status))
        }
        Fact::Matches(routine, send) => {
            format!("{} matches {}", callback(routine), scenario.name_of(send))
        }
        Fact::From(routine, peer) => {
            format!("{} from {}", callback(routine), source_text(scenario, peer))
        }
        Fact::Receives(routine, bytes) => format!("{} receives {bytes}", callback(routine)),
        Fact::Overflows(routine, bytes) => format!("{} overflows {bytes}", callback(routine)),
        Fact::Carries(routine, index) => {
            format!("{} carries {}", callback(routine), quote(&claim.payloads[index]))
        }
        Fact::CqData(routine, data) => format!("{} carries {}", callback(routine), bits_text(data)),
        Fact::Tagged(routine, tag) => format!("{} tagged {}", callback(routine), bits_text(tag)),
        Fact::Repeats(routine) => format!("{} repeats", callback(routine)),
        Fact::Given(routine, object) => {
            format!("{} given {}", callback(routine), scenario.name_of(object))
        }
        Fact::Crash => "crash".to_owned(),
        Fact::Deadlock => "deadlock".to_owned(),
        Fact::Leak => "leak".to_owned(),
        Fact::Misuse(None) => "misuse".to_owned(),
        Fact::Misuse(Some(rule)) => format!("misuse {rule}"),
    }
}

/// What a subject does when it begins, in the infinitive.
fn verb_of_running(scenario: &Scenario, subject: Subject) -> &'static str {
    match subject {
        Subject::Routine(routine) if scenario.operation_of(routine).is_some() => "complete",
        _ => "run",
    }
}

pub(crate) fn subject_text(scenario: &Scenario, subject: Subject) -> String {
    let instant = match subject {
        Subject::Call(_) | Subject::Routine(_) => "",
        Subject::Start(_) => "start of ",
        Subject::End(_) => "end of ",
        Subject::Deletion(_) => "deletion of ",
    };
    format!("{instant}{}", subject_name(scenario, subject))
}

/// The name of the call, routine, command or object that a subject is about.
pub(crate) fn subject_name(scenario: &Scenario, subject: Subject) -> String {
    match subject {
        Subject::Call(site) => scenario.site_name(site),
        Subject::Routine(routine) => scenario.routines[routine].name.clone(),
        // A map with no event has only its pointer's name, which `name_of` keeps for the mapping.
        Subject::Start(id) | Subject::End(id) => match (scenario.site_of(id), id.call_number()) {
            (Some(site), Some(index)) if site.event.is_none() => scenario.site_name(index as usize),
            _ => scenario.name_of(id),
        },
        Subject::Deletion(object) => scenario.name_of(object),
    }
}

pub(crate) fn host_text(scenario: &Scenario, host: Host) -> String {
    match host {
        Host::Thread(routine) => scenario.routines[routine].name.clone(),
        Host::Queue(queue) => scenario.name_of(queue),
        Host::Driver => "driver".to_owned(),
    }
}

pub(crate) fn handle_text(scenario: &Scenario, handle: Handle) -> String {
    handle.id().map_or_else(|| handle.to_string(), |object| scenario.name_of(object))
}

pub(crate) fn source_text(scenario: &Scenario, source: Handle) -> String {
    match source {
        Handle::Null => "FI_ADDR_NOTAVAIL".to_owned(),
        _ => handle_text(scenario, source),
    }
}

/// Bytes as a scenario writes them, in quotation marks.
pub fn quote(bytes: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        0 => "\\0".to_owned(),
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    format!("\"{}\"", bytes.iter().map(spell).collect::<String>())
}

fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
