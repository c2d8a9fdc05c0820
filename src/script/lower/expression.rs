//! Expressions, operators and calls.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rhai::{Expr, FnCallExpr, Position};

use super::{CLOSURE, Lowering, Outcome, Value};
use crate::script::maths::Function;
use crate::script::{Binary, Draw, Reg, Symbol, Unary};

impl Lowering<'_> {
    pub(super) fn expression(&mut self, expression: &Expr) -> Outcome {
        self.position = expression.position().or_else(self.position);
        self.spend(1)?;
        let value = match expression {
            Expr::Unit(_) => Value::Nothing,
            Expr::BoolConstant(truth, _) => Value::Truth(self.tape.constant((*truth).into())),
            Expr::IntegerConstant(integer, _) => Value::Integer(*integer),
            Expr::FloatConstant(number, _) => Value::Number(self.tape.constant(**number)),
            Expr::StringConstant(text, _) => Value::Text(text.clone()),
            Expr::Array(items, _) => Value::array(self.operands(items)?),
            Expr::Map(map, _) => {
                // Rhai keeps the fields that are literals in a template, apart from those to compute.
                let literals =
                    map.1.iter().map(|(key, field)| (key.as_str().into(), Value::fixed(field, &mut self.tape)));
                let mut fields: BTreeMap<_, _> = literals.collect();
                for (key, field) in &map.0 {
                    fields.insert(key.name.clone(), self.operand(field)?);
                }
                Value::Map(Rc::new(fields))
            }
            Expr::Variable(variable, ..) => return self.variable(&variable.1),
            Expr::Stmt(block) => return self.block(block.statements()),
            Expr::FnCall(call, position) => return self.function_call(call, *position),
            Expr::Dot(..) | Expr::Index(..) => return self.access(expression),
            Expr::And(terms, _) => return self.connect(terms, Binary::And),
            Expr::Or(terms, _) => return self.connect(terms, Binary::Or),
            Expr::DynamicConstant(..) => return self.give_up(CLOSURE),
            Expr::InterpolatedString(..) => return self.give_up("a string with `${…}` outside `throw`"),
            _ => return self.give_up("`this`, `??` or a character"),
        };
        self.weigh(&value)?;
        Ok(value)
    }

    /// An expression inside another.
    pub(super) fn operand(&mut self, expression: &Expr) -> Outcome {
        let count = self.frame.variables().len();
        let frozen = std::mem::replace(&mut self.frame.frozen, count);
        let value = self.expression(expression);
        self.frame.frozen = frozen;
        value
    }

    pub(super) fn operands(&mut self, expressions: &[Expr]) -> Outcome<Vec<Value>> {
        expressions.iter().map(|expression| self.operand(expression)).collect()
    }

    fn variable(&mut self, name: &str) -> Outcome {
        if let Some((_, value)) = self.frame.variables().iter().rfind(|(known, _)| known == name) {
            return Ok(value.clone());
        }
        let Some(constant) = self.script.constants.get(name) else { return self.give_up("a function used as a value") };
        let value = Value::fixed(constant, &mut self.tape);
        self.weigh(&value)?;
        Ok(value)
    }

    /// `&&` or `||`. A later term is lowered as a branch, since it may draw or throw.
    fn connect(&mut self, terms: &[Expr], connective: Binary) -> Outcome {
        let mut so_far = self.tape.constant(f64::from(connective == Binary::And));
        for term in terms {
            let next = |this: &mut Self| this.condition(term).map(Value::Truth);
            let settled = |_: &mut Self| Ok(Value::Truth(so_far));
            let value = match connective {
                Binary::And => self.branch(so_far, next, settled)?,
                _ => self.branch(so_far, settled, next)?,
            };
            so_far = self.truth(&value)?;
        }
        Ok(Value::Truth(so_far))
    }

    pub(super) fn function_call(&mut self, call: &FnCallExpr, position: Position) -> Outcome {
        let arguments = self.operands(&call.args)?;
        self.position = position;
        match self.script.function(&call.name, arguments.len()) {
            _ if call.capture_parent_scope => self.give_up("a call with `!`"),
            Some(function) => self.call(function, arguments),
            None => self.builtin(&call.name, &arguments),
        }
    }

    /// An operator or a function of the engine that changes none of its arguments.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Value]) -> Outcome {
        use Value::{Array, Integer, Number, Text, Truth};
        let numeric = arguments.iter().all(|argument| matches!(argument, Integer(_) | Number(_)));
        if let Some(function) = Function::named(name, arguments.len()).filter(|_| numeric) {
            return self.maths(function, arguments);
        }
        Ok(match (name, arguments) {
            ("!", &[Truth(a)]) => Truth(self.tape.unary(Unary::Not, a)),
            ("==", &[Truth(a), Truth(b)]) => Truth(self.tape.binary(Binary::Equal, a, b)),
            ("!=", &[Truth(a), Truth(b)]) => Truth(self.tape.binary(Binary::NotEqual, a, b)),
            ("&", &[Truth(a), Truth(b)]) => Truth(self.tape.binary(Binary::And, a, b)),
            ("|", &[Truth(a), Truth(b)]) => Truth(self.tape.binary(Binary::Or, a, b)),
            ("==" | "!=", [Text(a), Text(b)]) => Truth(self.tape.constant(f64::from((a == b) == (name == "==")))),
            ("len", [Array(items)]) => Integer(items.len() as i64),
            ("+", [Array(a), Array(b)]) => {
                self.spend(a.len() + b.len())?;
                Value::array([&a[..], b].concat())
            }
            ("curry", _) => return self.give_up(CLOSURE),
            _ => return self.give_up(format!("`{name}`, which has no fast form for these arguments")),
        })
    }

    fn maths(&mut self, function: Function, arguments: &[Value]) -> Outcome {
        let mut numbers = arguments.iter().map(|argument| self.number(argument)).collect::<Outcome<Vec<_>>>()?;
        if let Function::Random(draw) = function {
            numbers.push(self.draw(draw)?);
        }
        let tape = RefCell::new(std::mem::take(&mut self.tape));
        let symbols: Vec<Symbol> = numbers.iter().map(|&reg| Symbol::new(&tape, reg)).collect();
        let result = function.apply(&symbols, |value| Symbol::new(&tape, tape.borrow_mut().constant(value))).reg;
        self.tape = tape.into_inner();
        if function.is_comparison() {
            return Ok(Value::Truth(result));
        }
        let from_integers = arguments.iter().all(|argument| matches!(argument, Value::Integer(_)));
        let integer = self.tape.as_constant(result).and_then(|result| function.integer(result, from_integers));
        Ok(integer.map_or(Value::Number(result), Value::Integer))
    }

    /// A tape makes the same draws at every step, so one that only some paths make cannot be on it.
    fn draw(&mut self, draw: Draw) -> Outcome<Reg> {
        let Some(first) = self.first_draw.filter(|_| self.tape.as_constant(self.frame.live()).is_some()) else {
            return self.give_up("a random draw under a condition; one made before the `if` is fast");
        };
        self.draws.push(draw);
        Ok(self.tape.input(first + self.draws.len() - 1))
    }

    /// What a `for` loop runs over.
    pub(super) fn items(&mut self, expression: &Expr) -> Outcome<Vec<Value>> {
        use Value::Integer;
        let call = match expression {
            Expr::FnCall(call, _) if matches!(call.name.as_str(), ".." | "..=" | "range") => call,
            other => {
                let Value::Array(items) = self.operand(other)? else {
                    return self.give_up("a loop over something other than a range or an array");
                };
                return Ok(items.to_vec());
            }
        };
        let (first, end, step) = match (call.name.as_str(), &self.operands(&call.args)?[..]) {
            _ if self.script.function(&call.name, call.args.len()).is_some() => return self.give_up("an own `range`"),
            ("..=", &[Integer(first), Integer(last)]) => (first, last.saturating_add(1), 1),
            (_, &[Integer(first), Integer(end)]) => (first, end, 1),
            (_, &[Integer(first), Integer(end), Integer(step)]) if step != 0 => (first, end, step),
            _ => return self.give_up("a range that is not of fixed whole numbers"),
        };
        let reaches = if step > 0 { first < end } else { first > end };
        let count = if reaches { end.abs_diff(first).div_ceil(step.unsigned_abs()) } else { 0 };
        self.spend(usize::try_from(count).unwrap_or(usize::MAX))?;
        Ok((0..count as i64).map(|index| Integer(first.wrapping_add(index.wrapping_mul(step)))).collect())
    }
}
