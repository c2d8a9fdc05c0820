//! Finds values that a script computes and throws away.
//!
//! Rhai ends a statement that begins with `if` at its last brace, passes arguments by value, and drops the value of any
//! statement but a block's last. So `if v > 0 { 2 } else { -2 } + v` is `+v`, and `clamp(x, 0, 1);` does nothing.

use indexmap::IndexSet;
use rhai::{ASTFlags, ASTNode, Expr, FnCallExpr, Position, ScriptFuncDef, Stmt, Token};

use super::names::as_call;
use super::{Script, body};
use crate::{Error, Result};

/// Rhai's functions that are called for their effect: they change their first argument, print, or call a closure.
const EFFECTS: [&str; 26] = [
    "append",
    "call",
    "chop",
    "clear",
    "debug",
    "dedup",
    "drain",
    "fill_with",
    "for_each",
    "insert",
    "mixin",
    "pad",
    "pop",
    "print",
    "push",
    "remove",
    "retain",
    "reverse",
    "set",
    "shift",
    "sort",
    "sort_by",
    "sort_desc",
    "splice",
    "split",
    "truncate",
];

/// What a statement throws away, and where.
#[derive(Clone, Copy)]
enum Loss {
    Value(Position),
    /// The value of an `if`, a `switch`, a loop or a block.
    Braced(Position),
    Comparison(Position),
    Call(Position),
    /// The work of a function that returns nothing and changes nothing outside itself.
    Work(Position),
}

/// What the script's own functions do, by name and number of arguments.
#[derive(Default)]
struct Functions<'a> {
    all: IndexSet<(&'a str, usize)>,
    /// Those that return a value, and do not work on `this` as `pop` does.
    valued: IndexSet<(&'a str, usize)>,
    /// Those that may throw, print or change `this`, and empty ones.
    effective: IndexSet<&'a str>,
}

impl Script {
    pub(super) fn refuse_discarded_values(&self) -> Result<()> {
        let definitions = self.functions();
        let functions = Functions::of(&definitions);
        let top = self.ast.statements();
        let mut losses: Vec<Loss> = top.last().and_then(|last| functions.loss(last)).into_iter().collect();
        for block in definitions.iter().map(|function| body(function)).chain([top]) {
            losses.extend(functions.loss_before_the_end(block));
            any_node(block, |path| {
                losses.extend(path.last().and_then(|node| functions.loss_within(node)));
                false
            });
        }
        let first = losses.into_iter().map(Loss::explain).min_by_key(|(_, position)| *position);
        first.map_or(Ok(()), |(error, position)| Err(self.source.at(error, position)))
    }
}

impl<'a> Functions<'a> {
    fn of(definitions: &[&'a ScriptFuncDef]) -> Self {
        let key = |function: &'a ScriptFuncDef| (function.name.as_str(), function.params.len());
        let mut known = Self { all: definitions.iter().copied().map(key).collect(), ..Self::default() };
        // Both properties pass from a function to its callers, so the sets grow until they stand still.
        loop {
            let before = known.valued.len() + known.effective.len();
            for &function in definitions {
                let uses_this =
                    any_node(body(function), |path| matches!(path.last(), Some(ASTNode::Expr(Expr::ThisPtr(_)))));
                if uses_this || body(function).is_empty() || known.has_effect(function) {
                    known.effective.insert(&function.name);
                }
                if !uses_this && known.returns_value(function) {
                    known.valued.insert(key(function));
                }
            }
            if known.valued.len() + known.effective.len() == before {
                return known;
            }
        }
    }

    fn has_effect(&self, function: &ScriptFuncDef) -> bool {
        any_node(body(function), |path| match path.last() {
            Some(ASTNode::Stmt(Stmt::Return(_, flags, _))) => is_throw(*flags),
            node => node.and_then(as_call).is_some_and(|(call, _)| {
                matches!(call.name.as_str(), "print" | "debug" | "call") || self.effective.contains(call.name.as_str())
            }),
        })
    }

    fn returns_value(&self, function: &ScriptFuncDef) -> bool {
        let is_value = |loss: Option<Loss>| loss.is_some_and(|loss| !matches!(loss, Loss::Work(_)));
        is_value(self.loss_at_the_end(body(function)))
            || any_node(body(function), |path| match path.last() {
                Some(ASTNode::Stmt(Stmt::Return(Some(value), flags, _))) => {
                    !is_throw(*flags) && is_value(self.loss_of(value))
                }
                _ => false,
            })
    }

    /// What is lost in a node's own blocks, whatever becomes of the node's value.
    fn loss_within(&self, node: &ASTNode) -> Option<Loss> {
        match node {
            ASTNode::Stmt(Stmt::If(flow, _) | Stmt::TryCatch(flow, _)) => {
                [&flow.body, &flow.branch].into_iter().find_map(|block| self.loss_before_the_end(block.statements()))
            }
            ASTNode::Stmt(Stmt::Block(block)) | ASTNode::Expr(Expr::Stmt(block)) => {
                self.loss_before_the_end(block.statements())
            }
            ASTNode::Stmt(statement) => {
                let round = loop_body(statement)?;
                self.loss_before_the_end(round).or_else(|| self.loss_at_the_end(round))
            }
            _ => None,
        }
    }

    /// Only a block's last statement gives it a value, and not even that after a `return`.
    fn loss_before_the_end(&self, block: &[Stmt]) -> Option<Loss> {
        let returns = block.iter().any(|statement| matches!(statement, Stmt::Return(_, flags, _) if !is_throw(*flags)));
        let unused = if returns { block } else { block.split_last()?.1 };
        unused.iter().find_map(|statement| self.loss(statement))
    }

    fn loss_at_the_end(&self, block: &[Stmt]) -> Option<Loss> {
        self.loss(block.last()?)
    }

    /// What is lost if nothing takes a statement's value.
    fn loss(&self, statement: &Stmt) -> Option<Loss> {
        let inner = match statement {
            Stmt::Expr(expression) => return self.loss_of(expression),
            Stmt::FnCall(call, position) => return self.loss_of_call(call, *position),
            Stmt::If(flow, _) | Stmt::TryCatch(flow, _) => {
                [&flow.body, &flow.branch].into_iter().find_map(|block| self.loss_at_the_end(block.statements()))
            }
            Stmt::Switch(switch, _) => switch.1.expressions.iter().find_map(|case| self.loss_of(&case.rhs)),
            Stmt::Block(block) => self.loss_at_the_end(block.statements()),
            _ => breaks_with_value(loop_body(statement)?).then_some(Loss::Value(statement.position())),
        };
        inner.map(|loss| match loss {
            Loss::Value(_) | Loss::Braced(_) => Loss::Braced(statement.position()),
            other => other,
        })
    }

    fn loss_of(&self, expression: &Expr) -> Option<Loss> {
        match expression {
            Expr::Unit(_) => None,
            Expr::Stmt(block) => self.loss_at_the_end(block.statements()),
            Expr::FnCall(call, position) if !call.is_operator_call() => self.loss_of_call(call, *position),
            Expr::FnCall(call, position) if call.op_token == Some(Token::EqualsTo) => Some(Loss::Comparison(*position)),
            Expr::MethodCall(call, position) => self.loss_of_call(call, *position),
            // A chain such as `m.rows[0].push(1)` nests to the right, and its last link gives its value.
            Expr::Dot(chain, ..) | Expr::Index(chain, ..) => self.loss_of(&chain.rhs),
            Expr::And(operands, _) | Expr::Or(operands, _) | Expr::Coalesce(operands, _) => {
                self.loss_of(operands.last()?)
            }
            _ => Some(Loss::Value(expression.start_position())),
        }
    }

    fn loss_of_call(&self, call: &FnCallExpr, position: Position) -> Option<Loss> {
        let key = (call.name.as_str(), call.args.len());
        if !self.all.contains(&key) {
            (!EFFECTS.contains(&key.0)).then_some(Loss::Call(position))
        } else if self.valued.contains(&key) {
            Some(Loss::Call(position))
        } else {
            // Called as `f!(…)`, a function works on its caller's variables.
            (!self.effective.contains(key.0) && !call.capture_parent_scope).then_some(Loss::Work(position))
        }
    }
}

impl Loss {
    fn explain(self) -> (Error, Position) {
        let (position, message, hint) = match self {
            Self::Value(position) => (
                position,
                "this value is thrown away",
                "assign it or remove it; if the expression goes on after a `;`, remove that",
            ),
            Self::Braced(position) => (
                position,
                "this statement ends at its last brace, and its value is thrown away",
                "to compute on with it, write `(if … { … } else { … }) + …` or name it with `let`; \
                 to leave the function, write `return`",
            ),
            Self::Comparison(position) => (position, "this comparison is thrown away", "write `=` to assign"),
            Self::Call(position) => (
                position,
                "the result of this call is thrown away",
                "a function does not change its arguments, so assign its result, as in `v = clamp(v, -1, 1)`",
            ),
            Self::Work(position) => (
                position,
                "this call has no effect, because the function works on copies of its arguments",
                "have the function return its result, and assign that",
            ),
        };
        (Error::invalid(message).hint(hint), position)
    }
}

/// Whether `test` holds for a node of `block`. It is given the path down to each node in turn.
fn any_node(block: &[Stmt], mut test: impl FnMut(&[ASTNode]) -> bool) -> bool {
    !block.iter().all(|statement| statement.walk(&mut Vec::new(), &mut |path: &[ASTNode]| !test(path)))
}

/// Rhai stores a `throw` as a `return` with a flag.
fn is_throw(flags: ASTFlags) -> bool {
    flags.contains(ASTFlags::BREAK)
}

fn loop_body(statement: &Stmt) -> Option<&[Stmt]> {
    match statement {
        Stmt::While(flow, _) | Stmt::Do(flow, ..) => Some(flow.body.statements()),
        Stmt::For(parts, _) => Some(parts.2.body.statements()),
        _ => None,
    }
}

fn breaks_with_value(round: &[Stmt]) -> bool {
    let is_loop = |node: &ASTNode| matches!(node, ASTNode::Stmt(statement) if loop_body(statement).is_some());
    any_node(round, |path| {
        matches!(path.last(), Some(ASTNode::Stmt(Stmt::BreakLoop(Some(_), ..)))) && !path.iter().any(is_loop)
    })
}
