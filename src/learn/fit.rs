//! Fits a learner to a structure's rows of a log.

use serde::{Deserialize, Serialize};

use super::estimator::{Estimator, Fisher, Posterior};
use super::network::{Mlp, Plan};
use super::{Extents, Gp, Horizon, Map, Model, Ranges, Regression, Rows, Scaling, Spread, Structure, shooting};
use crate::data::Log;
use crate::math::Stream;
use crate::{Error, Result, words};

/// A family of functions, and the way to choose one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Learner {
    /// `linear` or `polynomial`.
    Regression(Regression),
    /// A network.
    Mlp(Mlp),
    /// A Gaussian process.
    Gp(Gp),
}

/// The optional parts of a fit.
#[derive(Debug, Clone, Default)]
pub struct FitOptions<'a> {
    /// How the model's uncertainty is estimated. A Gaussian process needs none.
    pub estimator: Option<Estimator>,
    /// The model whose weights, and whose scaling, a network goes on from.
    pub from: Option<&'a Model>,
    /// Ranges that fix the scaling, in place of the data's.
    pub ranges: Ranges,
    /// If present, the error is that of a simulation over this horizon, and not of one step.
    pub horizon: Option<Horizon>,
}

/// Fits a model to every episode of a log.
pub fn fit(log: &Log, structure: &Structure, learner: &Learner, options: &FitOptions, stream: Stream) -> Result<Model> {
    let layout = structure.layout(log)?;
    let extents = Extents::of(&layout, log)?;
    let horizon = options.horizon.filter(|&horizon| horizon != Horizon::Steps(1));
    if let Some(horizon) = horizon {
        shooting::check(&layout, learner, options.estimator, horizon)?;
    }
    options.estimator.as_ref().map(Estimator::check).transpose()?;
    let from = options.from.filter(|_| matches!(learner, Learner::Mlp(_)));
    if let Some(from) = from.filter(|from| from.layout.features.names != layout.features.names) {
        let (old, new) = (words::list(&from.layout.features.names), words::list(&layout.features.names));
        return Err(Error::invalid(format!("training cannot go on from a model of {old} to one of {new}"))
            .hint("use the same structure, or leave `from:` out")
            .argument("from"));
    }
    let inherited =
        from.map(|from| &from.scaling).filter(|scaling| scaling.targets.len() == layout.targets.names.len());
    let mut scaling =
        inherited.cloned().unwrap_or_else(|| Scaling::of(&extents)).with_ranges(&layout, &options.ranges)?;

    let mut notes = Vec::new();
    let map = match learner {
        Learner::Regression(regression) => {
            regression.adapt(&mut scaling);
            Map::Polynomial(regression.fit((log, &layout, &scaling), stream, &mut notes)?, None)
        }
        Learner::Mlp(mlp) => {
            let estimator = options.estimator.filter(|e| horizon.is_none() || !matches!(e, Estimator::Fisher { .. }));
            train(mlp, &scaling.scale(layout.rows(log)?), estimator, from, stream, &mut notes)?
        }
        Learner::Gp(gp) => Map::Gp(gp.fit((log, &layout, &scaling))?),
    };
    let mut model = Model { notes, ..Model::new(layout, scaling, map) }.trained_on(log, extents)?;
    if let Some(horizon) = horizon {
        model = shooting::refine(model, log, learner, horizon)?;
    }
    match options.estimator {
        Some(estimator) if !model.map.has_variance() => model.with_estimator(log, estimator, stream),
        _ => Ok(model),
    }
}

fn train(
    mlp: &Mlp,
    Rows { x, y }: &Rows,
    estimator: Option<Estimator>,
    from: Option<&Model>,
    stream: Stream,
    notes: &mut Vec<String>,
) -> Result<Map> {
    let from = match from.map(|model| &model.map) {
        None => None,
        Some(Map::Network(network, _)) => Some(network),
        Some(_) => return Err(Error::invalid("a network can only go on from another network").argument("from")),
    };
    let (trained, posterior) = match estimator {
        Some(estimator) => estimator.fit(mlp, x.as_ref(), y.as_ref(), from, stream).map(|(t, p)| (t, Some(p)))?,
        None => (mlp.train(x.as_ref(), y.as_ref(), Plan { from, ..Plan::single(stream) })?, None),
    };
    notes.extend(trained.notes);
    Ok(Map::Network(trained.network, posterior))
}

impl Model {
    /// The same predictions, with their uncertainty given this log. A network that is already trained can only take
    /// the Fisher estimator; a Gaussian process keeps its own variance.
    pub fn with_estimator(mut self, log: &Log, estimator: Estimator, stream: Stream) -> Result<Self> {
        match (&mut self.map, estimator) {
            (Map::Gp(_), _) => {}
            (Map::Polynomial(polynomial, spread), _) => {
                *spread = Some(Spread::estimate(polynomial, (log, &self.layout, &self.scaling), estimator, stream)?);
            }
            (Map::Network(network, posterior), Estimator::Fisher { damping }) => {
                let Rows { x, y } = self.scaling.scale(self.layout.rows(log)?);
                *posterior =
                    Some(Posterior::Fisher(Fisher::of_network(network, x.as_ref(), y.as_ref(), None, damping)?));
            }
            (Map::Network(..), _) => {
                return Err(Error::invalid("bagging and dropout are part of a network's training")
                    .hint("give the estimator to `fit`"));
            }
        }
        Ok(self)
    }
}
