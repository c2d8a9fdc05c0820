//! Figures: what to draw, and drawing it as SVG or PNG on plotters.

mod axis;
mod canvas;
mod encode;
mod figure;
mod heat;
mod layout;
mod marks;
mod palette;
mod thin;

pub use figure::{Axis, Figure, Mark, Panel, Series, Shape, Stroke};
pub use palette::Color;
