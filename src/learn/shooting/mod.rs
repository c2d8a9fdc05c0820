//! Training on simulation error, by multiple shooting.
//!
//! A one-step fit is given measured outputs as features, so their noise biases it, and nothing in it stops small errors
//! from building up. Here the log is cut into stretches, the model runs free over each, and Levenberg–Marquardt lowers
//! the error of those runs. The horizon grows fourfold from stage to stage, since a long one has many local minima.
//! Each stretch's start is fitted too, since the logged one is noisy. But a fitted start can hide a mode that any real
//! start excites, so the last stage starts from the log unless its horizon is short enough for that noise to matter.

mod problem;
mod sensitivity;

use problem::Shooting;
use rayon::prelude::*;

use super::estimator::Estimator;
use super::network::Training;
use super::run::Stretch;
use super::{Horizon, Layout, Learner, Map, Model};
use crate::caps::Cap;
use crate::data::Log;
use crate::math::{Marquardt, Prior};
use crate::{Error, Result};

const PARAMETERS: Cap = Cap {
    what: "parameters to train on simulation error",
    most: 2000,
    remedy: "use fewer terms or narrower layers, or leave `horizon` out",
};
inventory::submit!(PARAMETERS);

/// The shortest horizon of any stage but the last.
const SHORTEST: usize = 8;

/// From this horizon on, the noise in a logged start hardly biases the fit.
const LONG: usize = 128;

/// Steps of each stage but the last, and of the last.
const ITERATIONS: [usize; 2] = [12, 40];

/// Rows times parameters that a stage uses at most. A longer log is thinned by whole stretches.
const WORK: usize = 4_000_000;

/// Refuses what cannot be trained this way, before any work is done.
pub(super) fn check(layout: &Layout, learner: &Learner, estimator: Option<Estimator>, horizon: Horizon) -> Result<()> {
    layout.steppable()?;
    let obstacle = match (learner, estimator) {
        _ if horizon == Horizon::Steps(0) => {
            return Err(Error::invalid("a horizon is at least 1 step").argument("horizon"));
        }
        (Learner::Gp(_), _) => "a Gaussian process",
        (Learner::Growing, _) => "a growing network",
        (Learner::Regression(regression), _) if regression.robust => "a robust fit",
        (_, Some(Estimator::Dropout { .. })) => "dropout",
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("{obstacle} is trained one step ahead only"))
        .hint("leave `horizon` out")
        .argument("horizon"))
}

/// The model with its parameters moved to lower the simulation error. A network's members move on their own.
pub(super) fn refine(mut model: Model, log: &Log, learner: &Learner, horizon: Horizon) -> Result<Model> {
    let starts = model.map.members();
    PARAMETERS.check(starts[0].len() as f64)?;
    let refined: Vec<_> =
        starts.into_par_iter().map(|start| stages(model.clone(), start, log, learner, horizon)).collect();
    let (members, stopped): (Vec<Vec<f64>>, Vec<Option<usize>>) =
        refined.into_iter().collect::<Result<Vec<_>>>()?.into_iter().unzip();
    if let Some(steps) = stopped.into_iter().flatten().min() {
        model.notes.push(format!("the model diverges over {steps} steps, so it was trained on shorter runs only"));
    }
    model.map.set_members(members)?;
    Ok(model)
}

/// The parameters after the last stage, which goes on from the best of the earlier ones; or, if all of those diverge
/// there, the latest parameters and the first horizon that failed.
fn stages(
    model: Model,
    mut parameters: Vec<f64>,
    log: &Log,
    learner: &Learner,
    horizon: Horizon,
) -> Result<(Vec<f64>, Option<usize>)> {
    let most_rows = (WORK / parameters.len()).max(10_000);
    let longest = log.episodes().map(|episode| model.layout.usable(&episode).len()).max().unwrap_or(1).min(most_rows);
    let last = if let Horizon::Steps(steps) = horizon { steps.min(longest) } else { longest };
    let mut horizons: Vec<usize> =
        std::iter::successors(Some(last), |&steps| Some(steps / 4).filter(|&s| s >= SHORTEST)).collect();
    horizons.reverse();
    let problem = |parameters: &[f64], steps: usize, fitted_starts: bool| {
        Shooting::new(model.clone(), parameters, log, cut(&model.layout, log, steps, most_rows), fitted_starts)
    };
    let descend = |mut problem: Shooting, parameters: &[f64], steps: usize| {
        let (prior, scaled) = (prior(&model, learner, &problem), matches!(model.map, Map::Polynomial(..)));
        let iterations = ITERATIONS[usize::from(steps == last)];
        let method = Marquardt { iterations, tolerance: 1e-3, damping: 1e-4, scaled };
        Some(method.minimize_under(prior, &mut problem, parameters.into()).ok()?.minimum.parameters)
    };
    let mut best = problem(&parameters, last, false)?.map(|whole| (whole, parameters.clone()));
    let mut stopped = last;
    for steps in horizons.into_iter().filter(|&steps| steps < last || steps < LONG) {
        match problem(&parameters, steps, true)?.and_then(|stage| descend(stage, &parameters, steps)) {
            Some(found) => parameters = found,
            None => stopped = stopped.min(steps),
        }
        let Some(whole) = problem(&parameters, last, false)? else { continue };
        let ratio = best.as_ref().map_or(0.0, |(best, _)| whole.first_error() / best.first_error());
        if steps == last && ratio < 1.2 {
            return Ok((parameters, None));
        } else if ratio < 1.0 {
            best = Some((whole, parameters.clone()));
        }
    }
    Ok(match best.and_then(|(whole, start)| descend(whole, &start, last)) {
        Some(found) => (found, None),
        None => (parameters, Some(stopped)),
    })
}

/// Stretches of at most `steps` rows that cover each episode. In a short log they overlap, so that the model has to
/// work from many starts; in a long one they are thinned evenly to about `most_rows`.
fn cut(layout: &Layout, log: &Log, steps: usize, most_rows: usize) -> Vec<Stretch> {
    let layers = (4000 / log.rows()).clamp(1, 4);
    let mut stretches = Vec::new();
    for episode in log.episodes() {
        let usable = layout.usable(&episode);
        let count = usable.len().div_ceil(steps) * layers;
        let edge = |index: usize| usable.start + index.min(count) * usable.len() / count;
        let first = (1..layers).filter(|_| count > layers).map(|layer| usable.start..edge(layer));
        let rows =
            first.chain((0..count).map(|index| edge(index)..edge(index + layers))).filter(|rows| !rows.is_empty());
        stretches.extend(rows.map(|rows| Stretch { episode: episode.clone(), rows }));
    }
    let rows: usize = stretches.iter().map(|stretch| stretch.rows.len()).sum();
    // Short stretches cost more for each row, and only prepare for the longer ones.
    let kept = (stretches.len() * most_rows.min(500 * steps)).div_ceil(rows).min(stretches.len());
    (0..kept).map(|index| stretches[index * stretches.len() / kept].clone()).collect()
}

/// A polynomial keeps its own ridge. A network's hidden layers get the one that was asked for, or else the evidence's.
fn prior(model: &Model, learner: &Learner, problem: &Shooting) -> Prior {
    let residuals = problem.independent_residuals();
    match (&model.map, learner) {
        (Map::Network(network, _), Learner::Mlp(mlp)) => {
            let asked = if let Some(Training::SecondOrder(settings)) = mlp.training { settings.ridge } else { None };
            let (ridge, pace) = asked.map_or((1e-8, 2.0), |ridge| (ridge, 1.0));
            Prior::new(network.architecture().groups(), vec![ridge * problem.residuals() as f64; 2], residuals, pace)
        }
        (Map::Polynomial(polynomial, _), Learner::Regression(regression)) if regression.ridge == 0.0 => {
            let terms = polynomial.sums.iter().flat_map(|sum| &sum.terms);
            let groups = terms.map(|term| term.len().saturating_sub(1)).collect();
            let start = |group| if group == 0 { 0.0 } else { 1e-8 * problem.residuals() as f64 };
            Prior::new(groups, (0..polynomial.degree().max(1)).map(start).collect(), residuals, 2.0)
        }
        (Map::Polynomial(polynomial, _), Learner::Regression(regression)) => {
            let mut ridges = Vec::new();
            for (target, sum) in polynomial.sums.iter().enumerate() {
                let unit = model.scaling.targets[target].half_width * problem.weight(target);
                let roots = sum.terms.iter().map(|term| unit * regression.penalty_root(term, &model.scaling));
                ridges.extend(roots.map(|root| root * root));
            }
            Prior::new((0..ridges.len()).collect(), ridges, residuals, 1.0)
        }
        _ => Prior::new(Vec::new(), Vec::new(), residuals, 1.0),
    }
}
