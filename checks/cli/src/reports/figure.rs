//! Draws a timeline as a CSS grid with a column for each record, so that labels size it.

use super::text::Text;
use crate::schema::{Finding, Related};
use crate::terminal::counted;
use crate::timeline::{Activity, Bar, Command, Lane, Step, Timeline};
use maud::{Markup, html};
use std::ops::RangeInclusive;
use tenure_judge::History;
use tenure_model::Kind;

/// The grid's first column has the rows' names. The next stands for all that came before.
const BEFORE: usize = 2;
/// Its first row has the records' numbers, and the next the finding's flag.
const FIRST_LANE: usize = 3;

struct Figure<'a> {
    timeline: &'a Timeline,
    /// The record at which the finding shows.
    marked: &'a Step,
    /// The function in which it shows.
    call: Option<&'a str>,
    related: &'a [Related],
}

/// The timeline, a key to it, and its records in words. `id` is the anchor of the marked record.
pub fn draw(timeline: &Timeline, finding: &Finding, id: &str) -> Markup {
    let Timeline { steps, skipped, lanes, commands, lives, omitted } = timeline;
    let marked = steps.iter().rfind(|step| Some(step.line) <= finding.record).unwrap_or(&steps[0]);
    let figure = Figure { timeline, marked, call: finding.call, related: &finding.related };
    let mut tops = vec![FIRST_LANE];
    for lane in lanes {
        let depth = lane.bars.iter().map(|bar| bar.depth).max().unwrap_or(0);
        tops.push(tops[tops.len() - 1] + depth + 1);
    }
    // Any other party has its command's row, its object's, or a bar in its thread's.
    let is_out_of_sight = |other: &&Related| {
        other.record.is_some_and(|line| line < steps[0].line)
            && !matches!(other.role, "enqueue" | "map" | "creation" | "release")
    };
    let earlier: Vec<_> = finding.related.iter().filter(is_out_of_sight).collect();
    let first_command = tops[lanes.len()] + earlier.len();
    let (first_life, mark) = (first_command + commands.len(), figure.column(marked.line));
    let columns = format!("var(--names) 10px repeat({}, min-content) 1fr", steps.len());
    // The flag hangs on whichever side of the mark has more room.
    let (side, flag) = match mark - BEFORE > steps.len() / 2 {
        true => ("left", BEFORE..=mark),
        false => ("right", mark..=figure.after()),
    };
    html! {
        figure {
            .scroller tabindex="0" {
                .timeline style={ "grid-template-columns:" (columns) } {
                    .mark #(id) style=(area(1..=first_life + lives.len() - 1, mark..=mark)) {}
                    .opening style=(area(1..=1, mark..=mark)) {}
                    .name style=(area(1..=2, 1..=1)) { "record" }
                    @for step in steps {
                        @let column = figure.column(step.line);
                        .tick style=(area(1..=1, column..=column)) title=(Text::brief(&step.text)) {
                            (step.line)
                        }
                    }
                    .flag.(side) style=(area(2..=2, flag)) {
                        span { b { (finding.rule) } br; "allowed: " (Text::brief(&finding.allowed)) }
                    }
                    @for (lane, rows) in lanes.iter().zip(tops.windows(2)) {
                        (figure.lane(lane, rows[0]..=rows[1] - 1))
                    }
                    @for (row, other) in (tops[lanes.len()]..).zip(earlier) { (earlier_party(other, row)) }
                    @for (row, command) in (first_command..).zip(commands) { (figure.command(command, row)) }
                    @for (row, life) in (first_life..).zip(lives) { (figure.life(life, row)) }
                }
            }
            figcaption {
                a href={ "#" (id) } { "Record " (marked.line) } " is marked: "
                (Text::brief(&marked.text)) ". Records are in order, not to scale."
                @if *skipped > 0 { " Not shown: " (counted(*skipped, "earlier record")) "." }
                @if *omitted > 0 { " Not shown: " (counted(*omitted, "further row")) "." }
                .key {
                    i.call {} "call" i.callback {} "callback" i.wait {} "wait"
                    i.party {} "the other party" i.pending {} "command, not known to have ended"
                    i.held {} "held by the application, or pending"
                    i.lingering {} "released, destructor to come" b { "✕" } "destructor begins"
                }
            }
        }
        details {
            summary { "The records in words" }
            table.records {
                @for step in steps {
                    tr.marked[step.line == marked.line] {
                        td { (step.line) }
                        td { (Text::brief(step.thread.as_deref().unwrap_or_default())) }
                        td { (Text::brief(&step.text)) }
                    }
                }
            }
        }
    }
}

impl Figure<'_> {
    fn column(&self, line: usize) -> usize {
        BEFORE + self.timeline.steps.partition_point(|step| step.line <= line)
    }

    /// The column that stands for all that comes after.
    fn after(&self) -> usize {
        BEFORE + self.timeline.steps.len() + 1
    }

    fn span(&self, begins: usize, ends: Option<usize>) -> RangeInclusive<usize> {
        self.column(begins)..=ends.map_or(self.after(), |line| self.column(line))
    }

    fn lane(&self, lane: &Lane, rows: RangeInclusive<usize>) -> Markup {
        html! {
            .rule style=(area(rows.clone(), 1..=self.after())) {}
            .name.thread style=(area(rows.clone(), 1..=1)) { (Text::brief(&lane.thread)) }
            @for bar in &lane.bars { (self.bar(bar, rows.start() + bar.depth)) }
        }
    }

    fn bar(&self, bar: &Bar, row: usize) -> Markup {
        let activity = match bar.activity {
            Activity::Call => "call",
            Activity::Callback => "callback",
            Activity::Wait => "wait",
        };
        // A hang or a crash shows at the end of the run, in a call that has not returned.
        let is_stuck =
            self.marked.thread.is_none() && bar.ends.is_none() && self.call == Some(&bar.title);
        let is_marked = is_stuck || [Some(bar.begins), bar.ends].contains(&Some(self.marked.line));
        let columns = self.span(bar.begins, bar.ends);
        html! {
            .bar.(activity).offending[is_marked].party[self.party(bar.begins).is_some()]
                .earlier[*columns.start() == BEFORE]
                .open[bar.ends.is_none()] style=(area(row..=row, columns)) {
                span {
                    @if bar.activity == Activity::Call { (breakable(&bar.title)) }
                    @else { (Text::brief(&bar.title)) }
                    small { (Text::brief(&bar.subject)) }
                    @if let Some(error) = &bar.error { small.error { (breakable(error)) } }
                }
            }
        }
    }

    fn party(&self, line: usize) -> Option<&Related> {
        self.related.iter().find(|other| other.record == Some(line))
    }

    fn command(&self, command: &Command, row: usize) -> Markup {
        let party = self.party(command.enqueued);
        html! {
            .name.command style=(area(row..=row, 1..=1)) {
                (Text::brief(&command.name)) " "
                small { (breakable(command.call)) @if let Some(other) = party { " " (place(other)) } }
            }
            .life.pending.party[party.is_some()]
                style=(area(row..=row, self.span(command.enqueued, command.ended))) {}
        }
    }

    fn life(&self, life: &History, row: usize) -> Markup {
        let at = |columns| area(row..=row, columns);
        let verb = if life.kind == Kind::Operation { "completed" } else { "released" };
        let history = [("created", Some(life.created)), (verb, life.released)].into_iter();
        let history = history.chain([("destroyed", life.destroyed)]);
        let history: Vec<_> =
            history.filter_map(|(what, line)| Some(format!("{what} at {}", line?))).collect();
        let is_old = self.column(life.created) == BEFORE;
        html! {
            .name.object style=(at(1..=1)) title=(history.join(", ")) {
                (Text::brief(&life.name)) " "
                small { @if is_old { (history.join(", ")) } @else { (life.kind) } }
            }
            .life.held style=(at(self.span(life.created, life.released))) {}
            @if let Some(released) = life.released.filter(|_| life.has_destructor) {
                @if life.destroyed.is_none_or(|destroyed| destroyed > released) {
                    .life.lingering style=(at(self.span(released, life.destroyed))) {}
                }
            }
            @if let Some(line) = life.destroyed { .end style=(at(self.span(line, Some(line)))) { "✕" } }
        }
    }
}

fn earlier_party(other: &Related, row: usize) -> Markup {
    html! {
        .name style=(area(row..=row, 1..=1)) { small { (breakable(other.call)) " " (place(other)) } }
        .life.party style=(area(row..=row, BEFORE..=BEFORE)) {}
    }
}

fn place(other: &Related) -> Markup {
    let file = other.file.as_deref().and_then(|file| file.rsplit('/').next());
    html! {
        @match (file, other.line, other.record) {
            (Some(file), Some(line), _) => { "at " (Text::brief(file)) ":" (line) }
            (_, Some(line), _) => { "at line " (line) }
            (.., Some(record)) => { "at record " (record) }
            _ => {}
        }
    }
}

fn area(rows: RangeInclusive<usize>, columns: RangeInclusive<usize>) -> String {
    format!(
        "grid-area:{}/{}/{}/{}",
        rows.start(),
        columns.start(),
        rows.end() + 1,
        columns.end() + 1
    )
}

/// One of the API's names, which may wrap between its words.
fn breakable(name: &str) -> Markup {
    let before = || [' '].into_iter().chain(name.chars());
    html! {
        @for (before, c) in before().zip(name.chars()) {
            @if before == '_' || before.is_ascii_lowercase() && c.is_ascii_uppercase() { wbr; }
            (c)
        }
    }
}
