//! Top-level statements: each becomes part of the graph, and reports, assertions and saves become its roots.

use std::time::Instant;

use petgraph::graph::NodeIndex;

use super::dag::Wait;
use super::eval::{Evaluator, Flow};
use super::operators::{compares, spelling};
use super::place::{Frame, Place};
use super::{Assertion, Save, Step, Value};
use crate::Error;
use crate::lang::syntax::{Expr, ExprKind, Operator, Statement, StatementKind, Target};
use crate::lang::{Type, code_only};
use crate::math::Stream;
use crate::script::Binary;

impl<'p> Evaluator<'p> {
    /// Builds the graph as far as it can be known, and returns each statement's value.
    pub fn build(&mut self) -> Vec<Value> {
        let program = self.program;
        program.errors.iter().for_each(|error| self.report(error.clone()));
        let mut read = vec![false; program.statements.len()];
        for (_, target) in &program.references {
            if let Target::Variable(id) = *target {
                read.get_mut(id).into_iter().for_each(|read| *read = true);
            }
        }
        let mut values = vec![Value::broken(); program.statements.len()];
        for (position, &id) in program.order.iter().enumerate() {
            let (statement, started) = (&program.statements[id], Instant::now());
            let variables = statement.needs.iter().map(|&need| (need, values[need].clone())).collect();
            let mut frame = Frame { variables, stream: self.stream_of(statement), caller: None };
            self.dag.statement = position;
            let value = self.statement(statement, read[id], &mut frame);
            values[id] = self.recover(value);
            if self.halted {
                break;
            }
            let value = Some(&values[id])
                .filter(|value| self.shared.settings.digest_nodes && statement.binds() && !value.traits().pending);
            let (digest, seconds) = (value.map(super::digest), started.elapsed().as_secs_f64());
            self.outcome.steps.push(Step {
                statement: id,
                node: None,
                span: statement.span,
                seconds,
                from_cache: false,
                digest,
            });
        }
        values
    }

    /// A binding's stream is named after it, and that of an `assert` or a `save` after its code.
    fn stream_of(&self, statement: &Statement) -> Stream {
        let (root, source) = (Stream::new(self.shared.settings.seed), statement.span.source());
        let file = self.program.sources[source].path.as_ref().and_then(|path| path.file_name()).filter(|_| source != 0);
        let root = file.map_or(root, |file| root.child(&file.to_string_lossy()));
        if statement.binds() {
            root.child(&statement.name.text)
        } else {
            root.child(&code_only(self.program.text(statement.span)))
        }
    }

    fn statement(&mut self, statement: &'p Statement, is_read: bool, frame: &mut Frame<'p>) -> Flow<Value> {
        let (name, span, place) = (&statement.name.text, statement.span, frame.at(statement.value.span));
        if let StatementKind::Assert(message) = &statement.kind {
            let message = message.as_ref().map(|message| self.eval(message, frame)).transpose()?.unwrap_or_default();
            self.expect(&message, Type::Maybe(&Type::Text), &frame.at(span))?;
            let mut conditions = Vec::new();
            conjuncts(&statement.value, &mut conditions);
            return self.assertion(statement, message, conditions, frame.clone());
        }
        let value = self.eval(&statement.value, frame)?;
        let whole = vec![Wait::Whole(value.clone())];
        match &statement.kind {
            _ if span.source() != 0 => {}
            StatementKind::Report => {
                self.root(whole, &format!("report {name}"), place, move |this, mut known, place| {
                    this.locate(&place, reportable(&known[0]))?;
                    this.outcome.reports.push((span, name.to_string(), known.remove(0)));
                    Ok(Value::None)
                })?
            }
            StatementKind::Save(target) => {
                let (file, place) = (self.eval(target, frame)?, frame.at(target.span));
                self.vet_save(&value, &file, &place)?;
                self.outcome.planned.extend(file.cast::<String>());
                self.root(
                    vec![Wait::Whole(value.clone()), Wait::Whole(file)],
                    "save",
                    place,
                    move |this, mut known, place| {
                        this.vet_save(&known[0], &known[1], &place)?;
                        let file = this.locate(&place, known[1].cast())?;
                        this.outcome.saves.push(Save { span, file, value: known.remove(0) });
                        Ok(Value::None)
                    },
                )?;
            }
            // Only what is needed runs. A binding that nothing reads is there for its own sake, and so is needed.
            _ if (!is_read && value.traits().pending) || (self.shared.settings.keep)(&value) => {
                let label = format!("let {name}").into();
                let node = self.defer(whole, label, Type::Any, place, move |this, mut known, _| {
                    if (this.shared.settings.keep)(&known[0]) {
                        this.outcome.kept.push((span, name.to_string(), known.remove(0)));
                    }
                    Ok(Value::None)
                })?;
                if is_read { self.dag.optional.extend(node_of(&node)) } else { self.demand(&node) }
            }
            _ => {}
        }
        Ok(value)
    }

    fn vet_save(&self, value: &Value, file: &Value, place: &Place) -> Flow<()> {
        self.expect(file, Type::Text, place)?;
        let Value::Text(file) = file else { return Ok(()) };
        self.locate(place, (self.shared.settings.vet_save)(&file.text, value.ty()))
    }

    fn root(
        &mut self,
        waits: Vec<Wait>,
        label: &str,
        place: Place<'p>,
        then: impl FnOnce(&mut Self, Vec<Value>, Place<'p>) -> Flow<Value> + 'p,
    ) -> Flow<()> {
        self.defer(waits, label.into(), Type::Any, place, then).map(|root| self.demand(&root))
    }

    fn demand(&mut self, value: &Value) {
        node_of(value).into_iter().for_each(|node| self.dag.demand(node));
    }

    /// Tests the last of `conditions`, and then the others. A comparison keeps its two sides, to show them.
    fn assertion(
        &mut self,
        statement: &'p Statement,
        message: Value,
        mut conditions: Vec<&'p Expr>,
        mut frame: Frame<'p>,
    ) -> Flow<Value> {
        let condition = conditions.pop().expect("an assertion has a condition");
        let (place, mut sides, mut relation) = (frame.at(condition.span), Vec::new(), "");
        let verdict = match &condition.kind {
            ExprKind::Binary(operator @ (Operator::Plain(op) | Operator::Flipped(op)), parts) if compares(*op) => {
                let operands = [self.eval(&parts[0], &mut frame)?, self.eval(&parts[1], &mut frame)?];
                (sides, relation) = (operands.to_vec(), spelling(*operator));
                let verdict = self.operate(*operator, operands, place.clone());
                self.recover(verdict)
            }
            _ => self.eval(condition, &mut frame)?,
        };
        self.expect(&verdict, Type::Truth, &place)?;
        let waits = [verdict, message].into_iter().chain(sides).map(Wait::Whole).collect();
        self.root(waits, "assert", place, move |this, mut known, place| {
            let passed: bool = this.locate(&place, known[0].cast())?;
            if passed && !conditions.is_empty() {
                return this.assertion(statement, known.remove(1), conditions, frame);
            }
            let message = this.locate(&place, known[1].cast())?;
            let compared = <[Value; 2]>::try_from(known.split_off(2)).ok().map(|sides| (relation, sides));
            this.outcome.assertions.push(Assertion {
                span: statement.span,
                condition: condition.span,
                passed,
                message,
                compared,
            });
            Ok(Value::None)
        })?;
        Ok(Value::None)
    }
}

fn node_of(value: &Value) -> Option<NodeIndex> {
    if let Value::Pending(pending) = value { pending.node } else { None }
}

/// The parts of `a && b && c`, last first.
fn conjuncts<'p>(expr: &'p Expr, found: &mut Vec<&'p Expr>) {
    match &expr.kind {
        ExprKind::Binary(Operator::Plain(Binary::And), parts) => {
            parts.iter().rev().for_each(|part| conjuncts(part, found))
        }
        _ => found.push(expr),
    }
}

fn reportable(value: &Value) -> crate::Result<()> {
    fn holds_function(value: &Value) -> bool {
        matches!(value, Value::Function(_)) || value.parts().any(holds_function)
    }
    if holds_function(value) {
        return Err(Error::invalid("a function cannot be reported").hint("call it, or report the other fields"));
    }
    if value.any_number(f64::is_infinite) {
        return Err(Error::failed("this result is infinite").hint("a report holds finite numbers only"));
    }
    Ok(())
}
