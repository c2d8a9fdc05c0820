//! The first stage of every structure: a shifted column, or a weighted sum of a window of one.

use serde::{Deserialize, Serialize};

use crate::math::{add_scaled, dot};

/// Σᵢ weightsᵢ·column(k + first + i). A plain shifted column has the one weight 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The column that is read.
    pub column: String,
    /// The shift of the first weight: negative in the past, positive in the preview.
    pub first: i32,
    /// The window, oldest sample first. Never empty.
    pub weights: Vec<f64>,
}

impl Source {
    /// The column, `shift` rows later than now.
    pub fn tap(column: &str, shift: i32) -> Self {
        Self::window(column, shift, vec![1.0])
    }

    /// A weighted sum of consecutive rows, beginning `first` rows later than now.
    pub fn window(column: &str, first: i32, weights: Vec<f64>) -> Self {
        Self { column: column.into(), first, weights }
    }

    /// The shift of the last weight.
    pub fn last(&self) -> i32 {
        self.first + self.weights.len() as i32 - 1
    }

    /// Whether it is a plain shifted column.
    pub fn is_tap(&self) -> bool {
        self.weights == [1.0]
    }

    /// Its value while its column holds `level`.
    pub fn steady(&self, level: f64) -> f64 {
        self.weights.iter().map(|weight| weight * level).sum()
    }

    /// Its values in some rows, in ascending order, of one episode's column. That is taken to hold its first and last
    /// values beyond its ends.
    pub fn at(&self, episode: &[f64], rows: &[usize]) -> Vec<f64> {
        let sample = |row: i64| episode[(row + i64::from(self.first)).clamp(0, episode.len() as i64 - 1) as usize];
        let (Some(&first), Some(&last), false) = (rows.first(), rows.last(), self.is_tap()) else {
            return rows.iter().map(|&row| sample(row as i64)).collect();
        };
        let padded: Vec<f64> = (first..last + self.weights.len()).map(|row| sample(row as i64)).collect();
        if rows.len() <= last - first {
            return rows.iter().map(|&row| dot(&self.weights, &padded[row - first..][..self.weights.len()])).collect();
        }
        let mut values = vec![0.0; rows.len()];
        for (offset, &weight) in self.weights.iter().enumerate() {
            add_scaled(&mut values, weight, &padded[offset..][..rows.len()]);
        }
        values
    }
}

/// A shifted column's name, as `y` or `y[-2]`.
pub fn tap_name(column: &str, shift: i32) -> String {
    if shift == 0 { column.into() } else { format!("{column}[{shift}]") }
}
