//! A message about a place in a program.

use super::Span;
use crate::Error;

/// How much a message matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Severity {
    /// The run cannot succeed.
    Error,
    /// A result may not mean what it seems to.
    Warning,
    /// Something that a node chose or found.
    Note,
    /// Progress so far, shown only when the run stops to wait for a recording.
    Status,
}

/// An [`Error`], or a milder message in the same shape, with its place.
#[derive(Debug, Clone)]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// The cause and the remedy.
    pub error: Error,
    /// The place, which is in the user's own text wherever there is one to blame.
    pub span: Span,
    /// Other places that explain it, each with its label.
    pub related: Vec<(Span, String)>,
}

impl Diagnostic {
    /// An error at a place.
    pub fn new(error: Error, span: Span) -> Self {
        Self { severity: Severity::Error, error, span, related: Vec::new() }
    }

    /// Adds another place.
    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }
}
