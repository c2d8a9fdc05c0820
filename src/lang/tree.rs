//! pest's pairs to expressions: precedence, pipes and literals.

use std::cell::RefCell;
use std::sync::LazyLock;

use pest::iterators::Pair;
use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::grammar::Rule;
use super::syntax::{Call, Clause, Expr, ExprKind, Function, FunctionId, Ident, Operator, Target, Variable};
use super::{Diagnostic, SourceId, Span};
use crate::Error;
use crate::caps::Cap;
use crate::script::{Binary, Unary};

/// Operators in one expression and in those around it. It bounds the tree's depth, and so every recursion over it.
pub const OPERATORS: Cap = Cap {
    what: "operators in one expression",
    most: 2_000,
    remedy: "use `sum` over a list, or name the parts with `let`",
};
inventory::submit!(OPERATORS);

type Built<T> = Result<T, Diagnostic>;

/// From loosest to tightest.
static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    let left = |rule| Op::infix(rule, Assoc::Left);
    PrattParser::new()
        .op(Op::prefix(Rule::lambda))
        .op(left(Rule::pipe))
        .op(left(Rule::or))
        .op(left(Rule::and))
        .op(left(Rule::equal)
            | left(Rule::not_equal)
            | left(Rule::less)
            | left(Rule::less_or_equal)
            | left(Rule::greater)
            | left(Rule::greater_or_equal))
        .op(left(Rule::range))
        .op(left(Rule::add) | left(Rule::subtract))
        .op(left(Rule::multiply) | left(Rule::divide) | left(Rule::modulo))
        .op(Op::prefix(Rule::negate) | Op::prefix(Rule::not))
        .op(Op::infix(Rule::power, Assoc::Right))
        .op(Op::postfix(Rule::call) | Op::postfix(Rule::index) | Op::postfix(Rule::field))
});

/// A pair's children, without punctuation and keywords.
pub fn parts(pair: Pair<Rule>) -> impl DoubleEndedIterator<Item = Pair<Rule>> {
    use Rule::*;
    pair.into_inner().filter(|part| {
        matches!(
            part.as_rule(),
            expression | name | word | text | block | parameter | argument | clause | filter | entry | local
        )
    })
}

/// Builds the tree of one statement, which begins at `offset` in its source.
pub struct Tree<'a> {
    pub source: SourceId,
    pub offset: usize,
    pub functions: &'a mut Vec<Function>,
    /// The operators of the expressions around the one being built.
    pub operators: usize,
}

impl Tree<'_> {
    pub fn span(&self, pair: &Pair<Rule>) -> Span {
        Span::new(self.source, self.offset + pair.as_span().start()..self.offset + pair.as_span().end())
    }

    pub fn ident(&self, pair: &Pair<Rule>) -> Ident {
        let text = if pair.as_rule() == Rule::text { unescape(pair.as_str()).into() } else { pair.as_str().into() };
        Ident { text, span: self.span(pair) }
    }

    pub fn next_ident<'i>(&self, pairs: &mut impl Iterator<Item = Pair<'i, Rule>>) -> Ident {
        self.ident(&pairs.next().expect("the grammar has a name here"))
    }

    pub fn next_expression<'i>(&mut self, pairs: &mut impl Iterator<Item = Pair<'i, Rule>>) -> Built<Expr> {
        self.expression(pairs.next().expect("the grammar has an expression here"))
    }

    /// Adds a function whose parts are its parameters and then its body.
    pub fn function<'i>(
        &mut self,
        name: Ident,
        mut inner: impl DoubleEndedIterator<Item = Pair<'i, Rule>>,
        span: Span,
    ) -> Built<FunctionId> {
        let body = self.next_expression(&mut inner.by_ref().rev())?;
        let parameters = inner.map(|parameter| {
            let mut inner = parts(parameter);
            let name = self.next_ident(&mut inner);
            Ok((Variable { name, id: 0 }, inner.next().map(|default| self.expression(default)).transpose()?))
        });
        let parameters = parameters.collect::<Built<_>>()?;
        Ok(self.add_function(Some(name), parameters, body, span))
    }

    pub fn expression(&mut self, pair: Pair<Rule>) -> Built<Expr> {
        if pair.as_rule() != Rule::expression {
            return self.primary(pair);
        }
        let around = self.operators;
        self.count_operators(&pair, pair.clone().into_inner().len().div_ceil(2))?;
        let tree = RefCell::new(&mut *self);
        let built = PRECEDENCE
            .map_primary(|pair| tree.borrow_mut().primary(pair))
            .map_prefix(|operator, operand| Ok(tree.borrow_mut().prefix(operator, operand?)))
            .map_postfix(|operand, operator| tree.borrow_mut().postfix(operand?, operator))
            .map_infix(|left, operator, right| infix(left?, operator.as_rule(), right?))
            .parse(pair.into_inner());
        self.operators = around;
        built
    }

    fn count_operators(&mut self, pair: &Pair<Rule>, more: usize) -> Built<()> {
        self.operators += more;
        OPERATORS.check(self.operators as f64).map(drop).map_err(|error| Diagnostic::new(error, self.span(pair)))
    }

    fn add_function(
        &mut self,
        name: Option<Ident>,
        parameters: Vec<(Variable, Option<Expr>)>,
        body: Expr,
        span: Span,
    ) -> FunctionId {
        self.functions.push(Function { name, parameters, body, span, captures: Vec::new(), fingerprint: [0; 32] });
        self.functions.len() - 1
    }

    fn named(&mut self, pair: Pair<Rule>) -> Built<(Ident, Expr)> {
        let mut inner = parts(pair);
        Ok((self.next_ident(&mut inner), self.next_expression(&mut inner)?))
    }

    fn declared(&mut self, pair: Pair<Rule>) -> Built<(Variable, Expr)> {
        self.named(pair).map(|(name, value)| (Variable { name, id: 0 }, value))
    }

    fn primary(&mut self, pair: Pair<Rule>) -> Built<Expr> {
        let (rule, span, text) = (pair.as_rule(), self.span(&pair), pair.as_str());
        if matches!(rule, Rule::choice | Rule::comprehension) {
            self.count_operators(&pair, parts(pair.clone()).count() / 2)?;
        }
        let mut inner = parts(pair);
        let kind = match rule {
            Rule::number => match text.replace('_', "").parse::<f64>() {
                Ok(number) if number.is_finite() => ExprKind::Number(number),
                _ => {
                    return Err(Diagnostic::new(
                        Error::invalid("this number is too large").hint("the largest is 1.8e308"),
                        span,
                    ));
                }
            },
            Rule::text => ExprKind::Text(unescape(text).into()),
            Rule::kw_true | Rule::kw_false => ExprKind::Truth(rule == Rule::kw_true),
            Rule::name => ExprKind::Name(text.into()),
            Rule::group => self.next_expression(&mut inner)?.kind,
            Rule::list => ExprKind::List(inner.map(|item| self.expression(item)).collect::<Built<_>>()?),
            Rule::record => ExprKind::Record(inner.map(|entry| self.named(entry)).collect::<Built<_>>()?),
            Rule::choice => {
                let mut inner = inner.rev().peekable();
                let mut no = self.next_expression(&mut inner)?;
                while inner.peek().is_some() {
                    let (yes, test) = (self.next_expression(&mut inner)?, self.next_expression(&mut inner)?);
                    no = Expr { span: test.span.to(no.span), kind: ExprKind::If(Box::new([test, yes, no])) };
                }
                no.kind
            }
            Rule::comprehension => {
                let item = self.next_expression(&mut inner.by_ref().rev())?;
                let clauses = inner.map(|clause| match clause.as_rule() {
                    Rule::filter => self.next_expression(&mut parts(clause)).map(Clause::Only),
                    _ => self.declared(clause).map(|(variable, list)| Clause::Each(variable, list)),
                });
                ExprKind::For(clauses.collect::<Built<_>>()?, Box::new(item))
            }
            _ => {
                let result = self.next_expression(&mut inner.by_ref().rev())?;
                ExprKind::Block(inner.map(|local| self.declared(local)).collect::<Built<_>>()?, Box::new(result))
            }
        };
        Ok(Expr { kind, span })
    }

    fn prefix(&mut self, operator: Pair<Rule>, operand: Expr) -> Expr {
        let span = self.span(&operator).to(operand.span);
        let kind = match operator.as_rule() {
            Rule::negate => ExprKind::Unary(Unary::Neg, Box::new(operand)),
            Rule::not => ExprKind::Unary(Unary::Not, Box::new(operand)),
            _ => {
                let parameters =
                    parts(operator).map(|name| (Variable { name: self.ident(&name), id: 0 }, None)).collect();
                ExprKind::Reference(Target::Function(self.add_function(None, parameters, operand, span)))
            }
        };
        Expr { kind, span }
    }

    fn postfix(&mut self, operand: Expr, operator: Pair<Rule>) -> Built<Expr> {
        let (rule, span) = (operator.as_rule(), operand.span.to(self.span(&operator)));
        let mut inner = parts(operator);
        let kind = match rule {
            Rule::field => ExprKind::Field(Box::new(operand), self.next_ident(&mut inner)),
            Rule::index => ExprKind::Index(Box::new([operand, self.next_expression(&mut inner)?])),
            _ => {
                let mut arguments: Vec<(Option<Ident>, Expr)> = Vec::new();
                for argument in inner {
                    let mut inner = parts(argument).rev();
                    let value = self.next_expression(&mut inner)?;
                    let label = inner.next().map(|label| self.ident(&label));
                    if label.is_none() && arguments.last().is_some_and(|(label, _)| label.is_some()) {
                        let error = Error::invalid("an argument without a name follows one with a name");
                        return Err(Diagnostic::new(
                            error.hint("move it to the front, or write `name: value`"),
                            value.span,
                        ));
                    }
                    arguments.push((label, value));
                }
                ExprKind::Call(Box::new(Call { callee: operand, arguments, site: String::new(), span }))
            }
        };
        Ok(Expr { kind, span })
    }
}

fn infix(left: Expr, rule: Rule, mut right: Expr) -> Built<Expr> {
    let span = left.span.to(right.span);
    let operator = match rule {
        Rule::pipe => {
            pipe(left, &mut right)?;
            return Ok(Expr { kind: right.kind, span });
        }
        Rule::range => Operator::Range,
        Rule::greater => Operator::Flipped(Binary::Less),
        Rule::greater_or_equal => Operator::Flipped(Binary::LessOrEqual),
        Rule::less => Operator::Plain(Binary::Less),
        Rule::less_or_equal => Operator::Plain(Binary::LessOrEqual),
        Rule::equal => Operator::Plain(Binary::Equal),
        Rule::not_equal => Operator::Plain(Binary::NotEqual),
        Rule::or => Operator::Plain(Binary::Or),
        Rule::and => Operator::Plain(Binary::And),
        Rule::add => Operator::Plain(Binary::Add),
        Rule::subtract => Operator::Plain(Binary::Sub),
        Rule::multiply => Operator::Plain(Binary::Mul),
        Rule::divide => Operator::Plain(Binary::Div),
        Rule::modulo => Operator::Plain(Binary::Mod),
        _ => Operator::Plain(Binary::Pow),
    };
    Ok(Expr { kind: ExprKind::Binary(operator, Box::new([left, right])), span })
}

/// Makes `value` the first argument of the call in `into`, which fields and indices may follow: `a |> f(b).c`.
fn pipe(value: Expr, into: &mut Expr) -> Built<()> {
    fn has_call(expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Field(inner, _) => has_call(inner),
            ExprKind::Index(inner) => has_call(&inner[0]),
            kind => matches!(kind, ExprKind::Call(_)),
        }
    }
    let (span, has_call) = (into.span, has_call(into));
    match &mut into.kind {
        ExprKind::Call(call) => call.arguments.insert(0, (None, value)),
        ExprKind::Field(inner, _) if has_call => pipe(value, inner)?,
        ExprKind::Index(inner) if has_call => pipe(value, &mut inner[0])?,
        ExprKind::Name(_) | ExprKind::Reference(_) | ExprKind::Field(..) | ExprKind::Index(_) => {
            let call = Call { callee: std::mem::take(into), arguments: vec![(None, value)], site: String::new(), span };
            *into = Expr { kind: ExprKind::Call(Box::new(call)), span };
        }
        _ => {
            let error = Error::invalid("the right side of `|>` must be a call or a function");
            return Err(Diagnostic::new(
                error.hint("`|>` binds more loosely than arithmetic: write `(a |> f(b)) + 1`"),
                span,
            ));
        }
    }
    Ok(())
}

/// Removes the quotes. Only `\"` and `\\` are escapes, so that a Windows path such as `data\new.csv` means what it says.
fn unescape(quoted: &str) -> String {
    let inner = &quoted[1..quoted.len() - 1];
    inner.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}
