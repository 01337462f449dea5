//! The comment at the top of a saved scenario. Later hunts read it back, to recognise its cause.

use crate::terminal::is_control;
use tenure_drivers::Probed;
use tenure_hunt::{Cause, Fingerprint, Plan, Symptom};
use tenure_model::Rule;
use tenure_scenario::Scenario;

const SEEN: &str = "Seen: ";
const ALLOWED: &str = "Allowed: ";
const RATE: &str = "It failed ";
const SEPARATE: &str = "It was run with --separate.";
const SITE: &str = "It stopped at ";
const DISPUTED: &str = ", which is disputed under ";
const CUT_SHORT: &str = "The shrinking was cut short.";
const NO_CLAIM: &str = "No claim was found for it, so only `tenure replay` shows it.";

/// A driver's own words must stay inside the comment.
fn comment(line: &str) -> String {
    format!("# {}", line.replace(|c| is_control(c) || c == '\n', " "))
}

fn opening(on: &Probed) -> String {
    let platform = &on.capabilities.platform;
    let version = on.capabilities.driver_version.trim_start_matches(platform);
    format!("{platform} {} breaks ", version.trim_start())
}

pub fn write(cause: &Cause, on: &Probed, plan: &Plan) -> String {
    let Cause { finding, rate, found_in, .. } = cause;
    let disputed = finding.question.map(|question| format!("{DISPUTED}{question}"));
    let mut lines = vec![
        format!("{}{}{}.", opening(on), finding.rule, disputed.unwrap_or_default()),
        format!("{SEEN}{}.", finding.seen),
        format!("{ALLOWED}{}.", finding.allowed),
        format!("{RATE}{rate}. It was shrunk from scenario {found_in} of seed {}.", plan.seed),
    ];
    lines.extend(cause.fingerprint().site.map(|site| format!("{SITE}{site}.")));
    let is_separate = on.capabilities.separates(&plan.options);
    lines.extend(is_separate.then(|| SEPARATE.to_owned()));
    lines.extend((!cause.is_minimal).then(|| CUT_SHORT.to_owned()));
    lines.extend(cause.scenario.claims.is_empty().then(|| NO_CLAIM.to_owned()));
    lines.iter().map(|line| comment(line) + "\n").collect()
}

/// A file that some hunt has saved.
pub struct Saved {
    pub scenario: Scenario,
    pub fingerprint: Fingerprint,
    pub is_cut_short: bool,
    /// It has nothing but what a hunt prints.
    pub is_untouched: bool,
}

/// Gives nothing for a file that is about another driver or release, or that no hunt has written.
pub fn read(text: &str, on: &Probed) -> Option<Saved> {
    let heading = Vec::from_iter(
        text.trim_start_matches('\u{feff}').lines().take_while(|line| line.starts_with('#')),
    );
    let field = |start: &str| {
        let start = comment(start);
        heading.iter().find_map(|line| line.trim_end().strip_prefix(&start)?.strip_suffix('.'))
    };
    let verdict = field(&opening(on))?;
    let (rule, question) = verdict
        .split_once(DISPUTED)
        .map_or((verdict, None), |(rule, question)| (rule, Some(question)));
    let symptom = Symptom::new(Rule::from_name(rule)?, question.is_some(), field(SEEN)?);
    let scenario = tenure_scenario::parse(text).ok()?;
    let starts =
        [&opening(on), SEEN, ALLOWED, RATE, SITE, SEPARATE, CUT_SHORT, NO_CLAIM].map(comment);
    let is_own = |line: &&str| starts.iter().any(|start| line.starts_with(start));
    Some(Saved {
        fingerprint: Fingerprint::new(symptom, field(SITE).map(str::to_owned), Some(&scenario)),
        is_cut_short: heading.contains(&comment(CUT_SHORT).as_str()),
        is_untouched: heading.iter().all(is_own)
            && text == format!("{}\n{scenario}", heading.join("\n")),
        scenario,
    })
}
