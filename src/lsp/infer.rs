//! The fields of a value, as far as its text and the declarations tell.

use std::collections::BTreeMap;

use super::tree;
use crate::data::{self, ReadOptions};
use crate::graph::{Kind, Spec};
use crate::lang::syntax::{Call, Expr, ExprKind, Ident, Target, VariableId};
use crate::lang::{Program, Span, Type};

/// One field that a value may have.
pub struct Member {
    pub name: String,
    pub doc: String,
    /// Where a record declares it.
    pub span: Option<Span>,
}

#[derive(Clone, Copy)]
enum Known<'p> {
    Declared(Type),
    /// What a node returns, with the call, from which a log's columns may be known.
    Made(Type, &'p Call),
    Record(&'p [(Ident, Expr)]),
    /// A list whose items are like this one.
    ListOf(&'p Expr),
}

pub struct Inference<'p> {
    program: &'p Program,
    values: BTreeMap<VariableId, &'p Expr>,
    /// Bindings in a cycle would be followed for ever.
    steps_left: usize,
}

impl<'p> Inference<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut values: BTreeMap<_, _> =
            program.statements.iter().map(|statement| &statement.value).enumerate().collect();
        tree::find(program, &mut |path| {
            if let ExprKind::Block(locals, _) = &path.last().kind {
                values.extend(locals.iter().map(|(variable, value)| (variable.id, value)));
            }
            false
        });
        Self { program, values, steps_left: 1000 }
    }

    /// The type of a variable, if it is plain to see.
    pub fn type_of(&mut self, id: VariableId) -> Option<Type> {
        match self.known(self.values.get(&id)?)? {
            Known::Declared(ty) | Known::Made(ty, _) => Some(ty).filter(|&ty| ty != Type::Any),
            Known::Record(_) => Some(Type::Record),
            Known::ListOf(_) => Some(Type::LIST),
        }
    }

    pub fn members(&mut self, owner: &'p Expr) -> Vec<Member> {
        let declared = |ty: Type| {
            let kind = if let Type::Object(name) = ty { Kind::named(name) } else { None };
            let fields = kind.into_iter().flat_map(|kind| kind.fields);
            fields.map(|field| Member { name: field.name.into(), doc: super::describe::field(field), span: None })
        };
        match self.known(owner) {
            Some(Known::Record(entries)) => {
                let member = |(name, _): &(Ident, Expr)| Member {
                    name: name.text.to_string(),
                    doc: self.program.sources[name.span.source()].doc_before(name.span.range().start),
                    span: Some(name.span),
                };
                entries.iter().map(member).collect()
            }
            Some(Known::Made(ty, call)) => {
                let columns = self.columns(call).unwrap_or_default().into_iter();
                columns
                    .map(|name| Member { name, doc: "A column of the log.".into(), span: None })
                    .chain(declared(ty))
                    .collect()
            }
            Some(Known::Declared(ty)) => declared(ty).collect(),
            _ => Vec::new(),
        }
    }

    fn known(&mut self, expr: &'p Expr) -> Option<Known<'p>> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let declared = |ty: Type| Some(Known::Declared(if let Type::Maybe(inner) = ty { *inner } else { ty }));
        match &expr.kind {
            ExprKind::Number(_) => declared(Type::Number),
            ExprKind::Text(_) => declared(Type::Text),
            ExprKind::Truth(_) => declared(Type::Truth),
            ExprKind::Record(entries) => Some(Known::Record(entries)),
            ExprKind::List(items) => items.first().map(Known::ListOf),
            ExprKind::For(_, item) => Some(Known::ListOf(item)),
            ExprKind::Block(_, result) => self.known(result),
            ExprKind::If(parts) => self.known(&parts[1]).or_else(|| self.known(&parts[2])),
            ExprKind::Reference(Target::Variable(id)) => self.known(self.values.get(id)?),
            ExprKind::Call(call) => match call.callee.kind {
                ExprKind::Reference(Target::Builtin(index)) => {
                    Some(Known::Made(Spec::all()[index].signature.returns, call))
                }
                ExprKind::Reference(Target::Function(id)) => self.known(&self.program.functions[id].body),
                _ => None,
            },
            ExprKind::Field(owner, name) => match self.known(owner)? {
                Known::Record(entries) => self.known(&entries.iter().find(|(entry, _)| entry.text == name.text)?.1),
                Known::Declared(Type::Object(kind)) | Known::Made(Type::Object(kind), _) => {
                    declared(Kind::named(kind)?.fields.iter().find(|field| *field.name == *name.text)?.ty)
                }
                _ => None,
            },
            ExprKind::Index(parts) if !matches!(parts[1].kind, ExprKind::Binary(..) | ExprKind::List(_)) => {
                match self.known(&parts[0])? {
                    Known::ListOf(item) => self.known(item),
                    Known::Declared(Type::List(item)) | Known::Made(Type::List(item), _) => declared(*item),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The columns of a log that a call reads from a file, perhaps through nodes that take a log and give one.
    fn columns(&mut self, call: &'p Call) -> Option<Vec<String>> {
        let ExprKind::Reference(Target::Builtin(index)) = call.callee.kind else { return None };
        let signature = &Spec::all()[index].signature;
        let mut first = &call.arguments.first()?.1;
        if signature.name != "read" {
            let keeps_columns =
                signature.name != "select" && signature.parameters.first()?.accepts == signature.returns;
            let Known::Made(_, inner) = self.known(first).filter(|_| keeps_columns)? else { return None };
            return self.columns(inner);
        }
        if let Some((_, chosen)) =
            call.arguments.iter().find(|(label, _)| label.as_ref().is_some_and(|label| &*label.text == "columns"))
        {
            let Known::Record(entries) = self.known(chosen)? else { return None };
            return Some(entries.iter().map(|(name, _)| name.text.to_string()).collect());
        }
        if let ExprKind::Reference(Target::Variable(id)) = first.kind {
            first = self.values.get(&id)?;
        }
        let ExprKind::Text(file) = &first.kind else { return None };
        let path = self.program.sources[first.span.source()].folder.join(&**file);
        data::read_names(&path, &ReadOptions::default()).ok()?
    }
}
