//! Choosing the points at which a model would learn most.

use super::Motions;
use crate::data::Log;
use crate::design::{self, Utility};
use crate::graph::ITEMS;
use crate::learn::Model;
use crate::math::Matrix;
use crate::nodes::prelude::*;

impl Object for Utility {
    const NAME: &'static str = "utility";

    fn summary(&self) -> String {
        match self {
            Self::Entropy => "entropy",
            Self::Disagreement => "disagreement",
            Self::InformationGain => "information gain",
        }
        .into()
    }
}

object! {
    /// A measure of what a model would learn at a point.
    Utility, cached;
}

/// The utility ½·ln(2πe·variance), summed over the targets: uncertainty sampling.
#[apply(node!)]
#[runs(Folded)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let model = fit(log, inverse(relative_degree: 2), linear(), estimator: fisher())\n\
    report worth = utilities(model, [[0, 0, 0], [1, 1, 1]], entropy())"
)]
fn entropy(_: &mut Call) -> Result<Utility> {
    Ok(Utility::Entropy)
}

/// The utility that is the variance among the members, passes or plausible weights, summed over the scaled targets.
#[apply(node!)]
#[runs(Folded)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let model = fit(log, inverse(relative_degree: 2), linear(), estimator: fisher())\n\
    report worth = utilities(model, [[0, 0, 0], [1, 1, 1]], disagreement())"
)]
fn disagreement(_: &mut Call) -> Result<Utility> {
    Ok(Utility::Disagreement)
}

/// The utility that is the mean fall in entropy over the candidates, were the point observed.
///
/// It uses the covariance between points: from gradients with `fisher`, and from samples with the other estimators.
#[apply(node!)]
#[runs(Folded)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let model = fit(log, inverse(relative_degree: 2), linear(), estimator: fisher())\n\
    report worth = utilities(model, [[0, 0, 0], [1, 1, 1]], information_gain())"
)]
fn information_gain(_: &mut Call) -> Result<Utility> {
    Ok(Utility::InformationGain)
}

/// Rows of one length.
struct Candidates(Matrix);

impl FromValue for Candidates {
    const TYPE: Type = <Vec<Vec<f64>> as FromValue>::TYPE;

    fn from_value(value: &Value) -> Result<Self> {
        let rows: Vec<Vec<f64>> = value.cast()?;
        let width = rows.first().map_or(0, Vec::len);
        if width == 0 || rows.iter().any(|row| row.len() != width) {
            return Err(Error::invalid("the candidates are empty, or differ in length")
                .hint("each is a list with one number for each of the model's features"));
        }
        Ok(Self(Matrix::from_fn(rows.len(), width, |row, column| rows[row][column])))
    }
}

impl Candidates {
    fn indices(&self, observed: Option<Vec<usize>>) -> Result<Vec<usize>> {
        let observed = observed.unwrap_or_default();
        match observed.iter().find(|&&index| index >= self.0.nrows()) {
            Some(index) => Err(Error::invalid(format!("there is no candidate {index}")).argument("observed")),
            None => Ok(observed),
        }
    }
}

/// A number for one channel, and a list for several.
pub(super) fn number_or_list(values: impl Iterator<Item = f64>) -> Value {
    match values.collect::<Vec<_>>() {
        values if values.len() == 1 => values[0].into_value(),
        values => values.into_value(),
    }
}

/// The utility of each candidate.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let model = fit(log, inverse(relative_degree: 2), linear(), estimator: fisher())\n\
    report worth = utilities(model, [[0, 0, 0], [1, 1, 1]], disagreement(), observed: [1])"
)]
fn utilities(
    _: &mut Call,
    /// A model with an estimator.
    model: Arc<Model>,
    /// Rows of its features.
    candidates: Candidates,
    /// The measure.
    utility: Arc<Utility>,
    /// The indices of candidates to take as observed already.
    observed: Option<Vec<usize>>,
) -> Result<Vec<f64>> {
    utility.of(&model, &candidates.0, &candidates.indices(observed)?).map_err(|error| error.argument("candidates"))
}

/// Each candidate's `input`, with the model's `mean` and `variance` there: numbers for one target, lists for several.
#[apply(node!)]
#[runs(Scheduled)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let model = fit(log, inverse(relative_degree: 2), linear(), estimator: fisher())\n\
    report point = assess(model, [[1, 1, 1]])[0]"
)]
fn assess(
    _: &mut Call,
    /// A model with an estimator.
    model: Arc<Model>,
    /// Rows of its features.
    candidates: Candidates,
    /// The indices of candidates to take as observed already.
    observed: Option<Vec<usize>>,
) -> Result<Vec<Value>> {
    let means = model.predict(&candidates.0).map_err(|error| error.argument("candidates"))?;
    let variances = design::variances_given(&model, &candidates.0, &candidates.indices(observed)?)?;
    let point = |row: usize| {
        let input: Vec<f64> = candidates.0.row(row).iter().copied().collect();
        let [mean, variance] = [&means, &variances].map(|table| number_or_list(table.row(row).iter().copied()));
        Value::record([("input", input.into_value()), ("mean", mean), ("variance", variance)])
    };
    Ok((0..means.nrows()).map(point).collect())
}

/// The indices of the highest numbers, the highest first.
#[apply(node!)]
#[runs(Folded)]
#[example("report best = highest([3, 9, 1, 7], 2, except: [1])")]
fn highest(
    _: &mut Call,
    /// The numbers.
    utility: Vec<f64>,
    /// How many.
    points: NonZeroUsize,
    /// Indices to pass over.
    except: Option<Vec<usize>>,
) -> Result<Vec<usize>> {
    let except: std::collections::BTreeSet<usize> = except.into_iter().flatten().collect();
    let mut indices: Vec<usize> = (0..utility.len()).filter(|index| !except.contains(index)).collect();
    if indices.len() < points.get() {
        let message = format!("{points} points are wanted, but there are {}", words::count(indices.len(), "candidate"));
        return Err(Error::invalid(message).hint("ask for fewer").argument("points"));
    }
    indices.sort_by(|&a, &b| utility[b].total_cmp(&utility[a]));
    indices.truncate(points.get());
    Ok(indices)
}

/// Rows of an inverse model's features at evenly spread instants of the task.
///
/// States that the model reads are estimated from the desired output, by a linear fit to the log.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    let model = fit(log, inverse(relative_degree: 2), linear(), estimator: fisher())\n\
    report grid = task_candidates(model, log, task, count: 3)"
)]
fn task_candidates(
    _: &mut Call,
    /// An inverse model.
    model: Arc<Model>,
    /// Data from the plant.
    log: Arc<Log>,
    /// Signals like those to be tracked.
    task: Motions,
    /// About how many rows.
    #[default(1000)]
    count: NonZeroUsize,
) -> Result<Vec<Vec<f64>>> {
    let rows = task.on(&log)?.candidates(&model.layout, &log, ITEMS.check(count.get() as f64)?)?;
    Ok(rows.row_iter().map(|row| row.iter().copied().collect()).collect())
}
