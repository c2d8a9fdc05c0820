//! Random numbers.

use super::maths::Computed;
use crate::graph::ITEMS;
use crate::nodes::prelude::*;

fn draws(count: Option<usize>, mut draw: impl FnMut() -> f64) -> Result<Computed> {
    let value = match count {
        None => draw().into_value(),
        Some(count) => (0..ITEMS.check(count as f64)?).map(|_| draw()).collect::<Vec<_>>().into_value(),
    };
    Ok(Computed(value))
}

/// A number drawn uniformly from [low, high).
#[apply(node!)]
#[runs(Folded, random)]
#[example("report period = uniform(5, 50)")]
fn uniform(
    call: &mut Call,
    /// The lower end.
    #[default(0)]
    low: f64,
    /// The upper end.
    #[default(1)]
    high: f64,
    /// Makes a list of this many draws.
    count: Option<usize>,
) -> Result<Computed> {
    if low > high {
        let message = format!("the lower end, {}, is above the upper, {}", words::number(low), words::number(high));
        return Err(Error::invalid(message).hint("write `uniform(low, high)`"));
    }
    let mut random = call.stream().random();
    draws(count, || random.uniform(low, high))
}

/// A number drawn from a normal distribution.
#[apply(node!)]
#[runs(Folded, random)]
#[example("report offsets = normal(0, 0.1, count: 3)")]
fn normal(
    call: &mut Call,
    /// The mean.
    #[default(0)]
    mean: f64,
    /// The standard deviation.
    #[default(1)]
    sd: f64,
    /// Makes a list of this many draws.
    count: Option<usize>,
) -> Result<Computed> {
    if sd < 0.0 {
        return Err(Error::invalid("a standard deviation cannot be negative")
            .hint("write `normal(mean, sd)`")
            .argument("sd"));
    }
    let mut random = call.stream().random();
    draws(count, || mean + sd * random.normal())
}
