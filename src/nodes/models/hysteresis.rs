//! Operators with a memory, for the formulas of `features`.

use crate::nodes::prelude::*;
use crate::script::{Recursion, Scalar};

/// The far side of a backlash: it stays where it is until `x` has crossed the gap, and is then dragged along.
///
/// This is the play operator, for the `from:` of `features`. The model keeps its state wherever it runs, and takes
/// it to be in the middle of the gap when an episode begins.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report structure = features(from: |s| {y: s.y, push: backlash(s.u, 0.1)}, to: |s| {next: s.y[1]})")]
fn backlash(
    call: &mut Call,
    /// The driving side: a formula of the row.
    x: Value,
    /// The whole width of the gap.
    gap: f64,
) -> Result<Value> {
    if gap <= 0.0 {
        return Err(Error::invalid("the gap must be above 0").hint("give it in the units of `x`").argument("gap"));
    }
    let play = Recursion::new(|[x]| [x], |[x], [z]| [z.most(x - gap / 2.0).least(x + gap / 2.0)]);
    Ok(call.callback(Arc::new(play), &[x])?.remove(0))
}
