//! Heat maps and their colour bars.

use plotters::prelude::{Color as _, DrawingBackend};
use plotters::style::text_anchor::HPos;

use super::axis::Scale;
use super::canvas::{Canvas, Drawn, Frame, fitted, text_width};
use super::layout::{LABEL_SIZE, TICK_SIZE};
use super::marks::View;
use super::palette;
use crate::math::stats;

/// Finer grids are averaged in blocks, down to this many cells a side.
const CELLS: usize = 100;

/// Neighbours of the same one of this many colours are drawn as one.
const SHADES: f64 = 128.0;

/// Cells overlap by this many pixels, so that no viewer shows seams between them.
const OVERLAP: f64 = 0.75;

/// The borders of cells with these centres.
pub(super) fn borders(centres: &[f64], log: bool) -> Vec<f64> {
    let middle = |pair: &[f64]| if log { (pair[0] * pair[1]).sqrt() } else { (pair[0] + pair[1]) / 2.0 };
    let mirror = |centre: f64, border: f64| if log { centre * centre / border } else { 2.0 * centre - border };
    let inner: Vec<f64> = centres.windows(2).map(middle).collect();
    let (first, last) = (centres[0], centres[centres.len() - 1]);
    let before = mirror(first, *inner.first().unwrap_or(&(first + 0.5)));
    let after = inner.last().map_or(first + 0.5, |&border| mirror(last, border));
    [&[before], &inner[..], &[after]].concat()
}

impl<B: DrawingBackend> View<'_, B> {
    pub fn heat(&self, x: &[f64], y: &[f64], values: &[f64]) -> Drawn<B> {
        let Some(scale) = self.colors else { return Ok(()) };
        let (across, up) = (borders(x, self.x.is_log()), borders(y, self.y.is_log()));
        let (wide, tall) = (x.len().div_ceil(CELLS), y.len().div_ceil(CELLS));
        for (block_row, rows) in values.chunks(tall * x.len()).enumerate() {
            let shade = |first: usize| {
                let block = rows.chunks(x.len()).flat_map(|row| row[first..].iter().take(wide));
                let finite: Vec<f64> = block.copied().filter(|value| value.is_finite()).collect();
                (scale.share(stats::mean(&finite)) * SHADES).round() / SHADES
            };
            let shades: Vec<f64> = (0..x.len()).step_by(wide).map(shade).collect();
            let [bottom, top] = [block_row, block_row + 1].map(|row| self.pixel_y(up[(row * tall).min(y.len())]));
            let mut column = 0;
            for run in shades.chunk_by(|a, b| a == b) {
                let [left, right] =
                    [column, column + run.len()].map(|column| self.pixel_x(across[(column * wide).min(x.len())]));
                let [corner, opposite] =
                    [[left, top - OVERLAP], [right + OVERLAP, bottom]].map(|point| self.frame.clamp(point));
                if !run[0].is_nan() && corner[0] < opposite[0] && corner[1] < opposite[1] {
                    self.canvas.rectangle(corner, opposite, palette::shade(run[0]).to_rgba())?;
                }
                column += run.len();
            }
        }
        Ok(())
    }
}

/// The pixels that a colour bar takes, right of a panel.
pub(super) fn bar_width(scale: &Scale, label: &str) -> f64 {
    26.0 + scale.ticks.iter().map(|tick| text_width(&tick.1, TICK_SIZE)).fold(0.0, f64::max)
        + if label.is_empty() { 0.0 } else { 20.0 }
}

pub(super) fn draw_bar<B: DrawingBackend>(canvas: &Canvas<B>, beside: Frame, scale: &Scale, label: &str) -> Drawn<B> {
    let (left, height) = (beside.right() + 10.0, |share: f64| beside.bottom() - share * beside.height);
    for step in 0..64 {
        let [from, middle, to] = [0.0, 0.5, 1.0].map(|part| (f64::from(step) + part) / 64.0);
        canvas.rectangle(
            [left, (height(to) - OVERLAP).max(beside.top)],
            [left + 12.0, height(from)],
            palette::shade(middle).to_rgba(),
        )?;
    }
    for (value, text) in &scale.ticks {
        canvas.text(text, [left + 16.0, height(scale.share(*value))], TICK_SIZE, HPos::Left)?;
    }
    let place = [beside.right() + bar_width(scale, label) - 7.0, height(0.5)];
    canvas.upright_text(&fitted(label, LABEL_SIZE, beside.height), place, LABEL_SIZE)
}
