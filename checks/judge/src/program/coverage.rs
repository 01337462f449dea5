//! Names the checks that a process loses when its trace stops showing everything.

use super::process::Process;
use crate::Unchecked;
use tenure_model::{Class, Function, Rule, Semantics, Stance};

impl Process {
    pub(super) fn note_extension(&mut self, name: &str) {
        let how = if Function::recorded(name).is_some() { "in a way that" } else { "which" };
        let why = || format!("the program calls {name}, {how} is not recorded");
        self.narrow(|semantics| semantics.with_extension(name), why);
    }

    /// Changes the semantics to ones that conclude less, and notes each check that goes.
    pub(super) fn narrow(
        &mut self,
        change: impl FnOnce(Semantics) -> Semantics,
        why: impl Fn() -> String,
    ) {
        let new = change(self.account.semantics.clone());
        let old = std::mem::replace(&mut self.account.semantics, new);
        let new = &self.account.semantics;
        if old == *new {
            return;
        }
        let is_off = |semantics: &Semantics, rule| semantics.stance(rule) == Stance::Off;
        let rules = Rule::ALL.iter().filter(|&&it| is_off(new, it) && !is_off(&old, it));
        let classes = Class::ALL.iter().filter(|&&it| new.may_hide(it) && !old.may_hide(it));
        let waits = old.sees_every_command() && !new.sees_every_command();
        let lost = (rules.map(ToString::to_string))
            .chain(classes.map(|class| format!("{class} handles")))
            .chain(waits.then(|| "hangs and missing callbacks".to_owned()));
        self.ledger.unchecked.extend(lost.map(|what| Unchecked::new(what, why())));
    }
}
