//! The table of a process's live objects.

use crate::terminal::{counted, table};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use tenure_judge::{Frame, Held, site_depth};
use tenure_recorder::Holder;

/// A row for each kind and site, with the most bytes first, and then the most objects.
pub fn listing(process: Holder, objects: Vec<(Held, Vec<Frame>)>) -> String {
    let mut sums = BTreeMap::<_, (u64, u64)>::new();
    for (held, frames) in objects {
        let site = frames.get(site_depth(&frames)).cloned().unwrap_or_default();
        let (bytes, count) = sums.entry((site.to_string(), held.kind.name())).or_default();
        (*bytes, *count) = (bytes.saturating_add(held.bytes), *count + held.count);
    }
    let total = counted(sums.values().map(|&(_, count)| count as usize).sum(), "object");
    let verb = if process.has_ended { "ended with" } else { "holds" };
    let headline =
        format!("\nlive objects: process {} {verb} {total}: {}", process.number, process.command);
    if sums.is_empty() {
        return headline;
    }

    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|&(_, sum)| Reverse(sum));
    let rows = sums.into_iter().map(|((site, kind), (bytes, count))| {
        let bytes = if bytes == 0 { "-".to_owned() } else { bytes.to_string() };
        vec![format!("{bytes:>13}"), format!("{count:>7}"), kind.to_owned(), site]
    });
    let heads = [&format!("{:>13}", "bytes"), &format!("{:>7}", "count"), "kind", "created"];
    format!("{headline}\n{}", table([heads.map(str::to_owned).to_vec()].into_iter().chain(rows)))
}
