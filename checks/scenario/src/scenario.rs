//! A scenario, with its names resolved and its repetitions unrolled.

use crate::Claim;
use std::ops::Range;
use tenure_model::{Call, Function, Id, Kind, Operation, Profile, Reading, Semantics, Version};

/// A program and the claims made about it.
///
/// Its parts refer to each other by index into `routines`, `sites` and `variables`. There are no
/// loops, so each statement runs at most once and each variable is assigned at most once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario {
    /// The API, with the lowest version or the type of endpoint that the scenario needs.
    pub version: Version,
    pub profiles: Vec<Profile>,
    pub readings: Vec<Reading>,
    /// Routine 0 is `main`. Every callback and operation has one, even if it has no block.
    pub routines: Vec<Routine>,
    pub sites: Vec<Site>,
    pub variables: Vec<Variable>,
    pub claims: Vec<Claim>,
}

/// The statements of one thread or callback.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routine {
    pub name: String,
    pub role: Role,
    pub body: Vec<Statement>,
}

/// What starts a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Main,
    Thread,
    /// The call at `site` registers it, or posts the operation whose completion starts it.
    Callback {
        site: usize,
    },
}

/// An action, with where it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// Bytes of the source text. For a `thread` block, its heading.
    pub span: Range<usize>,
    /// Counted from 1.
    pub line: u32,
    pub action: Action,
}

/// What a statement does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Makes the call at this site.
    Call(usize),
    /// Starts the thread with this routine.
    Spawn(usize),
    /// Blocks until the thread with this routine has ended.
    Join(usize),
    /// Blocks until the callback with this routine has returned.
    Await(usize),
}

/// One call of an API function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// Its `id` is `Id::nth` of this site's index.
    pub call: Call<Operand>,
    /// The name before the colon. [`Scenario::site_name`] falls back on the results' names.
    pub label: Option<String>,
    /// The variable that receives the created, mapped or queried handle.
    pub result: Option<usize>,
    /// The variable that receives an enqueued command's event.
    pub event: Option<usize>,
    /// The routine of the callback that the call registers, or of the operation that it posts.
    pub callback: Option<usize>,
    /// The routine that makes the call.
    pub routine: usize,
    pub span: Range<usize>,
    pub line: u32,
    /// The statement on one line, as the printer writes it.
    pub text: String,
}

/// A handle as a scenario writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Null,
    Garbage,
    Variable(usize),
}

/// A name for a handle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    /// The site that assigns it.
    pub site: usize,
}

impl Scenario {
    /// The scenario's own version, profiles and readings.
    pub fn semantics(&self) -> Semantics {
        Semantics::new(self.version).with_profiles(&self.profiles).with_readings(&self.readings)
    }

    /// The site of the call that has this `Id`, or that made the thing that has it.
    pub fn site_of(&self, id: Id) -> Option<&Site> {
        self.sites.get(usize::try_from(id.call_number()?).ok()?)
    }

    /// The site that registers the callback, or posts the operation, with this routine.
    pub fn registration_of(&self, routine: usize) -> Option<&Site> {
        let Role::Callback { site } = self.routines[routine].role else { return None };
        Some(&self.sites[site])
    }

    /// The site that posts the operation with this routine, if the routine is an operation's.
    pub fn operation_of(&self, routine: usize) -> Option<&Site> {
        self.registration_of(routine).filter(|site| site.posts())
    }

    /// The object that a variable holds if its call succeeds. Only a run can tell for a query.
    pub fn object_of(&self, variable: usize) -> Option<Id> {
        let site = &self.sites[self.variables[variable].site];
        if site.event == Some(variable) { Some(site.call.id) } else { site.call.product() }
    }

    /// The kind of that object.
    pub fn kind_of(&self, variable: usize) -> Option<Kind> {
        let site = &self.sites[self.variables[variable].site];
        if site.event == Some(variable) { Some(Kind::Event) } else { site.call.function.makes() }
    }

    /// What the scenario calls an object, command, callback or call.
    pub fn name_of(&self, id: Id) -> String {
        if let Some(variable) = self.variable_holding(id) {
            return self.variables[variable].name.clone();
        }
        let Some(site) = self.site_of(id) else {
            let platform = Call::<Operand>::new(id, Function::GetPlatformIDs).product();
            return if platform == Some(id) { "the platform" } else { "a root device" }.to_owned();
        };
        match (site.callback, &site.label) {
            (Some(routine), _) if !site.posts() => self.routines[routine].name.clone(),
            (_, Some(label)) => label.clone(),
            (_, None) => site.whereabouts(),
        }
    }

    /// What a claim calls the call at a site.
    pub fn site_name(&self, site: usize) -> String {
        let site = &self.sites[site];
        let variable = || Some(self.variables[site.event.or(site.result)?].name.clone());
        site.label.clone().or_else(variable).unwrap_or_else(|| site.whereabouts())
    }

    /// The same scenario with every span and line zeroed, for comparing two texts' meanings.
    pub fn without_positions(mut self) -> Scenario {
        for statement in self.routines.iter_mut().flat_map(|routine| &mut routine.body) {
            (statement.span, statement.line) = (0..0, 0);
        }
        for site in &mut self.sites {
            (site.span, site.line) = (0..0, 0);
        }
        for claim in &mut self.claims {
            (claim.span, claim.line) = (0..0, 0);
        }
        self
    }

    fn variable_holding(&self, id: Id) -> Option<usize> {
        let holds = |&variable: &usize| self.object_of(variable) == Some(id);
        match self.site_of(id) {
            Some(site) => site.result.into_iter().chain(site.event).find(holds),
            None => (0..self.variables.len()).find(holds),
        }
    }
}

impl Site {
    /// Whether its callback is passed the handle of an object.
    pub fn passes_handle(&self) -> bool {
        self.call.function.callback().is_some() && !self.call.reports_errors()
    }

    pub(crate) fn posts(&self) -> bool {
        self.call.function.operation() == Operation::Post
    }

    fn whereabouts(&self) -> String {
        format!("the {} of line {}", self.call.function, self.line)
    }
}
