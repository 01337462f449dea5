//! Looks up the names that statements use.

use super::Mistakes;
use super::cursor::{Parsed, Word};
use super::names::{Meaning, Names};
use super::syntax::Form;
use super::unroll::{Unrolled, Use};
use crate::print::site_text;
use crate::{Action, Diagnostic, Operand, Role, Scenario, inferred};
use tenure_model::{Api, Call, Id, Param, Type, Value};

pub(super) fn resolve(unrolled: Unrolled, mistakes: &mut Mistakes) -> (Scenario, Names) {
    let Unrolled { mut scenario, names, uses } = unrolled;
    let mut polled_for_ever = Vec::new();
    for used in &uses {
        let mut resolver = Resolver { scenario: &scenario, names: &names, used, mistakes };
        let action = scenario.routines[used.routine].body[used.statement].action;
        let resolved = match (used.form, action) {
            (Form::Call(written), Action::Call(site)) => {
                let call = written.call.map(|_, word| resolver.operand(word, site));
                if call.get(Param::ByHand) == Some(&Value::Flag(false)) {
                    polled_for_ever.push(site);
                }
                scenario.sites[site].call = canonical(&call, scenario.sites[site].call.id);
                None
            }
            (Form::Join(word), _) => resolver.attempt(word, |r| r.thread(word)).map(Action::Join),
            (Form::Await(word), _) => {
                resolver.attempt(word, |r| r.callback(word)).map(Action::Await)
            }
            _ => None,
        };
        scenario.routines[used.routine].body[used.statement].action = resolved.unwrap_or(action);
    }

    let inferred = inferred::arguments(&scenario);
    for site in polled_for_ever.into_iter().filter(|site| inferred.contains_key(site)) {
        let message = "this has `by_hand: false`, but the scenario reads its queue";
        mistakes.add(Diagnostic::new(&scenario.sites[site].span, message));
    }
    for (&site, (param, value)) in &inferred {
        let call = &mut scenario.sites[site].call;
        if call.get(*param).is_none() {
            call.set(*param, value.clone());
            *call = canonical(call, call.id);
        }
    }
    for index in 0..scenario.sites.len() {
        scenario.sites[index].text = site_text(&scenario, index, &inferred);
    }
    (scenario, names)
}

/// One form for all spellings of a call: arguments in the parameters' order, and no false flags.
fn canonical(call: &Call<Operand>, id: Id) -> Call<Operand> {
    let given = call.function.params().filter_map(|param| Some((param, call.get(param)?)));
    given
        .filter(|&(param, _)| param.ty() != Type::Flag || call.flag(param))
        .fold(Call::new(id, call.function), |call, (param, value)| call.with(param, value.clone()))
}

struct Resolver<'a> {
    scenario: &'a Scenario,
    names: &'a Names,
    used: &'a Use<'a>,
    mistakes: &'a mut Mistakes,
}

impl Resolver<'_> {
    /// Skips a look-up whose mistake would be dropped: suggestions are slow to find.
    fn attempt<T>(&mut self, word: &Word, look_up: impl FnOnce(&Self) -> Parsed<T>) -> Option<T> {
        let result = self.mistakes.wants(&word.span).then(|| look_up(self))?;
        self.mistakes.keep(result)
    }

    fn operand(&mut self, word: &Word, site: usize) -> Operand {
        match word.text {
            "NULL" => Operand::Null,
            "GARBAGE" => Operand::Garbage,
            _ => {
                let variable = self.attempt(word, |resolver| resolver.variable(word, site));
                variable.map_or(Operand::Garbage, Operand::Variable)
            }
        }
    }

    fn variable(&self, word: &Word, site: usize) -> Parsed<usize> {
        let variable = self.names.expect(word, &self.used.scope, "a handle", |m| match m {
            Meaning::Variable(variable) => Some(variable),
            _ => None,
        });
        let variable = variable.map_err(|e| e.suggesting(word.text, ["NULL", "GARBAGE"]))?;
        let defined_at = self.scenario.variables[variable].site;
        let definition = &self.scenario.sites[defined_at];
        // A callback's place in the text says nothing about when it runs.
        let are_ordered = definition.routine == self.used.routine
            || !(self.is_callback(definition.routine) || self.is_callback(self.used.routine));
        if are_ordered && defined_at >= site {
            let mistake = word.mistake(format!("`{}` is used before it is defined", word.text));
            return Err(mistake.help(format!("line {} defines it", definition.line)));
        }
        Ok(variable)
    }

    fn thread(&self, word: &Word) -> Parsed<usize> {
        let thread = self.names.expect(word, &self.used.scope, "a thread", |m| match m {
            Meaning::Thread(routine) => Some(routine),
            _ => None,
        })?;
        match thread {
            0 => Err(word.mistake("`main` cannot be joined")),
            _ if thread == self.used.routine => Err(word.mistake("a thread cannot join itself")),
            _ if thread >= self.used.known_routines => {
                Err(word.mistake(format!("`{}` is joined before it is started", word.text)))
            }
            _ => Ok(thread),
        }
    }

    fn callback(&self, word: &Word) -> Parsed<usize> {
        let has_callbacks = self.scenario.version.api() == Api::OpenCl;
        let wanted = if has_callbacks { "a callback" } else { "an operation" };
        self.names.expect(word, &self.used.scope, wanted, |meaning| meaning.callback(self.scenario))
    }

    fn is_callback(&self, routine: usize) -> bool {
        matches!(self.scenario.routines[routine].role, Role::Callback { .. })
    }
}
