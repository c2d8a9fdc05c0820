//! The first stage of every structure: a shifted column, or a fixed linear filter over one.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// z(k) = pole·z(k−1) + Σᵢ weightsᵢ·column(k + first + i), summed in the order of i with the pole's term last.
///
/// A plain shifted column has the one weight 1 and no pole. A filter with a pole starts in its steady state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The column that is read.
    pub column: String,
    /// The shift of the first weight: negative in the past, positive in the preview.
    pub first: i32,
    /// The window, oldest sample first. Never empty.
    pub weights: Vec<f64>,
    /// The pole of a first-order section after the window, in (−1, 1); 0 for none.
    pub pole: f64,
}

impl Source {
    /// The column, `shift` rows later than now.
    pub fn tap(column: &str, shift: i32) -> Self {
        Self::window(column, shift, vec![1.0])
    }

    /// A weighted sum of consecutive rows, beginning `first` rows later than now.
    pub fn window(column: &str, first: i32, weights: Vec<f64>) -> Self {
        Self { column: column.into(), first, weights, pole: 0.0 }
    }

    /// A first-order low-pass of unit gain on the shifted column, with a time constant in samples.
    pub fn low_pass(column: &str, shift: i32, samples: f64) -> Self {
        let pole = libm::exp(-1.0 / samples);
        Self { pole, ..Self::window(column, shift, vec![1.0 - pole]) }
    }

    /// The shift of the last weight.
    pub fn last(&self) -> i32 {
        self.first + self.weights.len() as i32 - 1
    }

    /// Whether it is a plain shifted column.
    pub fn is_tap(&self) -> bool {
        self.weights == [1.0] && self.pole == 0.0
    }

    /// The value that it settles at while its column holds `level`.
    pub fn steady(&self, level: f64) -> f64 {
        self.weights.iter().map(|weight| weight * level).sum::<f64>() / (1.0 - self.pole)
    }

    /// Its values in `rows` of one episode's column, which is taken to hold its first and last values beyond its
    /// ends. `before` is the value in the row before; without it a filter with a pole runs from the episode's start.
    pub fn filter(&self, episode: &[f64], rows: Range<usize>, before: Option<f64>) -> Vec<f64> {
        if self.pole != 0.0 && before.is_none() {
            let mut all = self.filter(episode, 0..rows.end, Some(self.steady(episode[0])));
            return all.split_off(rows.start);
        }
        let start = rows.start as i64 + i64::from(self.first);
        let padded: Vec<f64> = (start..start + (rows.len() + self.weights.len() - 1) as i64)
            .map(|row| episode[row.clamp(0, episode.len() as i64 - 1) as usize])
            .collect();
        if self.is_tap() {
            return padded;
        }
        let mut values = vec![0.0; rows.len()];
        for (offset, weight) in self.weights.iter().enumerate() {
            values.iter_mut().zip(&padded[offset..]).for_each(|(value, sample)| *value += weight * sample);
        }
        if let (true, Some(mut last)) = (self.pole != 0.0, before) {
            for value in &mut values {
                *value += self.pole * last;
                last = *value;
            }
        }
        values
    }
}

/// A shifted column's name, as `y` or `y[-2]`.
pub fn tap_name(column: &str, shift: i32) -> String {
    if shift == 0 { column.into() } else { format!("{column}[{shift}]") }
}
