//! The model with everything that watches it.

use crate::{Invariant, Monitor, Violation};
use tenure_model::{
    Breach, Obligation, Party, Profile, Report, Rule, Semantics, Stance, State, Step,
};

/// The semantics of a run, and the same without its profiles.
#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub semantics: Semantics,
    bare: Semantics,
}

impl Setting {
    pub fn new(bare: Semantics, profiles: &[Profile]) -> Setting {
        Setting { semantics: bare.clone().with_profiles(profiles), bare }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct World {
    pub model: State,
    pub monitor: Monitor,
    /// The same run without profiles, if it has any, until it is misuse there.
    pub bare: Option<State>,
}

/// What the model says of a step. Only after `Allowed` is the world of any further use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    Allowed,
    Forbidden(Rule),
    Misuse(Rule),
}

impl Ruling {
    pub fn of(report: &Report) -> Ruling {
        let mut binding = report.breaches.iter().filter(|breach| breach.stance == Stance::Binding);
        match binding.clone().find(|breach| breach.rule.party() == Party::Driver) {
            Some(breach) => Ruling::Forbidden(breach.rule),
            None => binding.next().map_or(Ruling::Allowed, |breach| Ruling::Misuse(breach.rule)),
        }
    }
}

impl World {
    pub fn new(setting: &Setting) -> World {
        let bare = (setting.semantics != setting.bare).then(State::default);
        World { model: State::default(), monitor: Monitor::default(), bare }
    }

    pub fn take(&mut self, setting: &Setting, step: &Step) -> Result<Ruling, Violation> {
        let report = self.model.step(&setting.semantics, step);
        let ruling = Ruling::of(&report);
        if !matches!(ruling, Ruling::Forbidden(_)) {
            self.take_without_profiles(setting, step, &report)?;
        }
        if ruling == Ruling::Allowed {
            self.monitor.observe(&setting.semantics, step, &report, &self.model)?;
        }
        Ok(ruling)
    }

    fn take_without_profiles(
        &mut self,
        setting: &Setting,
        step: &Step,
        report: &Report,
    ) -> Result<(), Violation> {
        let Some(bare) = &mut self.bare else { return Ok(()) };
        let bare_report = bare.step(&setting.bare, step);
        let is_shared =
            |breach: &&Breach| report.breaches.iter().any(|other| other.rule == breach.rule);
        let mut only_bare =
            bare_report.breaches.iter().filter(|breach| !is_shared(breach)).peekable();
        let first = only_bare.peek().map(|breach| breach.rule);
        if only_bare.any(|breach| breach.rule.party() == Party::Application) {
            self.bare = None;
            return Ok(());
        }
        let (with, without) = (Ruling::of(report), Ruling::of(&bare_report));
        let holds = matches!(without, Ruling::Misuse(_)) || (with == without && first.is_none());
        Invariant::ProfileOnlyRemoves.require(holds, || {
            format!("the step is {with:?} with a profile, and {without:?} ({first:?}) without")
        })
    }

    /// A profile that dropped an obligation would let a run end where it otherwise could not.
    pub fn check_obligations_remain(
        &self,
        setting: &Setting,
        kept: &[Obligation],
    ) -> Result<(), Violation> {
        let Some(bare) = &self.bare else { return Ok(()) };
        bare.obligations(&setting.bare).iter().try_for_each(|obligation| {
            let remains = kept
                .iter()
                .any(|other| other.owed == obligation.owed && other.stance >= obligation.stance);
            Invariant::ProfileOnlyRemoves
                .require(remains, || format!("a profile drops {obligation:?}"))
        })
    }
}
