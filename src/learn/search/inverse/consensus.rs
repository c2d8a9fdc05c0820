//! The default inverse of a log that nobody designed.
//!
//! Such a log leaves much of the inverse open, and fits that agree on it part ways on faster motions. Several are made,
//! and the one is kept that stays nearest to their median when the log's outputs are played twice as fast.

use rayon::prelude::*;

use super::Filters;
use crate::Result;
use crate::data::Log;
use crate::learn::estimator::Estimator;
use crate::learn::{FitOptions, Learner, Model, Structure, fit};
use crate::math::{Stream, matrix, stats};

const FITS: u64 = 7;
const MOST_ROWS: usize = 20_000;

/// The most typical of several fits.
pub fn consensus(log: &Log, filters: Filters, stream: Stream) -> Result<Model> {
    let longest = log.episodes().max_by_key(|rows| rows.len()).unwrap_or_default();
    let hurried = log.columns().map(|(name, values)| {
        (name.to_owned(), values[longest.clone()].iter().step_by(2).take(MOST_ROWS).copied().collect())
    });
    let (hurried, structure) = (Log::new(None, hurried)?, Structure::Filters(filters));
    let options = FitOptions { estimator: Some(Estimator::Fisher { damping: None }), ..FitOptions::default() };
    let answer = |index: u64| {
        let model = fit(log, &structure, &Learner::Growing, &options, stream.index(index))?;
        let inputs = model.predict(&model.layout.rows_at(&hurried, 0..hurried.rows(), hurried.rows())?.x)?;
        Ok((matrix::entries(inputs.as_ref()), model))
    };
    let (answers, mut models): (Vec<Vec<f64>>, Vec<_>) =
        (0..FITS).into_par_iter().map(answer).collect::<Result<_>>()?;
    let median = |row: usize| stats::median(&answers.iter().map(|answer| answer[row]).collect::<Vec<_>>());
    let medians: Vec<f64> = (0..answers[0].len()).map(median).collect();
    let distance = |fit: usize| answers[fit].iter().zip(&medians).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
    Ok(models.swap_remove((0..models.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap_or(0)))
}
