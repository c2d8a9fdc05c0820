//! Where a run's time went, by source line.

use std::collections::BTreeMap;

use crate::graph::Step;
use crate::lang::Program;
use crate::output::text;

/// The rows shown.
const SHOWN: usize = 25;

#[derive(Default)]
struct Total {
    seconds: f64,
    calls: usize,
    cached: usize,
}

/// A table of the time in each kind of node on each line, summed over threads, with the largest first.
pub fn table(program: &Program, steps: &[Step]) -> String {
    let mut totals: BTreeMap<_, Total> = BTreeMap::new();
    for step in steps {
        let total = totals.entry((step.span, step.node)).or_default();
        total.seconds += step.seconds;
        total.calls += 1;
        total.cached += usize::from(step.from_cache);
    }
    let all: f64 = steps.iter().map(|step| step.seconds).sum();
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by(|(_, a), (_, b)| b.seconds.total_cmp(&a.seconds));
    let rows = totals.into_iter().take(SHOWN).map(|((span, node), total)| {
        let source = &program.sources[span.source()];
        let code: String = program.text(span).lines().next().unwrap_or("").chars().take(60).collect();
        [
            format!("{:.4}", total.seconds),
            format!("{:.0}%", 100.0 * total.seconds / all.max(f64::MIN_POSITIVE)),
            node.unwrap_or("(folded)").into(),
            total.calls.to_string(),
            total.cached.to_string(),
            format!("{}:{}", source.name, source.line_of(span.range().start)),
            text::printable(&code),
        ]
    });
    let header = ["seconds", "share", "node", "calls", "cached", "line", "code"].map(String::from);
    let nodes = || steps.iter().filter(|step| step.node.is_some());
    let cached = nodes().filter(|step| step.from_cache).count();
    format!(
        "{}{} nodes computed, {cached} from the cache\n",
        text::table(&[header].into_iter().chain(rows).collect::<Vec<_>>()),
        nodes().count() - cached
    )
}
