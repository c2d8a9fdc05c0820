//! A model's features for outputs that are only planned.
//!
//! A model may also read states or inputs. Those are imagined, as affine functions of the outputs' level, rate and
//! acceleration that are fitted to the log.

use crate::Result;
use crate::data::Log;
use crate::learn::growing::{Blocks, last_features};
use crate::learn::search::inverse::Filters;
use crate::learn::{Bank, Layout};
use crate::math::{Matrix, least_squares, product};

pub(super) struct Observer<'a> {
    layout: &'a Layout,
    outputs: &'a [String],
    /// The layout whose targets are the imagined columns, with their coefficients.
    imagined: Option<(Layout, Matrix)>,
}

impl<'a> Observer<'a> {
    pub fn new(layout: &'a Layout, log: &'a Log) -> Result<Self> {
        let outputs = &log.roles().outputs;
        let others = layout.feature_columns().into_iter().map(String::from).filter(|name| !outputs.contains(name));
        let (inputs, mut imagined) = (Vec::from_iter(others), None);
        if !inputs.is_empty() {
            let own = Bank { inputs, ..Filters::default().first_bank(log)? }.layout()?;
            let rows = Blocks::of(log, &own)?.rows(&own, log)?;
            let solution = least_squares(last_features(&[], rows.x.as_ref()).as_ref(), rows.y.as_ref(), 0.0)?;
            imagined = Some((own, solution.coefficients));
        }
        Ok(Self { layout, outputs, imagined })
    }

    /// The rows at each end of an episode whose features would rest on guesses.
    pub fn margin(&self) -> usize {
        self.imagined.iter().map(|(own, _)| own.margin()).fold(self.layout.margin(), usize::max)
    }

    /// The features in these ascending rows of one episode of the outputs.
    pub fn features(&self, outputs: &[Vec<f64>], rows: &[usize]) -> Result<Matrix> {
        let output = |name: &str| self.outputs.iter().position(|known| known == name).map(|at| &outputs[at][..]);
        let Some((own, coefficients)) = &self.imagined else { return self.layout.features_at(rows, output) };
        let derivatives = own.features_at(&Vec::from_iter(0..outputs[0].len()), output)?;
        let columns = product(last_features(&[], derivatives.as_ref()).as_ref(), coefficients.as_ref());
        let imagined =
            |name: &str| own.targets.names.iter().position(|known| known == name).map(|at| columns.col_as_slice(at));
        self.layout.features_at(rows, |name| output(name).or_else(|| imagined(name)))
    }
}
