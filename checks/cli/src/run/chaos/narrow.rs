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
    To(Culprits),
    /// It fails again and again under chaos and never without, but not with every try.
    Erratic,
    /// It fails at random, or not again.
    Unrepeatable,
    /// It needs no liberty.
    NoLiberty {
        fails_plainly: bool,
    },
}

pub struct Culprits {
    pub taken: Vec<Taken>,
    /// What the program prints depends on the poison itself, so it has surely read that.
    pub prints_poison: bool,
}

struct Search<'a, 'b> {
    runner: &'a mut Runner<'b>,
    symptom: &'a Symptom,
    seed: u64,
    rest: Rest,
    /// How many runs with liberties have shown the symptom.
    repeats: u32,
}

pub fn narrow(runner: &mut Runner, failed: &Attempt, symptom: &Symptom) -> Result<Narrowed, Error> {
    let seed = failed.seed.unwrap_or_default();
    let mut search = Search { runner, symptom, seed, rest: Rest::Prompt, repeats: 0 };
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
    let all = &failed.outcome.recording.choices;
    let Some(choices) = search.first_kind(all)? else { return Ok(Narrowed::Unrepeatable) };
    let choices = minimise(choices, |some| Ok::<_, Error>(search.shows(some)?.is_some()))?;

    let mut confirmed = Vec::new();
    for _ in 0..CONFIRMATIONS {
        confirmed.extend(search.shows_at_all(&choices)?);
        if !search.passes_with_none()? {
            return Ok(Narrowed::Unrepeatable);
        }
    }
    let is_confirmed = confirmed.len() == CONFIRMATIONS as usize;
    match confirmed
        .pop()
        .filter(|attempt| is_confirmed && !attempt.outcome.recording.liberties.is_empty())
    {
        Some(attempt) => {
            let prints_poison = search.prints_poison(&attempt, &choices)?;
            Ok(Narrowed::To(Culprits { taken: attempt.outcome.recording.liberties, prints_poison }))
        }
        None if search.repeats >= CONFIRMATIONS => Ok(Narrowed::Erratic),
        None => Ok(Narrowed::Unrepeatable),
    }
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
        let attempt = Some(self.run(choices)?).filter(|attempt| self.symptom.shows_in(attempt));
        self.repeats += u32::from(attempt.is_some());
        Ok(attempt)
    }

    /// Compares the output with that of reads which are just as late, and have no poison.
    fn prints_poison(&mut self, poisoned: &Attempt, choices: &[Choice]) -> Result<bool, Error> {
        let Symptom::Output { noise, .. } = self.symptom else { return Ok(false) };
        if choices.iter().any(|choice| choice.liberty != Liberty::Poison) {
            return Ok(false);
        }
        let late = |choice: &Choice| Choice { liberty: Liberty::LateCommand, ..*choice };
        let late = Vec::from_iter(choices.iter().map(late));
        let (one, other) = (self.run(&late)?.output, self.run(&late)?.output);
        Ok(!noise.differ(&one, &other) && noise.differ(&one, &poisoned.output))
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
