//! Fits a learner to a structure's rows of a log.

use serde::{Deserialize, Serialize};

use super::estimator::{Estimator, Fisher, Posterior};
use super::network::{Mlp, Plan};
use super::search::inverse::Filters;
use super::{Extents, Gp, Horizon, Inverse, Layout, Map, Model, Ranges, Regression, Rows, Scaling, Spread};
use super::{growing, shooting};
use crate::data::{Log, Roles};
use crate::math::{Stream, stats};
use crate::{Error, Result, words};

/// Rows on which a model's noise level is measured.
const NOISE_ROWS: usize = 4000;

/// A structure as a user gives it, which may leave its columns or its filters to the log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Structure {
    /// All is known.
    Fixed(Box<Layout>),
    /// The paper's inverse.
    Inverse(Inverse),
    /// The default inverse, whose filters are chosen from the log.
    Filters(Filters),
}

impl From<Layout> for Structure {
    fn from(layout: Layout) -> Self {
        Self::Fixed(Box::new(Layout { lookahead: 0, ..layout }))
    }
}

impl Structure {
    /// Its layout on a log with these roles, unless that takes a search.
    pub fn layout(&self, roles: &Roles) -> Option<Result<Layout>> {
        match self {
            Self::Fixed(layout) => Some(Ok((**layout).clone())),
            Self::Inverse(inverse) => Some(inverse.layout(roles)),
            Self::Filters(_) => None,
        }
    }

    /// The columns that any log must have.
    pub fn named_columns(&self) -> Vec<&str> {
        let lists = match self {
            Self::Fixed(layout) => return layout.columns().into_iter().collect(),
            Self::Inverse(Inverse { inputs, outputs, states, .. }) => vec![inputs, outputs, states],
            Self::Filters(Filters { inputs, outputs }) => vec![inputs, outputs],
        };
        lists.into_iter().flatten().flatten().map(String::as_str).collect()
    }
}

/// A family of functions, and the way to choose one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Learner {
    /// `linear` or `polynomial`.
    Regression(Regression),
    /// A network.
    Mlp(Mlp),
    /// A network of one layer that grows with the data.
    Growing,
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
    /// Ranges that fix the scaling, in place of the data's. A growing network scales by itself.
    pub ranges: Ranges,
    /// If present, the error is that of a simulation over this horizon, and not of one step.
    pub horizon: Option<Horizon>,
}

/// Fits a model to every episode of a log.
pub fn fit(log: &Log, structure: &Structure, learner: &Learner, options: &FitOptions, stream: Stream) -> Result<Model> {
    options.estimator.as_ref().map(Estimator::check).transpose()?;
    let Structure::Filters(filters) = structure else {
        return fit_layout(log, structure.layout(log.roles()).expect("it takes no search")?, learner, options, stream);
    };
    let chosen = filters.choose(log, options.from, stream.child("filters"))?;
    // The search has grown a network on the way. Any other learner's weights mean nothing on new filters.
    let options = FitOptions { from: Some(&chosen).filter(|_| *learner == Learner::Growing), ..options.clone() };
    fit_layout(log, chosen.layout.clone(), learner, &options, stream)
}

fn fit_layout(log: &Log, layout: Layout, learner: &Learner, options: &FitOptions, stream: Stream) -> Result<Model> {
    let horizon = options.horizon.filter(|&horizon| horizon != Horizon::Steps(1));
    if let Some(horizon) = horizon {
        shooting::check(&layout, learner, options.estimator, horizon)?;
    }
    match (learner, options.estimator) {
        (Learner::Growing, Some(Estimator::Dropout { .. })) => {
            let (learner, options) =
                (Mlp { bypass: true, ..Mlp::default() }, FitOptions { from: None, ..options.clone() });
            let mut model = fit_layout(log, layout, &Learner::Mlp(learner), &options, stream)?;
            model
                .notes
                .push("dropout needs a network of a fixed size, so `mlp(bypass: true)` replaces `growing()`".into());
            return Ok(model);
        }
        (Learner::Growing, _) => return growing::fit(log, layout, options, stream),
        _ => {}
    }
    let extents = Extents::of(&layout, log)?;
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
        Learner::Growing => unreachable!("it has been fitted above"),
    };
    let mut model = Model { notes, ..Model::new(layout, scaling, map) }.trained_on(log, &extents)?;
    if let Some(horizon) = horizon {
        model = shooting::refine(model, log, learner, horizon)?;
    }
    if let Some(estimator) = options.estimator.filter(|_| !model.map.has_variance()) {
        model.estimate(log, estimator, stream)?;
    }
    if model.map.has_variance() {
        let Rows { x, y } = model.layout.spread_rows(log, NOISE_ROWS)?;
        let errors = model.predict(&x)? - y;
        model.noise =
            (0..errors.ncols()).map(|target| stats::rms(errors.col_as_slice(target))).map(|rms| rms * rms).collect();
    }
    Ok(model)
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
    /// Gives it the uncertainty that this log leaves. Bagging and dropout of a network are part of its training.
    fn estimate(&mut self, log: &Log, estimator: Estimator, stream: Stream) -> Result<()> {
        match (&mut self.map, estimator) {
            (Map::Polynomial(polynomial, spread), _) => {
                *spread = Some(Spread::estimate(polynomial, (log, &self.layout, &self.scaling), estimator, stream)?);
            }
            (Map::Network(network, posterior), Estimator::Fisher { damping }) => {
                let Rows { x, y } = self.scaling.scale(self.layout.rows(log)?);
                *posterior =
                    Some(Posterior::Fisher(Fisher::of_network(network, x.as_ref(), y.as_ref(), None, damping)?));
            }
            _ => {}
        }
        Ok(())
    }
}
