//! The default inverse of a log that nobody designed.
//!
//! Such a log leaves much of the inverse open, and fits that agree on it part ways on faster motions. Several are made,
//! and the one is kept that stays nearest to their median when the log's outputs are played faster.

use rayon::prelude::*;

use super::{Fitted, Preview};
use crate::Result;
use crate::data::Log;
use crate::learn::Model;
use crate::math::{Stream, matrix, stats};

const FITS: u64 = 7;
const SPEED_UP: usize = 2;
const MOST_ROWS: usize = 20_000;

impl Preview {
    /// The most typical of several fits, and its model.
    pub fn consensus(&self, log: &Log, stream: Stream) -> Result<(Fitted, Model)> {
        let fit = |index: u64| {
            let fitted = self.learn(log, None, stream.index(index))?;
            let model = fitted.model(log)?;
            Ok((hurried(&model, &fitted.outputs, log)?, (fitted, model)))
        };
        let (answers, mut fits): (Vec<Vec<f64>>, Vec<_>) = (0..FITS).into_par_iter().map(fit).collect::<Result<_>>()?;
        let median = |row: usize| stats::median(&answers.iter().map(|answer| answer[row]).collect::<Vec<_>>());
        let medians: Vec<f64> = (0..answers[0].len()).map(median).collect();
        let distance = |fit: usize| answers[fit].iter().zip(&medians).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
        Ok(fits.swap_remove((0..fits.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap_or(0)))
    }
}

/// The inputs that a model asks for to follow the longest episode at a higher speed.
fn hurried(model: &Model, outputs: &[String], log: &Log) -> Result<Vec<f64>> {
    let rows = log.episodes().max_by_key(|rows| rows.len()).unwrap_or_default();
    let faster =
        |name: &String| Ok(log.column(name)?[rows.clone()].iter().step_by(SPEED_UP).take(MOST_ROWS).copied().collect());
    let columns: Vec<Vec<f64>> = outputs.iter().map(faster).collect::<Result<_>>()?;
    let column = |name: &str| outputs.iter().position(|known| known == name).map(|index| &columns[index][..]);
    Ok(matrix::entries(model.predict(&model.layout.features_along(columns[0].len(), column)?)?.as_ref()))
}
