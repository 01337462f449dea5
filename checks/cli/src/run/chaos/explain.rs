//! The finding for a failure that chaos has provoked.

use super::failure::Symptom;
use super::narrow::Culprits;
use super::runner::Attempt;
use crate::run::Args;
use crate::schema::{Entry, Finding, Related, Sites, Stack};
use tenure_judge::{Frame, site_depth};
use tenure_model::{Function, Operation, Rule};
use tenure_recorder::chaos::{Liberty, Place};

/// No more liberties than this are spelt out.
const MAX_NAMED: usize = 3;

/// As much as is known of why the program fails.
pub enum Cause {
    Liberties(Culprits),
    /// It has hung in a callback, inside a call: the registration, and that call.
    InlineHang(Place, Place),
    Erratic,
    Untried,
}

/// One liberty in words.
struct Clause<'a> {
    rule: Rule,
    /// What follows "fails when".
    text: String,
    call: &'a Place,
    party: Option<&'a Place>,
}

impl Cause {
    pub fn of_hang(entry: &Entry) -> Option<Cause> {
        let place = |other: &Related| Some((Function::recorded(other.call)?, other.at.0.clone()));
        entry.run.iter().flat_map(|run| &run.waits).find_map(|wait| match &wait.related[..] {
            [registration, outer]
                if wait.call.is_none()
                    && registration.role == "registration"
                    && outer.name == outer.call =>
            {
                Some(Cause::InlineHang(place(registration)?, place(outer)?))
            }
            _ => None,
        })
    }
}

pub fn finding(args: &Args, attempt: &Attempt, symptom: &Symptom, cause: Cause) -> Finding {
    let clauses: Vec<Clause> = match &cause {
        Cause::Liberties(culprits) => culprits
            .taken
            .iter()
            .map(|taken| clause(taken.choice.liberty, &taken.call, taken.party.as_ref()))
            .collect(),
        Cause::InlineHang(call, party) => vec![clause(Liberty::InlineCallback, call, Some(party))],
        Cause::Erratic | Cause::Untried => Vec::new(),
    };
    let rule = match clauses.split_first() {
        Some((first, others)) if others.iter().all(|other| other.rule == first.rule) => first.rule,
        _ => Rule::AnySchedule,
    };
    let seed = attempt.seed.unwrap_or_default();
    let when = match clauses.len() {
        0 => format!("under chaos with seed {seed}, all of whose choices the standard allows"),
        count => {
            let named = Vec::from_iter(clauses.iter().take(MAX_NAMED).map(|clause| &*clause.text));
            let more =
                (count > MAX_NAMED).then(|| format!(", with {} more choices", count - MAX_NAMED));
            format!(
                "when {}{}, which the standard allows",
                named.join(", and "),
                more.unwrap_or_default()
            )
        }
    };
    let (effect, doubt) = effect(attempt, symptom, &cause);
    let (first, seen) = (clauses.first(), format!("the program fails {when}: it {effect}"));
    let mut finding =
        Finding::new(rule, None, first.map(|first| first.call.0), seen, advice(rule).to_owned());

    let frames = first.map_or(&[][..], |first| &first.call.1);
    let site = site_of(frames).cloned();
    let others = clauses.iter().skip(1).take(MAX_NAMED - 1).map(|clause| clause.call);
    finding.related = first
        .and_then(|first| first.party.filter(|&party| party != first.call))
        .into_iter()
        .chain(others)
        .map(related)
        .collect();
    finding.line = site.as_ref().and_then(|site| site.line);
    finding.warning = doubt.is_some();
    let runs = match symptom {
        // One of any four seeds runs everything promptly, and so gives the other output.
        Symptom::Output { .. } => Some(4),
        // Without `--runs` there is no plain run.
        Symptom::Failure(_) => attempt.seed.is_none().then_some(1),
    };
    finding.reproduce = Some(args.reproduction(Some(seed), runs));
    finding.sites = Some(Sites {
        count: 1,
        file: site.as_ref().and_then(|site| site.file.clone()),
        at: Stack(frames.to_vec()),
        site,
        caution: doubt.or(caution(&cause)).map(str::to_owned),
        ..Sites::default()
    });
    finding
}

/// What the program does, and why that may be no fault.
fn effect(attempt: &Attempt, symptom: &Symptom, cause: &Cause) -> (String, Option<&'static str>) {
    let (right, noise) = match symptom {
        Symptom::Failure(failure) => return (failure.to_string(), None),
        Symptom::Output { right, noise } => (right, noise),
    };
    let text = match (noise.only_in(&attempt.output, right), noise.only_in(right, &attempt.output))
    {
        (Some(wrong), Some(right)) => format!("prints {wrong:?} in place of {right:?}"),
        (Some(wrong), None) => format!("also prints {wrong:?}"),
        (None, right) => format!("does not print {:?}", right.unwrap_or_default()),
    };
    // Without a query, only a look at its destination tells a program whether a read has run.
    let has_looked = |Culprits { taken, prints_poison }: &Culprits| {
        *prints_poison
            || taken.iter().all(|taken| taken.choice.liberty == Liberty::Poison)
                && attempt.output.has_other_words(right)
                && !attempt.outcome.recording.has_asked_of_events
    };
    let is_result = matches!(cause, Cause::Liberties(culprits) if has_looked(culprits));
    (
        text,
        (!is_result)
            .then_some("the program may mean to report what it sees of the driver's timing"),
    )
}

fn caution(cause: &Cause) -> Option<&'static str> {
    match cause {
        Cause::Liberties(_) | Cause::InlineHang(..) => None,
        Cause::Erratic => Some(
            "it fails only under chaos, but not every time, so no one choice could be shown to matter",
        ),
        Cause::Untried => Some(
            "it may fail without chaos too; `--runs 1` finds that out, and which choice matters",
        ),
    }
}

fn clause<'a>(liberty: Liberty, call: &'a Place, party: Option<&'a Place>) -> Clause<'a> {
    let own = named(call);
    let callback = match call.0.operation() {
        Operation::SetEventCallback => format!("the callback registered{}", at(call)),
        Operation::SetDestructor => format!("the destructor callback registered{}", at(call)),
        _ => format!("the callback of {own}"),
    };
    let is_build =
        !matches!(call.0.operation(), Operation::SetEventCallback | Operation::SetDestructor);
    let is_overtaken = party.is_some_and(|party| party.0.operation() == Operation::Enqueue);
    let (rule, text) = match (liberty, party.map(named)) {
        (Liberty::Poison, Some(party)) => {
            (Rule::HostInUse, format!("the destination of {own} holds garbage until {party}"))
        }
        (Liberty::Poison, None) => (
            Rule::HostInUse,
            format!("the destination of {own} holds garbage until something waits for it"),
        ),
        (Liberty::LateCommand, Some(party)) if is_overtaken => {
            (Rule::LateCommand, format!("{own} has not run by the time of {party}"))
        }
        (Liberty::LateCommand, Some(party)) => {
            (Rule::LateCommand, format!("{own} does not run until {party}"))
        }
        (Liberty::LateCommand, None) => (Rule::LateCommand, format!("{own} runs late")),
        (Liberty::Unflushed, _) => {
            (Rule::FlushMissing, format!("{own} does not run until it is flushed"))
        }
        (Liberty::EarlyCommand, _) => {
            (Rule::EarlyCommand, format!("{own} has run by the time that it returns"))
        }
        (Liberty::LateCallback, Some(party)) if is_build => {
            (Rule::LateCallback, format!("the build of {own} is still going on at {party}"))
        }
        (Liberty::LateCallback, Some(party)) => {
            (Rule::LateCallback, format!("{callback} comes after {party}"))
        }
        (Liberty::LateCallback, None) => {
            (Rule::LateCallback, format!("{callback} comes late, on another thread"))
        }
        (Liberty::InlineCallback, Some(_)) if party == Some(call) => {
            (Rule::InlineCallback, format!("{callback} runs inside that very {}", call.0))
        }
        (Liberty::InlineCallback, Some(party)) => {
            (Rule::InlineCallback, format!("{callback} runs inside {party}"))
        }
        (Liberty::InlineCallback, None) => {
            (Rule::InlineCallback, format!("{callback} comes early"))
        }
    };
    Clause { rule, text, call, party }
}

fn advice(rule: Rule) -> &'static str {
    match rule {
        Rule::HostInUse => "waiting for the read before using its destination",
        Rule::FlushMissing => "clFlush before waiting",
        Rule::LateCommand => "waiting for the command, or putting its event in a wait list",
        Rule::EarlyCommand => {
            "having all ready before the enqueue, or holding the command back with a user event"
        }
        Rule::LateCallback => {
            "waiting for the callback itself (clarification finish-and-callbacks)"
        }
        Rule::InlineCallback => {
            "holding no lock that the callback takes, and having its data ready (clarification callback-threads)"
        }
        _ => "the same result on every schedule",
    }
}

fn site_of(frames: &[Frame]) -> Option<&Frame> {
    frames.get(site_depth(frames))
}

fn named(place: &Place) -> String {
    format!("the {}{}", place.0, at(place))
}

/// The rows below have the whole path.
fn at((_, frames): &Place) -> String {
    match site_of(frames) {
        Some(Frame { file: Some(file), line: Some(line), .. }) => {
            format!(" at {}:{line}", file.rsplit('/').next().unwrap_or(file))
        }
        Some(frame) => format!(" at {frame}"),
        None => String::new(),
    }
}

fn related((function, frames): &Place) -> Related {
    let (file, line) =
        site_of(frames).map(|site| (site.file.clone(), site.line)).unwrap_or_default();
    Related {
        file,
        at: Stack(frames.clone()),
        ..Related::new(*function, function.to_string(), line)
    }
}
