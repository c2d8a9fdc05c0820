//! Figures: what to draw, and drawing it as SVG or PNG on plotters.

mod axis;
mod canvas;
mod encode;
mod figure;
mod heat;
mod layout;
mod learning;
mod marks;
mod palette;
mod subjects;
mod thin;
mod values;

pub use figure::{Axis, Figure, Mark, Panel, Series, Shape, Stroke};
pub(super) use learning::Run;
pub use palette::Color;
