//! Flattens blocks into routines, and defines every name.
//!
//! Numbering follows the text, except that callbacks' statements come last, in the order of their
//! registrations. So where a `callback` block stands changes nothing.

use super::Mistakes;
use super::cursor::{Parsed, Word};
use super::header::Header;
use super::names::{Meaning, Names, Scope};
use super::syntax::{Form, Invocation, Item};
use crate::limits::{MAX_HANDLES, MAX_STATEMENTS, MAX_THREADS};
use crate::{Action, Diagnostic, Role, Routine, Scenario, Site, Statement, Variable};
use std::collections::BTreeMap;
use tenure_model::{Call, Id};

/// A scenario whose calls have no arguments yet, and whose waits have no targets.
pub(super) struct Unrolled<'a> {
    pub scenario: Scenario,
    pub names: Names,
    pub uses: Vec<Use<'a>>,
}

/// A statement whose names are still to be looked up.
pub(super) struct Use<'a> {
    pub form: &'a Form<'a>,
    pub scope: Scope,
    pub routine: usize,
    /// Its index in the routine's body.
    pub statement: usize,
    /// How many routines had been defined when it was reached.
    pub known_routines: usize,
}

pub(super) fn unroll<'a>(
    header: Header,
    items: &'a [Item<'a>],
    mistakes: &mut Mistakes,
) -> Unrolled<'a> {
    let Header { version, profiles, readings } = header;
    let routines = vec![Routine { name: "main".to_owned(), role: Role::Main, body: Vec::new() }];
    let (sites, variables, claims) = Default::default();
    let scenario = Scenario { version, profiles, readings, routines, sites, variables, claims };
    let mut unroller = Unroller {
        done: Unrolled { scenario, names: Names::new(), uses: Vec::new() },
        callback_blocks: BTreeMap::new(),
        size: Size { statements: 0, handles: 0, threads: 1 },
        mistakes,
    };
    if let Err(too_large) = unroller.everything(items) {
        unroller.mistakes.add(too_large);
    }
    unroller.done
}

struct Unroller<'a, 'm> {
    done: Unrolled<'a>,
    /// The blocks not yet unrolled, by their full names.
    callback_blocks: BTreeMap<String, (&'a Word<'a>, &'a [Item<'a>], Scope)>,
    size: Size,
    mistakes: &'m mut Mistakes,
}

struct Size {
    statements: usize,
    handles: usize,
    threads: usize,
}

impl Size {
    fn add(&mut self, item: &Item) -> Parsed<()> {
        match &item.form {
            Form::Repeat(..) => return Ok(()),
            Form::Thread(..) => self.threads += 1,
            Form::Call(invocation) => {
                let handles = invocation.call.args().map(|(_, value)| value.handles().len());
                self.handles += handles.sum::<usize>();
            }
            _ => {}
        }
        self.statements += 1;
        let sizes = [
            (self.threads, MAX_THREADS, "threads"),
            (self.statements, MAX_STATEMENTS, "statements"),
            (self.handles, MAX_HANDLES, "handle arguments"),
        ];
        sizes.iter().find(|(size, limit, _)| size > limit).map_or(Ok(()), |(_, limit, what)| {
            let message = format!("the scenario has more {what} than the limit of {limit}");
            Err(Diagnostic::new(&item.span, message).help("each turn of a `repeat` counts"))
        })
    }
}

impl<'a> Unroller<'a, '_> {
    /// Stops early only at a limit. Other mistakes are collected on the way.
    fn everything(&mut self, items: &'a [Item<'a>]) -> Parsed<()> {
        self.block(items, 0, &Scope::default())?;
        // A callback may register others, so the list grows.
        let mut index = 0;
        while let Some(routine) = self.done.scenario.routines.get(index) {
            if matches!(routine.role, Role::Callback { .. })
                && let Some((_, body, scope)) = self.callback_blocks.remove(&routine.name)
            {
                self.block(body, index, &scope)?;
            }
            index += 1;
        }
        self.report_unregistered_blocks();
        Ok(())
    }

    fn block(&mut self, items: &'a [Item<'a>], routine: usize, scope: &Scope) -> Parsed<()> {
        for item in items {
            self.size.add(item)?;
            let action = match &item.form {
                Form::Repeat(times, body) => {
                    (1..=*times).try_for_each(|n| self.block(body, routine, &scope.turn(n)))?;
                    continue;
                }
                Form::Callback(word, body) => {
                    self.set_aside(word, body, scope);
                    continue;
                }
                Form::Thread(word, body) => {
                    let thread = self.add_routine(word, scope, Role::Thread);
                    self.block(body, thread, scope)?;
                    Action::Spawn(thread)
                }
                Form::Call(invocation) => self.add_site(invocation, item, routine, scope),
                Form::Join(_) => Action::Join(0),
                Form::Await(_) => Action::Await(0),
            };
            let Unrolled { scenario, uses, .. } = &mut self.done;
            let known_routines = scenario.routines.len();
            let body = &mut scenario.routines[routine].body;
            let (form, scope, statement) = (&item.form, scope.clone(), body.len());
            uses.push(Use { form, scope, routine, statement, known_routines });
            body.push(Statement { span: item.span.clone(), line: item.line, action });
        }
        Ok(())
    }

    fn set_aside(&mut self, word: &'a Word<'a>, body: &'a [Item<'a>], scope: &Scope) {
        let block = (word, body, scope.clone());
        if self.callback_blocks.insert(scope.qualify(word), block).is_some() {
            self.mistakes.add(word.mistake(format!("`{}` has a block already", word.text)));
        }
    }

    fn add_site(
        &mut self,
        written: &Invocation,
        item: &Item,
        routine: usize,
        scope: &Scope,
    ) -> Action {
        let index = self.done.scenario.sites.len();
        let registered = Role::Callback { site: index };
        let mut site = Site {
            call: Call::new(Id::nth(index as u64), written.call.function),
            label: written.label.as_ref().map(|w| self.define(w, scope, Meaning::Label(index))),
            result: written.result.as_ref().map(|word| self.add_variable(word, scope, index)),
            event: written.event.as_ref().map(|word| self.add_variable(word, scope, index)),
            callback: written.callback.as_ref().map(|w| self.add_routine(w, scope, registered)),
            routine,
            span: item.span.clone(),
            line: item.line,
            text: String::new(),
        };
        if site.posts() {
            site.callback = Some(self.add_operation(&site, registered));
        }
        self.done.scenario.sites.push(site);
        Action::Call(index)
    }

    /// An operation's routine shares its handle's name, or else has one that no text can use.
    fn add_operation(&mut self, site: &Site, role: Role) -> usize {
        let scenario = &mut self.done.scenario;
        let name = match site.result {
            Some(variable) => scenario.variables[variable].name.clone(),
            None => format!("{}#{}", site.call.function, scenario.sites.len()),
        };
        scenario.routines.push(Routine { name, role, body: Vec::new() });
        scenario.routines.len() - 1
    }

    fn add_variable(&mut self, word: &Word, scope: &Scope, site: usize) -> usize {
        let index = self.done.scenario.variables.len();
        let name = self.define(word, scope, Meaning::Variable(index));
        self.done.scenario.variables.push(Variable { name, site });
        index
    }

    fn add_routine(&mut self, word: &Word, scope: &Scope, role: Role) -> usize {
        let index = self.done.scenario.routines.len();
        let meaning = if role == Role::Thread { Meaning::Thread } else { Meaning::Callback };
        let name = self.define(word, scope, meaning(index));
        self.done.scenario.routines.push(Routine { name, role, body: Vec::new() });
        index
    }

    fn define(&mut self, word: &Word, scope: &Scope, meaning: Meaning) -> String {
        let defined = self.done.names.define(word, scope, meaning);
        self.mistakes.keep(defined).unwrap_or_else(|| scope.qualify(word))
    }

    fn report_unregistered_blocks(&mut self) {
        let routines = self.done.scenario.routines.iter();
        let callbacks = routines.filter(|routine| matches!(routine.role, Role::Callback { .. }));
        let registered: Vec<&str> = callbacks.map(|routine| routine.name.as_str()).collect();
        for (name, (word, ..)) in &self.callback_blocks {
            if !self.mistakes.wants(&word.span) {
                continue;
            }
            let mut mistake = word.mistake(format!("no call registers the callback `{name}`"));
            if registered.contains(&format!("{name}[1]").as_str()) {
                mistake = mistake.help("move this block into the `repeat` that registers it");
            }
            self.mistakes.add(mistake.suggesting(name, registered.iter().copied()));
        }
    }
}
