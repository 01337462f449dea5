//! What is said during one run, and which findings `--break` stops for.

use super::printer::{self, Identity, Printer};
use super::{Args, objects};
use crate::reports::expect::Baseline;
use crate::suppressions::Suppressions;
use crate::{program, terminal};
use std::collections::{HashMap, HashSet};
use tenure_judge::{Finding, Frame, Held};
use tenure_recorder::{Concern, Holder, Observer, Stage};

pub struct Live<'a> {
    args: &'a Args,
    suppressions: &'a Suppressions,
    printer: &'a mut Printer,
    /// The command that repeats the run.
    again: &'a str,
    /// What is left of `--expect`.
    baseline: Option<Baseline>,
    /// Whether each finding so far was expected.
    expected: HashMap<Identity, bool>,
    /// The findings that each process has been stopped for.
    stops: HashSet<(Option<u64>, Identity)>,
}

impl<'a> Live<'a> {
    pub fn new(
        args: &'a Args,
        suppressions: &'a Suppressions,
        printer: &'a mut Printer,
        again: &'a str,
    ) -> Self {
        let (baseline, (expected, stops)) = (printer.baseline.clone(), Default::default());
        Live { args, suppressions, printer, again, baseline, expected, stops }
    }
}

impl Observer for Live<'_> {
    fn tell(&mut self, text: &str) {
        terminal::note(text);
    }

    fn found(&mut self, findings: Vec<Finding>, stage: Stage, driver: Option<&str>) -> Concern {
        let (mut findings, _) = program::sift(findings, self.suppressions, self.again);
        // Expected findings wait for the end, when it is known what room the new ones leave.
        if let Some(baseline) = &mut self.baseline {
            findings.retain(|finding| {
                let take = || baseline.take(&self.args.subject(), driver, finding);
                !*self.expected.entry(Identity::of(finding)).or_insert_with(take)
            });
        }
        if stage != Stage::Final {
            // How many repeats have been read by now is a matter of timing.
            let sites = findings.iter_mut().filter_map(|finding| finding.sites.as_mut());
            sites.for_each(|sites| sites.count = 1);
        }
        let shown = self.printer.print(&findings, stage == Stage::Provisional);

        let mut concern = Concern::None;
        for finding in findings.iter().filter(|_| self.args.breaks && stage != Stage::Final) {
            let process = finding.sites.as_ref().and_then(|sites| sites.process);
            if !self.stops.insert((process, Identity::of(finding))) {
                continue;
            }
            // As when the debugger runs the program a second time.
            if !shown.iter().any(|&other| std::ptr::eq(other, finding)) {
                printer::recall(Some("break"), finding, None);
            }
            let fails = stage == Stage::Standing && (finding.is_firm() || self.args.common.strict);
            concern = concern.max(if fails { Concern::Fault } else { Concern::Doubt });
        }
        concern
    }

    fn holds(&mut self, process: Holder, objects: Vec<(Held, Vec<Frame>)>) {
        terminal::print_error(&objects::listing(process, objects));
    }
}
