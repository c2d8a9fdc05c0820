//! The syntax tree. The parser builds it, and the checker fills in what each name refers to.

use std::sync::Arc;

use super::Span;
use crate::script::{Binary, Unary};

/// The number of a variable. A top-level binding has its statement's index; the rest are numbered in the order that
/// they come into scope, so a frame's variables are always sorted.
pub type VariableId = usize;

/// The position of a function in its program's list.
pub type FunctionId = usize;

/// A word in the source.
#[derive(Debug, Clone)]
pub struct Ident {
    /// The word.
    pub text: Arc<str>,
    /// Its place.
    pub span: Span,
}

/// A top-level statement other than `fn` and `use`.
#[derive(Debug)]
pub struct Statement {
    /// What it does with its value.
    pub kind: StatementKind,
    /// The name that it binds; for `assert` and `save`, the keyword.
    pub name: Ident,
    /// The value.
    pub value: Expr,
    /// The whole statement.
    pub span: Span,
    /// The top-level bindings that it reads, directly or through functions, sorted.
    pub needs: Vec<VariableId>,
}

/// What a statement does with its value.
#[derive(Debug)]
pub enum StatementKind {
    /// Names it.
    Let,
    /// Names it, unless the command line gives another.
    Param,
    /// Names it and makes it a result.
    Report,
    /// Requires it to be true, with an optional message.
    Assert(Option<Expr>),
    /// Writes it to the file with this name.
    Save(Expr),
}

impl Statement {
    /// Whether other statements can refer to it.
    pub fn binds(&self) -> bool {
        matches!(self.kind, StatementKind::Let | StatementKind::Param | StatementKind::Report)
    }
}

/// A named function or a `|x| …`.
#[derive(Debug)]
pub struct Function {
    /// Its name, if it is declared with `fn`.
    pub name: Option<Ident>,
    /// Its parameters, with their defaults.
    pub parameters: Vec<(Variable, Option<Expr>)>,
    /// What it returns.
    pub body: Expr,
    /// The whole function.
    pub span: Span,
    /// The outer variables that it reads, directly or through other functions, sorted.
    pub captures: Vec<VariableId>,
    /// A hash of its text and that of every function that it reaches.
    pub fingerprint: [u8; 32],
}

impl Function {
    /// What to call it in messages.
    pub fn title(&self) -> &str {
        self.name.as_ref().map_or("|…|", |name| &name.text)
    }

    /// Each parameter's name, and whether every call must give it.
    pub fn shape(&self) -> impl Iterator<Item = (&str, bool)> + Clone {
        self.parameters.iter().map(|(variable, default)| (&*variable.name.text, default.is_none()))
    }
}

/// The declaration of a local variable.
#[derive(Debug)]
pub struct Variable {
    /// Its name.
    pub name: Ident,
    /// Its number.
    pub id: VariableId,
}

/// An expression and its place.
#[derive(Debug, Default)]
pub struct Expr {
    /// What it is.
    pub kind: ExprKind,
    /// Its place.
    pub span: Span,
}

/// The forms of expression.
#[derive(Debug, Default)]
pub enum ExprKind {
    /// One with a mistake that has been reported.
    #[default]
    Broken,
    /// `1.5`
    Number(f64),
    /// `true`
    Truth(bool),
    /// `"text"`
    Text(Arc<str>),
    /// A name as written. The checker replaces it with a `Reference`.
    Name(Arc<str>),
    /// What a name or a `|x| …` stands for.
    Reference(Target),
    /// `[a, b]`
    List(Vec<Expr>),
    /// `{a: 1}`
    Record(Vec<(Ident, Expr)>),
    /// `-a` or `!a`
    Unary(Unary, Box<Expr>),
    /// `a + b` and its kin
    Binary(Operator, Box<[Expr; 2]>),
    /// `r.a`
    Field(Box<Expr>, Ident),
    /// `xs[i]`
    Index(Box<[Expr; 2]>),
    /// `f(a, name: b)`
    Call(Box<Call>),
    /// `if test { yes } else { no }`
    If(Box<[Expr; 3]>),
    /// `[for a in xs: item]`
    For(Vec<Clause>, Box<Expr>),
    /// `{ let a = 1 return result }`
    Block(Vec<(Variable, Expr)>, Box<Expr>),
}

/// What a name refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// A binding, parameter or loop variable.
    Variable(VariableId),
    /// A function written in the language.
    Function(FunctionId),
    /// The built-in at this position in the list that the program was checked against.
    Builtin(usize),
}

/// One part of a comprehension.
#[derive(Debug)]
pub enum Clause {
    /// `a in xs`
    Each(Variable, Expr),
    /// `if test`
    Only(Expr),
}

/// A call.
#[derive(Debug)]
pub struct Call {
    /// What is called.
    pub callee: Expr,
    /// The arguments, those with a label last.
    pub arguments: Vec<(Option<Ident>, Expr)>,
    /// This call's step in the path that names a random stream. It does not change when other bindings do.
    pub site: String,
    /// The whole call, without any piped argument.
    pub span: Span,
}

impl Call {
    /// Each argument's label and place.
    pub fn labels(&self) -> impl Iterator<Item = (Option<&Ident>, Span)> + Clone {
        self.arguments.iter().map(|(label, value)| (label.as_ref(), value.span))
    }
}

/// An operator between two expressions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    /// One that the tape has too.
    Plain(Binary),
    /// The same with its operands exchanged: `a > b` is `b < a`.
    Flipped(Binary),
    /// `a..b`
    Range,
}
