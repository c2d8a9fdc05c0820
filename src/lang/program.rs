//! A checked program: what loading builds, and the graph walks.

use super::syntax::{Function, Ident, Statement, Target, VariableId};
use super::{Diagnostic, Source, SourceId, Span};

/// A pipeline with every name resolved. It is usable even with mistakes, which become [`ExprKind::Broken`].
#[derive(Debug, Default)]
pub struct Program {
    /// Every text. The pipeline's own is the first.
    pub sources: Vec<Source>,
    /// The statements of every source.
    pub statements: Vec<Statement>,
    /// The functions of every source, named or not.
    pub functions: Vec<Function>,
    /// The name of each variable, and where it is declared.
    pub variables: Vec<Ident>,
    /// The pipeline's statements and the bindings that they need, each after those that it reads.
    pub order: Vec<VariableId>,
    /// Every use of a name, and what it refers to.
    pub references: Vec<(Span, Target)>,
    /// The mistakes that show without evaluating anything.
    pub errors: Vec<Diagnostic>,
}

/// What the checker needs to know of one source.
pub(super) struct Module {
    pub source: SourceId,
    pub statements: std::ops::Range<usize>,
    pub functions: Vec<usize>,
    /// The modules that it uses, each with the place that says so.
    pub uses: Vec<(usize, Span)>,
    pub incomplete: bool,
}

impl Program {
    /// The text at a place.
    pub fn text(&self, span: Span) -> &str {
        &self.sources[span.source()].text[span.range()]
    }

    /// The functions that the standard library declares.
    pub fn standard_functions(&self) -> impl Iterator<Item = &Function> {
        self.functions
            .iter()
            .filter(|function| function.name.is_some() && self.sources[function.span.source()].standard)
    }
}
