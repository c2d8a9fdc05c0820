//! Finding a place in the syntax tree.

use crate::lang::syntax::{Clause, Expr, ExprKind, Function, Ident, StatementKind, Target, Variable};
use crate::lang::{Program, Span};

/// The way from a top-level item down to one expression.
#[derive(Default)]
pub struct Path<'p> {
    /// The expressions, outermost first.
    pub chain: Vec<&'p Expr>,
    /// The local variables in scope at the last.
    pub scope: Vec<&'p Variable>,
}

/// Whether a span of the open document holds an offset, or ends at it.
pub fn touches(span: Span, offset: usize) -> bool {
    span.source() == 0 && span.range().start <= offset && offset <= span.range().end
}

/// The path to the first expression that `wanted` accepts, trying the parts of each before the whole. Spans cannot
/// guide the search: a piped argument lies outside its call.
pub fn find<'p>(program: &'p Program, wanted: &mut dyn FnMut(&Path<'p>) -> bool) -> Option<Path<'p>> {
    let mut search = PathFinder { program, wanted, path: Path::default() };
    let in_statements = program.statements.iter().any(|statement| match &statement.kind {
        StatementKind::Assert(Some(text)) | StatementKind::Save(text) => {
            search.expr(&statement.value) || search.expr(text)
        }
        _ => search.expr(&statement.value),
    });
    let mut named = program.functions.iter().filter(|function| function.name.is_some());
    (in_statements || named.any(|function| search.function(function))).then_some(search.path)
}

/// The path to the expression that owns the word at an offset: a name, a field or an argument's label.
pub fn find_word(program: &Program, offset: usize) -> Option<Path<'_>> {
    find(program, &mut |path| match &path.last().kind {
        ExprKind::Field(_, name) => touches(name.span, offset),
        ExprKind::Call(_) => path.label_at(offset).is_some(),
        ExprKind::Reference(Target::Function(id)) if program.functions[*id].name.is_none() => false,
        ExprKind::Broken | ExprKind::Name(_) | ExprKind::Reference(_) => {
            touches(path.last().span, offset) && !path.last().span.range().is_empty()
        }
        _ => false,
    })
}

impl<'p> Path<'p> {
    pub fn last(&self) -> &'p Expr {
        self.chain[self.chain.len() - 1]
    }

    /// The label at an offset, if the last expression is a call that has one there.
    pub fn label_at(&self, offset: usize) -> Option<&'p Ident> {
        let ExprKind::Call(call) = &self.last().kind else { return None };
        call.arguments.iter().filter_map(|(label, _)| label.as_ref()).find(|label| touches(label.span, offset))
    }
}

struct PathFinder<'p, 'w> {
    program: &'p Program,
    wanted: &'w mut dyn FnMut(&Path<'p>) -> bool,
    path: Path<'p>,
}

impl<'p> PathFinder<'p, '_> {
    fn function(&mut self, function: &'p Function) -> bool {
        let outer = self.path.scope.len();
        let mut parameters = function.parameters.iter();
        let found =
            parameters.any(|(variable, default)| self.declare(variable, default.as_ref())) || self.expr(&function.body);
        self.path.scope.truncate(if found { usize::MAX } else { outer });
        found
    }

    /// Searches the expression beside a declaration, and then brings the variable into scope.
    fn declare(&mut self, variable: &'p Variable, beside: Option<&'p Expr>) -> bool {
        let found = beside.is_some_and(|expr| self.expr(expr));
        self.path.scope.extend((!found).then_some(variable));
        found
    }

    fn expr(&mut self, expr: &'p Expr) -> bool {
        self.path.chain.push(expr);
        let outer = self.path.scope.len();
        if self.parts(expr) {
            return true;
        }
        self.path.scope.truncate(outer);
        let found = (self.wanted)(&self.path);
        self.path.chain.truncate(self.path.chain.len() - usize::from(!found));
        found
    }

    fn parts(&mut self, expr: &'p Expr) -> bool {
        match &expr.kind {
            ExprKind::Reference(Target::Function(id)) if self.program.functions[*id].name.is_none() => {
                self.function(&self.program.functions[*id])
            }
            ExprKind::List(items) => items.iter().any(|item| self.expr(item)),
            ExprKind::Record(entries) => entries.iter().any(|(_, value)| self.expr(value)),
            ExprKind::Unary(_, operand) | ExprKind::Field(operand, _) => self.expr(operand),
            ExprKind::Binary(_, parts) | ExprKind::Index(parts) => parts.iter().any(|part| self.expr(part)),
            ExprKind::If(parts) => parts.iter().any(|part| self.expr(part)),
            ExprKind::Call(call) => self.expr(&call.callee) || call.arguments.iter().any(|(_, value)| self.expr(value)),
            ExprKind::For(clauses, item) => {
                let in_clause = |clause: &'p Clause| match clause {
                    Clause::Each(variable, list) => self.declare(variable, Some(list)),
                    Clause::Only(test) => self.expr(test),
                };
                clauses.iter().any(in_clause) || self.expr(item)
            }
            ExprKind::Block(locals, result) => {
                locals.iter().any(|(variable, value)| self.declare(variable, Some(value))) || self.expr(result)
            }
            _ => false,
        }
    }
}
