//! Where the evaluator is: its variables, its random stream and the calls that led there.

use std::sync::Arc;

use super::Value;
use crate::Error;
use crate::lang::syntax::{self, VariableId};
use crate::lang::{Diagnostic, Program, Severity, Span};
use crate::math::Stream;

/// The variables in scope, sorted by number, and the dynamic path that names random streams.
#[derive(Clone)]
pub struct Frame<'p> {
    pub variables: Vec<(VariableId, Value)>,
    pub stream: Stream,
    pub caller: Option<Arc<Place<'p>>>,
}

impl<'p> Frame<'p> {
    pub fn get(&self, variable: VariableId) -> Value {
        let found = self.variables.binary_search_by_key(&variable, |(id, _)| *id);
        found.map_or_else(|_| Value::broken(), |index| self.variables[index].1.clone())
    }

    pub fn at(&self, span: Span) -> Place<'p> {
        let depth = self.caller.as_ref().map_or(0, |caller| caller.depth + 1);
        Place { span, call: None, caller: self.caller.clone(), depth }
    }
}

/// An expression, and the calls through which it was reached.
#[derive(Clone)]
pub struct Place<'p> {
    pub span: Span,
    /// The expression, if it is a call.
    pub call: Option<&'p syntax::Call>,
    pub caller: Option<Arc<Place<'p>>>,
    pub depth: usize,
}

impl Place<'_> {
    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |place| place.caller.as_deref())
    }

    /// The innermost place in the user's own text.
    pub fn users(&self, program: &Program) -> &Self {
        self.chain().find(|place| !program.sources[place.span.source()].standard).unwrap_or(self)
    }

    /// Points an error at the user's text: at the argument that it blames if that can be found, else at the call.
    /// `position` is that argument's position in this place's own call.
    pub fn blame(&self, program: &Program, error: Error, position: Option<usize>) -> Diagnostic {
        let users = self.users(program);
        let inside = !std::ptr::eq(users, self);
        let argument = users.call.and_then(|call| {
            let labelled = || {
                call.arguments
                    .iter()
                    .find(|(label, _)| label.as_ref().is_some_and(|label| Some(&*label.text) == error.argument))
            };
            position.filter(|_| !inside).and_then(|position| call.arguments.get(position)).or_else(labelled)
        });
        let mut diagnostic = Diagnostic::new(error, argument.map_or(users.span, |(_, value)| value.span));
        if inside {
            diagnostic = diagnostic.related(self.span, "in the standard library");
        }
        match users.chain().last().filter(|outermost| outermost.span != users.span) {
            Some(outermost) => diagnostic.related(outermost.span, "called from here"),
            None => diagnostic,
        }
    }

    /// A warning or a note at the user's call.
    pub fn remark(&self, program: &Program, severity: Severity, text: String) -> Diagnostic {
        Diagnostic { severity, ..Diagnostic::new(Error::failed(text), self.users(program).span) }
    }
}
