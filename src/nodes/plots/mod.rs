//! Figures.

mod plot;
mod series;
