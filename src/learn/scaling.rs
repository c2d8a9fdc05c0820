//! Maps each feature and target to about [−1, 1], so that no learner has to know the user's units.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Layout, Rows};
use crate::data::Log;
use crate::math::{Matrix, stats};
use crate::{Error, Result, words};

/// scaled = (value − centre) / half_width.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// The value that becomes 0.
    pub centre: f64,
    /// The distance that becomes 1.
    pub half_width: f64,
}

/// The axes of a model's features and targets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// One for each feature.
    pub features: Vec<Axis>,
    /// One for each target.
    pub targets: Vec<Axis>,
}

/// Low and high ends by the name of a feature or a target. A column's name covers all its plain shifts.
pub type Ranges = IndexMap<String, [f64; 2]>;

impl Axis {
    /// The axis that changes nothing.
    pub const UNIT: Self = Self { centre: 0.0, half_width: 1.0 };

    /// Maps low to −1 and high to 1. A range that is only rounding noise is not magnified.
    pub fn between(low: f64, high: f64) -> Self {
        let (centre, half_width) = (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0);
        let varies = half_width > 1e-14 * centre.abs() && half_width > 1e-300;
        Self { centre, half_width: if varies { half_width } else { centre.abs().max(1.0) } }
    }

    /// From the user's units.
    #[inline(always)]
    pub fn scale(self, value: f64) -> f64 {
        (value - self.centre) / self.half_width
    }

    /// Back to the user's units.
    #[inline(always)]
    pub fn unscale(self, scaled: f64) -> f64 {
        self.centre + self.half_width * scaled
    }
}

impl Scaling {
    /// No scaling at all.
    pub fn unit(layout: &Layout) -> Self {
        let axes = |names: &[String]| vec![Axis::UNIT; names.len()];
        Self { features: axes(&layout.features.names), targets: axes(&layout.targets.names) }
    }

    /// The scaling of the ranges that some data covers.
    pub fn of(extents: &Extents) -> Self {
        let axes = |ranges: &[[f64; 2]]| ranges.iter().map(|&[low, high]| Axis::between(low, high)).collect();
        Self { features: axes(&extents.features), targets: axes(&extents.targets) }
    }

    /// The same, but for the named ranges.
    pub fn with_ranges(mut self, layout: &Layout, ranges: &Ranges) -> Result<Self> {
        for (name, &[low, high]) in ranges {
            if !(low <= high && low.is_finite() && high.is_finite()) {
                return Err(Error::invalid(format!("the range of `{name}` is not a low and then a high number"))
                    .argument("range"));
            }
            let mut found = false;
            for (stage, axes) in [(&layout.features, &mut self.features), (&layout.targets, &mut self.targets)] {
                for (index, own) in stage.names.iter().enumerate() {
                    let tap = layout.picked(stage, index).filter(|source| source.is_tap());
                    let by_column = tap.is_some_and(|source| source.column == *name);
                    found |= own == name || by_column;
                    if own == name || (by_column && !ranges.contains_key(own)) {
                        axes[index] = Axis::between(low, high);
                    }
                }
            }
            if !found {
                let names = layout.features.names.iter().chain(&layout.targets.names).map(String::as_str);
                return Err(words::unknown("feature or target", name, names).argument("range"));
            }
        }
        Ok(self)
    }

    /// Scales rows of features.
    pub fn scale_features(&self, features: &Matrix) -> Matrix {
        convert(features.clone(), &self.features, Axis::scale)
    }

    /// Scales features and targets.
    pub fn scale(&self, rows: Rows) -> Rows {
        Rows { x: convert(rows.x, &self.features, Axis::scale), y: convert(rows.y, &self.targets, Axis::scale) }
    }

    /// Brings rows of predictions back to the user's units.
    pub fn unscale_targets(&self, scaled: Matrix) -> Matrix {
        convert(scaled, &self.targets, Axis::unscale)
    }
}

fn convert(mut matrix: Matrix, axes: &[Axis], by: impl Fn(Axis, f64) -> f64) -> Matrix {
    for (column, &axis) in axes.iter().enumerate() {
        matrix.col_as_slice_mut(column).iter_mut().for_each(|value| *value = by(axis, *value));
    }
    matrix
}

/// The lowest and highest value of each feature and target in some data.
#[derive(Debug, Clone, PartialEq)]
pub struct Extents {
    /// One pair for each feature.
    pub features: Vec<[f64; 2]>,
    /// One pair for each target.
    pub targets: Vec<[f64; 2]>,
}

impl Extents {
    /// Over all usable rows of a log.
    pub fn of(layout: &Layout, log: &Log) -> Result<Self> {
        let empty = |names: &[String]| vec![[f64::INFINITY, f64::NEG_INFINITY]; names.len()];
        let mut extents = Self { features: empty(&layout.features.names), targets: empty(&layout.targets.names) };
        layout.blocks(log, |_, rows| {
            for (ranges, matrix) in [(&mut extents.features, &rows.x), (&mut extents.targets, &rows.y)] {
                for (column, range) in ranges.iter_mut().enumerate() {
                    let (low, high) = stats::extent(matrix.col_as_slice(column));
                    *range = [range[0].min(low), range[1].max(high)];
                }
            }
            Ok(())
        })?;
        Ok(extents)
    }

    /// The box of features outside which a model says that it is outside its data: a tenth wider on each side.
    pub fn trusted(&self) -> Vec<[f64; 2]> {
        let widen = |&[low, high]: &[f64; 2]| {
            let margin = 0.1 * (high - low) + 1e-9 * low.abs().max(high.abs());
            [low - margin, high + margin]
        };
        self.features.iter().map(widen).collect()
    }
}
