//! Finds the fewest liberties under which a program still fails, by running it again and again.

use super::failure::{Ending, Symptom};
use super::runner::{Attempt, Error, Runner};
use tenure_recorder::chaos::{Choice, Liberty, Plan, Rest, Scope, Taken};

/// The most runs that are spent on making a set of liberties smaller.
const BUDGET: u32 = 40;
/// How often a failure is tried for before it counts as gone.
const TRIES: u32 = 3;
/// How often the conclusion must hold, in runs with the liberties and runs without.
const CONFIRMATIONS: u32 = 3;

pub enum Narrowed {
    To(Vec<Taken>),
    /// The failure comes and goes under the same liberties.
    Erratic,
    /// It needs none.
    NoLiberty {
        fails_plainly: bool,
    },
}

struct Search<'a, 'b> {
    runner: &'a mut Runner<'b>,
    symptom: &'a Symptom,
    seed: u64,
    rest: Rest,
}

pub fn narrow(runner: &mut Runner, failed: &Attempt, symptom: &Symptom) -> Result<Narrowed, Error> {
    let seed = failed.seed.unwrap_or_default();
    let mut search = Search { runner, symptom, seed, rest: Rest::Prompt };
    // A prompt run is the steadier one to compare with, but it takes liberties of its own.
    if matches!(symptom, Symptom::Failure(_)) && !search.passes_with_none()? {
        search.rest = Rest::Bare;
        if !search.passes_with_none()? {
            let fails_plainly = search.runner.run(None, None)?.ending != Ending::Passed;
            return Ok(Narrowed::NoLiberty { fails_plainly });
        }
    }
    if failed.outcome.recording.choices.is_empty() {
        return Ok(Narrowed::NoLiberty { fails_plainly: false });
    }
    let Some(choices) = search.first_kind(&failed.outcome.recording.choices)? else {
        return Ok(Narrowed::Erratic);
    };
    let choices = minimise(choices, |some| Ok::<_, Error>(search.shows(some)?.is_some()))?;

    let mut taken = Vec::new();
    for _ in 0..CONFIRMATIONS {
        match (search.shows_at_all(&choices)?, search.passes_with_none()?) {
            (Some(attempt), true) => taken = attempt.outcome.recording.liberties,
            _ => return Ok(Narrowed::Erratic),
        }
    }
    Ok(if taken.is_empty() { Narrowed::Erratic } else { Narrowed::To(taken) })
}

impl Search<'_, '_> {
    fn run(&mut self, choices: &[Choice]) -> Result<Attempt, Error> {
        let scope = Scope::Only(choices.to_vec(), self.rest);
        self.runner.run(Some(Plan { scope, ..Plan::new(self.seed, Plan::FOR_PROGRAMS) }), None)
    }

    fn passes_with_none(&mut self) -> Result<bool, Error> {
        let attempt = self.run(&[])?;
        Ok(attempt.ending == Ending::Passed && !self.symptom.shows_in(&attempt))
    }

    fn shows(&mut self, choices: &[Choice]) -> Result<Option<Attempt>, Error> {
        Ok(Some(self.run(choices)?).filter(|attempt| self.symptom.shows_in(attempt)))
    }

    fn shows_at_all(&mut self, choices: &[Choice]) -> Result<Option<Attempt>, Error> {
        (0..TRIES).find_map(|_| self.shows(choices).transpose()).transpose()
    }

    /// The choices of the first liberty that is enough by itself, or else all of them if they are.
    fn first_kind(&mut self, all: &[Choice]) -> Result<Option<Vec<Choice>>, Error> {
        for liberty in Liberty::ALL {
            let some =
                Vec::from_iter(all.iter().copied().filter(|choice| choice.liberty == liberty));
            if !some.is_empty() && self.shows(&some)?.is_some() {
                return Ok(Some(some));
            }
        }
        Ok(self.shows_at_all(all)?.map(|_| all.to_vec()))
    }
}

/// Drops ever smaller parts of a list for as long as the rest `is_enough`, as delta debugging does.
fn minimise<T: Copy, E>(
    mut items: Vec<T>,
    mut is_enough: impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    let (mut size, mut runs) = (items.len(), 0);
    while size > 1 {
        size = size.min(items.len()).div_ceil(2);
        let mut start = 0;
        while start < items.len() && size < items.len() && runs < BUDGET {
            let rest = [&items[..start], &items[items.len().min(start + size)..]].concat();
            runs += 1;
            match is_enough(&rest)? {
                true => items = rest,
                false => start += size,
            }
        }
    }
    Ok(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minimised(count: u32, needed: &[u32]) -> Vec<u32> {
        let is_enough = |some: &[u32]| Ok::<_, ()>(needed.iter().all(|one| some.contains(one)));
        minimise(Vec::from_iter(0..count), is_enough).unwrap()
    }

    #[test]
    fn one_or_two_of_many_are_found_within_the_budget() {
        for (count, needed) in
            [(1, &[0][..]), (2, &[1]), (3, &[2]), (5000, &[77]), (200, &[3, 190])]
        {
            assert_eq!(minimised(count, needed), needed);
        }
    }
}
