//! The reference drivers under shuttle, on the whole suite and on crowds of threads.

use crate::common::{self, Case, Subject, by_depth};
use libtest_mimic::Trial;
use tenure_scenario::Quantifier;
use tenure_scenario::outcome::Watch;

fn of_the_suite((name, scenario): Case) -> Trial {
    Trial::test(format!("shuttle::{name}"), move || {
        Subject::judged_and_compared(&name, &scenario)?.on_shuttle(by_depth(50, 5_000)).map(drop)
    })
}

/// These have too many states for the explorer, so their claims stand in for its outcomes.
fn crowd((name, scenario): Case) -> Trial {
    Trial::test(format!("shuttle::{name}"), move || {
        assert!(common::threads(&scenario) >= 8);
        let searches = Subject::judged(&name, &scenario).on_shuttle(by_depth(100, 5_000))?;
        let watch = Watch::new(&scenario, &[]);
        for claim in &scenario.claims {
            let mut truths = searches
                .iter()
                .flat_map(|search| &search.outcomes)
                .map(|outcome| watch.holds(claim, outcome));
            let holds = match claim.quantifier {
                Quantifier::Always => truths.all(|truth| truth == Some(true)),
                Quantifier::Sometimes => truths.any(|truth| truth == Some(true)),
                Quantifier::Never => truths.all(|truth| truth == Some(false)),
            };
            if !holds {
                return Err(format!("these runs do not bear out `{}`", claim.text).into());
            }
        }
        Ok(())
    })
}

pub fn trials() -> Vec<Trial> {
    let suite = common::suite().into_iter().map(of_the_suite);
    common::folder("crowds").into_iter().map(crowd).chain(suite).collect()
}
