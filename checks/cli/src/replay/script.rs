//! What there is to replay: a scenario, or a saved trace restaged as one.

use crate::files::{self, unique};
use crate::inputs::Source;
use crate::results::Results;
use crate::schema::Origin;
use crate::traces;
use similar::TextDiff;
use std::collections::{HashMap, HashSet};
use std::time::Duration;
use tenure_judge::{Header, Judge, Reader, Record, Restaged, TraceError, Turn, listing, restage};
use tenure_scenario::Scenario;

/// Past this, a diff is still right but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(2);

pub struct Script {
    pub subject: String,
    /// How the names of its saved traces begin. No two scripts share one.
    pub stem: String,
    pub scenario: Scenario,
    pub origin: Origin,
    pub saved: Option<Saved>,
}

/// What a script keeps of the trace that it was made from.
pub struct Saved {
    pub order: Vec<Turn>,
    listing: String,
    /// The line of the trace behind each call's line in the scenario, which the user never sees.
    lines: HashMap<u32, u32>,
}

/// The scripts of those sources that have no mistake.
pub fn load(sources: Vec<Source>, results: &mut Results) -> Vec<Script> {
    let mut stems = HashSet::new();
    let script = |source: Source| {
        let (scenario, saved) = match source.is_trace() {
            true => {
                from_trace(&source, results).map(|(scenario, saved)| (scenario, Some(saved)))?
            }
            false => (source.parse(results)?, None),
        };
        let stem = unique(&files::stem(&source.subject), |stem| stems.contains(stem));
        stems.insert(stem.clone());
        let origin = if saved.is_some() {
            Origin::Other
        } else {
            Origin::Scenario(files::with_line_feeds(&source.text).into())
        };
        Some(Script { subject: source.subject, stem, scenario, origin, saved })
    };
    sources.into_iter().filter_map(script).collect()
}

fn from_trace(source: &Source, results: &mut Results) -> Option<(Scenario, Saved)> {
    let bytes = source.text.as_bytes();
    let (mut header, numbered) = read(bytes)
        .map_err(|error| traces::reject(&source.subject, error, Some(bytes), results))
        .ok()?;
    // They were the promises of the driver that made the trace.
    header.profiles.clear();

    let is_call = |(_, record): &&(usize, Record)| matches!(record, Record::Call { .. });
    let call_lines: Vec<u32> =
        numbered.iter().filter(is_call).map(|&(line, _)| line as u32).collect();
    let records: Vec<Record> = numbered.into_iter().map(|(_, record)| record).collect();
    let Restaged { scenario, order, .. } = restage(&header, &records)
        .map_err(|reason| results.reject(&source.subject, reason))
        .ok()?;
    let entries = order.iter().filter_map(|turn| match *turn {
        Turn::Enter(site) => Some(scenario.sites[site].line),
        _ => None,
    });
    let lines = entries.zip(call_lines).collect();
    Some((scenario, Saved { order, listing: text_of(&records), lines }))
}

/// Reads a whole trace. The judge is asked only because it finds what is malformed, by line.
fn read(bytes: &[u8]) -> Result<(Header, Vec<(usize, Record)>), TraceError> {
    let reader = Reader::new(bytes)?;
    let header = reader.header().clone();
    let records: Vec<_> = reader.collect::<Result<_, _>>()?;
    let mut judge = Judge::new(header.semantics());
    for (line, record) in &records {
        judge.feed(*line, record).map_err(|message| traces::malformed(*line, message))?;
    }
    Ok((header, records))
}

fn text_of(records: &[Record]) -> String {
    listing(records).map_or_else(|reason| reason, |lines| lines.join("\n")) + "\n"
}

impl Saved {
    /// A unified diff, empty if the two traces differ only in addresses and thread numbers.
    pub fn differences_to(&self, replayed: &[Record]) -> String {
        let replayed = text_of(replayed);
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&self.listing, &replayed);
        diff.unified_diff().context_radius(2).to_string()
    }

    pub fn line_behind(&self, scenario_line: u32) -> Option<u32> {
        self.lines.get(&scenario_line).copied()
    }
}
