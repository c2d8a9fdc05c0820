//! The walk over expressions.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::dag::{Dag, Wait, Work};
use super::job::Shared;
use super::place::{Frame, Place};
use super::trace::{Symbol, Tracer};
use super::value::{Callable, Text, VALUE_DEPTH, VALUE_SIZE};
use super::{Function, List, Outcome, Runs, Spec, Value};
use crate::Error;
use crate::caps::Cap;
use crate::lang::syntax::{Expr, ExprKind, Operator, Target};
use crate::lang::{Diagnostic, Program, Severity, Span, Type};
use crate::script::{Binary, Unary};

/// Expressions evaluated in one run. A call counts as [`CALL_STEPS`], and sixteen numbers of a list as one.
pub const STEPS: Cap = Cap {
    what: "steps of evaluation",
    most: 60_000_000,
    remedy: "look for a runaway loop or recursion; formulas and arithmetic on whole lists do bulk work far more cheaply",
};
inventory::submit!(STEPS);

/// What a call or a loop's turn costs, in [`STEPS`].
pub const CALL_STEPS: usize = 4;

/// Expressions in progress at once, through all calls.
pub const NESTING: Cap =
    Cap { what: "nested expressions", most: 5_000, remedy: "use `repeat` or `[for …]` in place of deep recursion" };
inventory::submit!(NESTING);

/// A mistake that ends an expression. `None` stands for one that has been reported.
pub type Flow<T> = Result<T, Option<Box<Diagnostic>>>;

pub struct Evaluator<'p> {
    pub program: &'p Program,
    pub shared: &'p Shared<'p>,
    pub dag: Dag<'p>,
    /// The tape being written, while a formula is compiled.
    pub tracer: Option<Tracer>,
    pub outcome: Outcome,
    /// The places and texts of the diagnostics so far. One mistake is reported once, however often a loop meets it.
    reported: BTreeSet<(Span, String)>,
    /// How often a mistake has been met.
    pub mistakes: usize,
    pub steps: usize,
    nesting: usize,
    /// A limit was passed, and evaluation is over.
    pub halted: bool,
}

impl<'p> Evaluator<'p> {
    pub fn new(shared: &'p Shared<'p>) -> Self {
        Self {
            program: shared.program,
            shared,
            dag: Dag::default(),
            tracer: None,
            outcome: Outcome::default(),
            reported: BTreeSet::new(),
            mistakes: 0,
            steps: 0,
            nesting: 0,
            halted: false,
        }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.mistakes += usize::from(diagnostic.severity == Severity::Error);
        if self.reported.insert(identity(&diagnostic)) {
            self.outcome.diagnostics.push(diagnostic);
        }
    }

    /// Takes back the diagnostics after the first `keep`, so that they can be reported again in another order.
    pub fn take_diagnostics(&mut self, keep: usize) -> Vec<Diagnostic> {
        let taken = self.outcome.diagnostics.split_off(keep);
        taken.iter().for_each(|diagnostic| _ = self.reported.remove(&identity(diagnostic)));
        taken
    }

    /// Reports a mistake and goes on with a broken value, so that one pass finds the other mistakes too.
    pub fn recover(&mut self, result: Flow<Value>) -> Value {
        result.unwrap_or_else(|mistake| {
            self.mistakes += 1;
            mistake.into_iter().for_each(|diagnostic| self.report(*diagnostic));
            Value::broken()
        })
    }

    pub fn locate<T>(&self, place: &Place, result: crate::Result<T>) -> Flow<T> {
        result.map_err(|error| Some(Box::new(place.blame(self.program, error, None))))
    }

    /// Ends all evaluation if a count passes its cap.
    pub fn enforce(&mut self, place: &Place, cap: Cap, count: usize) -> Flow<()> {
        let result = cap.check(count as f64).map(drop);
        self.halted |= result.is_err();
        self.locate(place, result)
    }

    pub fn spend(&mut self, place: &Place, steps: usize) -> Flow<()> {
        self.steps = self.steps.saturating_add(steps);
        self.enforce(place, STEPS, self.steps)
    }

    /// Accepts a new container if it is within the limits.
    pub fn admit(&mut self, place: &Place, value: Value) -> Flow<Value> {
        self.enforce(place, VALUE_SIZE, value.traits().size)?;
        self.enforce(place, VALUE_DEPTH, value.traits().depth)?;
        Ok(value)
    }

    pub fn eval(&mut self, expr: &'p Expr, frame: &mut Frame<'p>) -> Flow<Value> {
        self.steps += 1;
        if self.nesting >= NESTING.most {
            self.enforce(&frame.at(expr.span), NESTING, self.nesting + 1)?;
        }
        self.nesting += 1;
        let result = self.eval_kind(expr, frame);
        self.nesting -= 1;
        if result.is_err() && self.tracer.is_none() && !self.halted { Ok(self.recover(result)) } else { result }
    }

    fn eval_kind(&mut self, expr: &'p Expr, frame: &mut Frame<'p>) -> Flow<Value> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Broken | ExprKind::Name(_) => Err(None),
            ExprKind::Number(number) => Ok(Value::Number(*number)),
            ExprKind::Truth(truth) => Ok(Value::Truth(*truth)),
            ExprKind::Text(text) => {
                let folder = self.program.sources[span.source()].folder.clone();
                Ok(Value::Text(Arc::new(Text { text: text.clone(), folder })))
            }
            ExprKind::Reference(Target::Variable(variable)) => Ok(frame.get(*variable)),
            ExprKind::Reference(Target::Function(id)) => {
                let captured = self.program.functions[*id].captures.iter().map(|&variable| frame.get(variable));
                self.admit(&frame.at(span), Value::Function(Function::closure(*id, captured.collect())))
            }
            ExprKind::Reference(Target::Builtin(index)) => {
                let function = Function(Callable::Builtin(*index));
                if Spec::all()[*index].runs != Runs::Constant {
                    return Ok(Value::Function(function));
                }
                self.apply(&function, Vec::new(), frame.at(span), frame.stream)
            }
            ExprKind::List(items) => {
                let items = items.iter().map(|item| self.eval(item, frame)).collect::<Flow<_>>()?;
                self.admit(&frame.at(span), Value::List(List::new(items)))
            }
            ExprKind::Record(entries) => {
                let entries = entries.iter().map(|(name, value)| Ok((name.text.clone(), self.eval(value, frame)?)));
                let record = Value::record(entries.collect::<Flow<Vec<_>>>()?);
                self.admit(&frame.at(span), record)
            }
            ExprKind::Unary(op, operand) => {
                let (op, operand) = (*op, self.eval(operand, frame)?);
                let ty = if op == Unary::Not && operand.ty() == Type::Truth { Type::Truth } else { Type::Any };
                self.compute([operand], op_label(op), ty, frame.at(span), move |this, [x]| this.unary(op, &x))
            }
            ExprKind::Binary(Operator::Plain(op @ (Binary::And | Binary::Or)), parts) => self.logic(*op, parts, frame),
            ExprKind::Binary(operator, parts) => {
                let operands = [self.eval(&parts[0], frame)?, self.eval(&parts[1], frame)?];
                self.operate(*operator, operands, frame.at(span))
            }
            ExprKind::Field(owner, name) => {
                let owner = self.eval(owner, frame)?;
                self.field(owner, name.text.clone(), frame.at(name.span))
            }
            ExprKind::Index(parts) => {
                let operands = [self.eval(&parts[0], frame)?, self.eval(&parts[1], frame)?];
                self.index(operands, frame.at(span))
            }
            ExprKind::Call(call) => self.call(call, frame),
            ExprKind::If(parts) => {
                let test = self.eval(&parts[0], frame)?;
                self.branch(test, parts, frame)
            }
            ExprKind::For(clauses, item) => self.comprehension(clauses, item, frame),
            ExprKind::Block(locals, result) => {
                let outer = frame.variables.len();
                let result = (locals.iter())
                    .try_for_each(|(variable, value)| {
                        self.eval(value, frame).map(|value| frame.variables.push((variable.id, value)))
                    })
                    .and_then(|()| self.eval(result, frame));
                frame.variables.truncate(outer);
                result
            }
        }
    }

    /// Applies a plain function of whole values: now if they are known, else in a node.
    pub fn compute<const N: usize>(
        &mut self,
        operands: [Value; N],
        label: &'static str,
        ty: Type,
        place: Place<'p>,
        function: impl FnOnce(&mut Self, [Value; N]) -> crate::Result<Value> + 'p,
    ) -> Flow<Value> {
        if !operands.iter().any(|operand| operand.traits().pending) {
            let result = function(self, operands);
            let value = self.locate(&place, result)?;
            self.spend(&place, value.traits().size / 16)?;
            return Ok(value);
        }
        let waits = operands.into_iter().map(Wait::Whole).collect();
        self.defer(waits, label.into(), ty, place, move |this, mut known, place| {
            let operands = std::array::from_fn(|index| std::mem::take(&mut known[index]));
            let result = function(this, operands);
            this.locate(&place, result)
        })
    }

    /// Leaves a node that goes on with the walk once `waits` are known.
    ///
    /// The walk never looks at whether a node has finished, so the graph's shape does not depend on timing.
    pub fn defer(
        &mut self,
        waits: Vec<Wait>,
        label: Arc<str>,
        ty: Type,
        place: Place<'p>,
        then: impl FnOnce(&mut Self, Vec<Value>, Place<'p>) -> Flow<Value> + 'p,
    ) -> Flow<Value> {
        self.add_node(Work::Resume(Box::new(then)), waits, label, (ty, None), place)
    }

    /// Defers a test whose value is not known yet.
    pub fn defer_test(
        &mut self,
        test: Value,
        (label, span): (&str, Span),
        frame: &Frame<'p>,
        then: impl FnOnce(&mut Self, Value, &mut Frame<'p>) -> Flow<Value> + 'p,
    ) -> Flow<Value> {
        let (place, mut frame) = (frame.at(span), frame.clone());
        self.expect(&test, Type::Truth, &place)?;
        self.defer(vec![Wait::Top(test)], label.into(), Type::Any, place, move |this, mut known, _| {
            then(this, known.remove(0), &mut frame)
        })
    }

    pub fn expect(&self, value: &Value, ty: Type, place: &Place) -> Flow<()> {
        if ty.overlaps(value.ty()) { Ok(()) } else { self.locate(place, Err(ty.mismatch(value.describe()))) }
    }

    fn branch(&mut self, test: Value, parts: &'p [Expr; 3], frame: &mut Frame<'p>) -> Flow<Value> {
        match test {
            Value::Truth(truth) => self.eval(&parts[if truth { 1 } else { 2 }], frame),
            Value::Pending(_) => self.defer_test(test, ("if …", parts[0].span), frame, |this, test, frame| {
                this.branch(test, parts, frame)
            }),
            Value::Symbol(Symbol::Truth(_)) => {
                let (yes, no) = (self.eval(&parts[1], frame)?, self.eval(&parts[2], frame)?);
                let merged = self.select(&test, &yes, &no);
                self.locate(&frame.at(parts[1].span.to(parts[2].span)), merged)
            }
            _ => self.locate(&frame.at(parts[0].span), Err::<_, Error>(Type::Truth.mismatch(test.describe()))),
        }
    }

    /// `&&` and `||`, whose right side runs only if the left leaves the answer open.
    fn logic(&mut self, op: Binary, parts: &'p [Expr; 2], frame: &mut Frame<'p>) -> Flow<Value> {
        let left = self.eval(&parts[0], frame)?;
        self.finish_logic(op, left, parts, frame)
    }

    fn finish_logic(&mut self, op: Binary, left: Value, parts: &'p [Expr; 2], frame: &mut Frame<'p>) -> Flow<Value> {
        match left {
            Value::Truth(truth) if truth == (op == Binary::Or) => Ok(left),
            Value::Pending(_) if left.ty().overlaps(Type::Truth) => {
                let label = if op == Binary::Or { "|| …" } else { "&& …" };
                self.defer_test(left, (label, parts[0].span), frame, move |this, left, frame| {
                    this.finish_logic(op, left, parts, frame)
                })
            }
            _ => {
                let right = self.eval(&parts[1], frame)?;
                self.operate(Operator::Plain(op), [left, right], frame.at(parts[0].span.to(parts[1].span)))
            }
        }
    }
}

/// A place has at most one error, and any number of different remarks.
fn identity(diagnostic: &Diagnostic) -> (Span, String) {
    (
        diagnostic.span,
        if diagnostic.severity == Severity::Error { String::new() } else { diagnostic.error.message.clone() },
    )
}

fn op_label(op: Unary) -> &'static str {
    if op == Unary::Not { "!" } else { "-" }
}
