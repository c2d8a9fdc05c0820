//! Chains of indices, fields and methods, such as `p.mass[0].abs()`, and assignments to them.

use std::rc::Rc;

use rhai::{ASTFlags, Expr, ImmutableString, OpAssignment, Position};

use super::{Lowering, Outcome, Value};
use crate::words;

/// One step of a chain, with its index or its arguments evaluated.
enum Link {
    Index(i64),
    Field(ImmutableString),
    Method(ImmutableString, Vec<Value>),
}

type Chain = [(Link, Position)];

impl Lowering<'_> {
    pub(super) fn access(&mut self, expression: &Expr) -> Outcome {
        let (root, links) = self.chain(expression)?;
        if let Some(((Link::Method(name, arguments), position), path)) = links.split_last()
            && matches!(name.as_str(), "push" | "append" | "pad")
        {
            let array = self.follow(root, path)?;
            self.position = *position;
            let grown = self.grow(name, array, arguments)?;
            self.store(root, path, grown)?;
            return Ok(Value::Nothing);
        }
        self.follow(root, &links)
    }

    pub(super) fn assign(&mut self, operator: &OpAssignment, target: &Expr, value: &Expr) -> Outcome<()> {
        let mut value = self.operand(value)?;
        let (root, path) = self.chain(target)?;
        if let Some((.., operation)) = operator.get_op_assignment_info() {
            let old = self.follow(root, &path)?;
            self.position = operator.position();
            value = match (operation, &old, &value) {
                ("+", Value::Array(_), Value::Array(_)) => self.grow("append", old, &[value])?,
                ("+", Value::Array(_), _) => self.grow("push", old, &[value])?,
                _ => self.builtin(operation, &[old, value])?,
            };
        } else if !path.is_empty() {
            self.weigh(&value)?;
        }
        self.store(root, &path, value)
    }

    /// Splits off a chain's root. Rhai nests a chain to the right, and evaluates its links before its root.
    fn chain<'e>(&mut self, expression: &'e Expr) -> Outcome<(&'e Expr, Vec<(Link, Position)>)> {
        let (Expr::Dot(first, ..) | Expr::Index(first, ..)) = expression else { return Ok((expression, Vec::new())) };
        let (mut links, mut rest) = (Vec::new(), Some(expression));
        while let Some(node @ (Expr::Dot(parts, flags, _) | Expr::Index(parts, flags, _))) = rest.take() {
            if flags.contains(ASTFlags::NEGATED) {
                return self.give_up("`?.` or `?[`");
            }
            let link = match &parts.rhs {
                Expr::Dot(next, ..) | Expr::Index(next, ..) if !flags.contains(ASTFlags::BREAK) => {
                    rest = Some(&parts.rhs);
                    &next.lhs
                }
                last => last,
            };
            links.push((self.link(link, matches!(node, Expr::Index(..)))?, link.position()));
        }
        Ok((&first.lhs, links))
    }

    fn link(&mut self, link: &Expr, in_brackets: bool) -> Outcome<Link> {
        match link {
            Expr::Property(property, _) if !in_brackets => Ok(Link::Field(property.2.clone())),
            Expr::MethodCall(call, _) if self.script.function(&call.name, call.args.len()).is_some() => {
                self.give_up("a function called as a method; a plain call is fast")
            }
            Expr::MethodCall(call, _) => Ok(Link::Method(call.name.clone(), self.operands(&call.args)?)),
            index => match self.operand(index)? {
                Value::Integer(index) => Ok(Link::Index(index)),
                Value::Text(name) if name != "len" => Ok(Link::Field(name)),
                _ => self.give_up("an index that depends on the state"),
            },
        }
    }

    fn follow(&mut self, root: &Expr, links: &Chain) -> Outcome {
        let root = self.operand(root)?;
        links.iter().try_fold(root, |value, (link, position)| {
            self.position = position.or_else(self.position);
            match (&value, link) {
                (Value::Array(items), &Link::Index(index)) => Ok(items[self.place(index, items.len())?].clone()),
                (Value::Array(_), Link::Field(name)) if name == "len" => self.builtin(name, &[value]),
                (Value::Map(fields), Link::Field(name)) => fields.get(name).cloned().ok_or_else(|| {
                    let is_parameters = matches!(&self.parameters, Value::Map(known) if Rc::ptr_eq(known, fields));
                    let what = if is_parameters { "parameter" } else { "field" };
                    self.wrong(words::unknown(what, name, fields.keys().map(ImmutableString::as_str)))
                }),
                (Value::Integer(_) | Value::Number(_) | Value::Array(_), Link::Method(name, arguments)) => {
                    self.builtin(name, &[std::slice::from_ref(&value), arguments].concat())
                }
                _ => self.give_up("an index, a field or a method that has no fast form on this value"),
            }
        })
    }

    /// A negative index counts from the end.
    fn place(&self, index: i64, length: usize) -> Outcome<usize> {
        let place = if index < 0 { index.saturating_add(length as i64) } else { index };
        match usize::try_from(place) {
            Ok(place) if place < length => Ok(place),
            _ => self.give_up(format!("index {index} of an array of {}", words::count(length, "element"))),
        }
    }

    fn grow(&mut self, method: &str, array: Value, arguments: &[Value]) -> Outcome {
        let Value::Array(items) = array else {
            return self.give_up(format!("`{method}` on something that is not an array"));
        };
        let mut items = Rc::unwrap_or_clone(items);
        self.spend(items.len() / 8)?;
        let (added, copies) = match (method, arguments) {
            ("push", [item]) if !matches!(item, Value::Unknown) => (std::slice::from_ref(item), 1),
            ("append", [Value::Array(more)]) => (&more[..], 1),
            ("pad", [Value::Integer(length), item]) => {
                (std::slice::from_ref(item), length.saturating_sub(items.len() as i64))
            }
            _ => return self.give_up(format!("`{method}`, which has no fast form for these arguments")),
        };
        for item in (0..copies).flat_map(|_| added) {
            self.weigh(item)?;
            items.push(item.clone());
        }
        Ok(Value::array(items))
    }

    fn store(&mut self, root: &Expr, path: &Chain, value: Value) -> Outcome<()> {
        let name = if let Expr::Variable(variable, ..) = root { variable.1.as_str() } else { "" };
        let found = self.frame.variables().iter().rposition(|(known, _)| known == name);
        let Some(index) = found.filter(|&index| index >= self.frame.frozen) else {
            return self.give_up("a change to a constant, or to a variable in the middle of an expression");
        };
        let mut variable = std::mem::replace(&mut self.frame.variables()[index].1, Value::Unknown);
        let mut target = &mut variable;
        for (link, _) in path {
            target = match (target, link) {
                (Value::Array(items), &Link::Index(index)) => {
                    let place = self.place(index, items.len())?;
                    &mut Rc::make_mut(items)[place]
                }
                (Value::Map(fields), Link::Field(name)) => {
                    Rc::make_mut(fields).entry(name.clone()).or_insert(Value::Unknown)
                }
                _ => return self.give_up("an assignment that has no fast form on this value"),
            };
        }
        *target = value;
        self.frame.variables()[index].1 = variable;
        Ok(())
    }
}
