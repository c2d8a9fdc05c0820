//! One self-contained HTML page about a run. It has no script and loads nothing, and maud escapes every text.

mod graph;
mod learning;
mod page;
mod pictures;

pub use page::html;

use super::plot::Run;
use crate::graph::Value;
use crate::lang::Type;

/// Whether the page shows a binding even if it is not reported: a figure, or a learning run.
pub fn shows(value: &Value) -> bool {
    value.ty() == Type::Object("figure") || Run::recognises(value)
}

/// The page's file.
pub const FILE: super::Reserved =
    super::Reserved { name: "report.html", is_own: |head| head.contains(" · atg</title>") };
