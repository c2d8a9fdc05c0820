//! A fitted model, and its predictions for rows of features.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::regression::equation;
use super::{Extents, Layout, Map, Scaling};
use crate::data::{Log, same_rate};
use crate::math::Matrix;
use crate::script::Callback;
use crate::signal::limiter::Rule;
use crate::signal::{ChannelLimits, Interval, Limits};
use crate::{Error, Result, words};

/// A structure with the function that a learner fitted to it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    /// Its features and targets.
    pub layout: Layout,
    /// From the user's units to the map's.
    pub scaling: Scaling,
    /// The fitted function.
    pub map: Map,
    /// The sample time of its data, if that is known.
    pub dt: Option<f64>,
    /// The level of each of the layout's columns before a run, unless that begins at a desired sample.
    pub rest: Vec<f64>,
    /// The box of features outside which it says that it is outside its data; empty if that is not known.
    pub trusted: Vec<[f64; 2]>,
    /// The variance of each target's errors in training, in its own units; empty if that is not known.
    pub noise: Vec<f64>,
    /// A correction to the estimator's variance.
    pub calibration: Option<Calibration>,
    /// The limits on each column that it writes; empty for none.
    pub limits: Vec<ChannelLimits>,
    /// The bounds on the plant's outputs that came with the limits: none, one for all, or one for each.
    pub output_bounds: Vec<Interval>,
    /// What the user should know about the fit.
    pub notes: Vec<String>,
}

/// What held-out data has shown of an estimator. That holds among the data only, and a small network is sure of itself
/// where it has never been.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The factor on each target's variance.
    pub gains: Vec<f64>,
    /// At d half-widths outside the trusted box, a scaled deviation of this times d²/(1 + d) is added: next to
    /// nothing nearby, and in proportion to the distance far away.
    pub stray: f64,
}

impl Model {
    /// A model that knows nothing of its data, and rests at zero.
    pub fn new(layout: Layout, scaling: Scaling, map: Map) -> Self {
        let rest = vec![0.0; layout.columns().len()];
        let (dt, trusted, noise, calibration, limits, output_bounds, notes) = Default::default();
        Self { layout, scaling, map, dt, rest, trusted, noise, calibration, limits, output_bounds, notes }
    }

    /// Takes over a training log's sample time and extents. It then rests where the log begins, except that a
    /// forward model of a plant rests with its inputs at zero.
    pub(super) fn trained_on(mut self, log: &Log, extents: &Extents) -> Result<Self> {
        let is_idle = |name: &str| !self.is_inverse() && log.roles().inputs.iter().any(|input| input == name);
        let level =
            |name: &&str| Ok(if is_idle(name) { 0.0 } else { log.column(name)?.first().copied().unwrap_or(0.0) });
        self.rest = self.layout.columns().iter().map(level).collect::<Result<_>>()?;
        Ok(Self { dt: log.dt(), trusted: extents.trusted(), ..self })
    }

    /// Makes it keep these limits wherever it runs. If it can, it looks as far ahead as they call for.
    pub fn with_limits(mut self, limits: &Limits) -> Result<Self> {
        self.limits = limits.channels(self.layout.steppable()?.writes.len())?;
        self.limits.iter().try_for_each(ChannelLimits::check_stoppable)?;
        self.output_bounds = limits.output_entries().into();
        if self.dt.is_none() && limits.highest_derivative() > 0 {
            return Err(Error::invalid("a limit on a rate needs the sample time, which the model's log did not have")
                .hint("give `read` a `dt:`"));
        }
        for (write, limits) in self.layout.writes().iter().zip(&self.limits) {
            self.rest[self.layout.column_number(&write.column)] = limits.home;
        }
        let wanted = self.limits.iter().map(|limits| Rule::lookahead(limits, self.dt.unwrap_or(1.0))).max();
        self.layout.lookahead = wanted.filter(|_| self.can_look_ahead()).unwrap_or(0);
        Ok(self)
    }

    /// Whether its predictions can be made before their time, since they wait for no measurement and no output.
    pub(crate) fn can_look_ahead(&self) -> bool {
        let is_previewed = self.layout.read_only().iter().all(|&(_, newest)| newest >= 0);
        self.is_inverse() && is_previewed && self.layout.measured().is_empty() && !self.layout.feeds_back()
    }

    /// The limits that it was given, in the order of the columns that it writes.
    pub fn kept_limits(&self) -> Option<Limits> {
        Limits::new(self.limits.clone()).and_then(|limits| limits.with_outputs(self.output_bounds.clone())).ok()
    }

    /// Makes one column, if the model has it, rest at `level`.
    pub fn resting_at(mut self, column: &str, level: f64) -> Self {
        if let Some(number) = self.layout.columns().get_index_of(column) {
            self.rest[number] = level;
        }
        self
    }

    /// The targets for rows of features, both in the user's units.
    pub fn predict(&self, features: &Matrix) -> Result<Matrix> {
        finite(self.scaling.unscale_targets(self.map.predict(self.scaled(features)?.as_ref())))
    }

    /// The predictive variance of each target, for rows of features.
    pub fn variances(&self, features: &Matrix) -> Result<Matrix> {
        let mut variances = self.map.variances(self.scaled(features)?.as_ref())?;
        let strays = self.strays(features);
        for (target, axis) in self.scaling.targets.iter().enumerate() {
            for (variance, stray) in variances.col_as_slice_mut(target).iter_mut().zip(&strays) {
                *variance = self.gain(target) * *variance + (stray * axis.half_width) * (stray * axis.half_width);
            }
        }
        finite(variances)
    }

    /// For each row, the [`Calibration::stray`] deviation.
    fn strays(&self, features: &Matrix) -> Vec<f64> {
        let mut squares = vec![0.0; features.nrows()];
        let Some(Calibration { stray, .. }) = self.calibration else { return squares };
        for (feature, &[low, high]) in self.trusted.iter().enumerate().filter(|(_, [low, high])| low < high) {
            for (square, value) in squares.iter_mut().zip(features.col_as_slice(feature)) {
                let outside = 2.0 * (value - value.clamp(low, high)) / (high - low);
                *square += outside * outside;
            }
        }
        squares.into_iter().map(|square: f64| stray * square / (1.0 + square.sqrt())).collect()
    }

    /// F and d such that F·Fᵀ + d·I is one target's covariance between rows of features.
    pub fn covariance(&self, features: &Matrix, target: usize) -> Result<(Matrix, f64)> {
        let factor = self.map.factor(self.scaled(features)?.as_ref(), target)? * faer::Scale(self.gain(target).sqrt());
        Ok((finite(factor)?, self.gain(target) * self.map.floor()))
    }

    /// For a linear or polynomial model, each target's coefficients by the name of the term, in the user's units.
    pub fn coefficients(&self) -> Option<IndexMap<String, IndexMap<String, f64>>> {
        let Map::Polynomial(polynomial, _) = &self.map else { return None };
        let sums = polynomial.sums.iter().zip(&self.scaling.targets);
        let named = sums.map(|(sum, &axis)| sum.in_units(&self.layout.features.names, &self.scaling.features, axis));
        Some(self.layout.targets.names.iter().cloned().zip(named).collect())
    }

    /// One line for each target: a polynomial written out, or else what kind of function of which features it is.
    pub fn equations(&self) -> Vec<String> {
        let features = &self.layout.features.names;
        let line = |(index, target): (usize, &String)| match &self.map {
            Map::Polynomial(polynomial, _) => {
                equation(target, &polynomial.sums[index], features, &self.scaling.features, self.scaling.targets[index])
            }
            Map::Network(network, _) => format!("{target} = f({}), a {}", features.join(", "), network.architecture()),
            Map::Gp(_) => format!("{target} = f({}), a Gaussian process", features.join(", ")),
        };
        self.layout.targets.names.iter().enumerate().map(line).collect()
    }

    /// Refuses a log or a plant at another sample time.
    pub(crate) fn check_sample_time(&self, dt: Option<f64>, whose: &str) -> Result<()> {
        match self.dt.zip(dt) {
            Some((own, other)) if !same_rate(own, other) => {
                let (own, other) = (words::number(own), words::number(other));
                Err(Error::invalid(format!("the model's sample time is {own} s, but the {whose}'s is {other} s"))
                    .hint("`resample` a log so that the two agree"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a row with another number of features.
    pub(crate) fn check_features(&self, given: usize) -> Result<()> {
        let names = &self.layout.features.names;
        if given != names.len() {
            let wanted = words::count(names.len(), "feature");
            return Err(Error::invalid(format!("the model takes {wanted}, but was given {given}"))
                .hint(format!("they are {}", words::list(names))));
        }
        Ok(())
    }

    fn scaled(&self, features: &Matrix) -> Result<Matrix> {
        self.check_features(features.ncols()).map(|()| self.scaling.scale_features(features))
    }

    /// From the map's scaled variance to the calibrated one in the user's units.
    fn gain(&self, target: usize) -> f64 {
        let unit = self.scaling.targets[target].half_width;
        self.calibration.as_ref().map_or(1.0, |calibration| calibration.gains[target]) * unit * unit
    }
}

fn finite(values: Matrix) -> Result<Matrix> {
    match values.is_all_finite() {
        true => Ok(values),
        false => {
            Err(Error::failed("a prediction is not finite").hint("ask only for finite features near the training data"))
        }
    }
}

/// In a formula, a model maps its features to its targets. A target that is a limited column keeps its value limits.
impl Callback for Model {
    fn outputs(&self) -> usize {
        self.layout.targets.names.len()
    }

    fn call(&self, arguments: &[f64], outputs: &mut [f64]) -> Result<()> {
        let predicted = self.predict(&Matrix::from_fn(1, arguments.len(), |_, feature| arguments[feature]))?;
        for (target, output) in outputs.iter_mut().enumerate() {
            let limits = self.limits.get(target).filter(|_| self.layout.targets.tape.picked(target).is_some());
            *output = limits.map_or(predicted[(0, target)], |limits| limits.value().clamp(predicted[(0, target)]));
        }
        Ok(())
    }
}
