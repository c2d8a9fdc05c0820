//! Resolves every name and checks every call, in branches and functions that never run too. What needs values, such
//! as sizes, is checked while the graph is built.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

use super::dependencies::{Reads, Uses};
use super::program::Module;
use super::syntax::{Call, Clause, Expr, ExprKind, FunctionId, Ident, StatementKind, Target, Variable, VariableId};
use super::{Diagnostic, Program, Signature, Span, Type, bind, mistakes};
use crate::Error;

type Names = BTreeMap<Arc<str>, (Target, Span)>;

/// Suggestions compare a name with all others, so only this many unknown names get one.
const MOST_SUGGESTIONS: usize = 100;

/// Resolves the whole program, and returns what each statement and function reads.
pub fn resolve(program: &mut Program, modules: &[Module], builtins: &[&Signature]) -> Reads {
    program.variables = program.statements.iter().map(|statement| statement.name.clone()).collect();
    let mut standard: Names = builtins
        .iter()
        .enumerate()
        .map(|(index, builtin)| (builtin.name.into(), (Target::Builtin(index), Span::default())))
        .collect();
    let mut scopes: Vec<Names> = modules.iter().map(|module| declarations(program, module, modules)).collect();
    for (module, scope) in modules.iter().zip(&mut scopes) {
        if program.sources[module.source].standard {
            standard.append(scope);
        }
    }
    let mut reads = Reads::new(program);
    for (module, scope) in modules.iter().zip(&scopes) {
        let mut checker = Checker {
            program,
            builtins,
            reads: &mut reads,
            standard: &standard,
            scope,
            incomplete: module.incomplete,
            own: None,
            locals: BTreeMap::new(),
            declared: Vec::new(),
            uses: Uses::default(),
            path: String::new(),
            calls: BTreeMap::new(),
        };
        module.functions.iter().for_each(|&id| checker.top_level(Target::Function(id)));
        module.statements.clone().for_each(|id| checker.top_level(Target::Variable(id)));
    }
    reads
}

/// A module's top-level names: its own, and the functions of the files that it uses.
fn declarations(program: &mut Program, module: &Module, modules: &[Module]) -> Names {
    let functions = |module: &Module| -> Vec<(Ident, Target)> {
        module
            .functions
            .iter()
            .filter_map(|&id| Some((program.functions[id].name.clone()?, Target::Function(id))))
            .collect()
    };
    let mut declared = functions(module);
    let bindings = module.statements.clone().filter(|&id| program.statements[id].binds());
    declared.extend(bindings.map(|id| (program.statements[id].name.clone(), Target::Variable(id))));
    declared.sort_by_key(|(name, _)| name.span);
    let own: BTreeSet<Arc<str>> = declared.iter().map(|(name, _)| name.text.clone()).collect();
    for &(used, span) in &module.uses {
        let brought = functions(&modules[used]).into_iter().filter(|(name, _)| !own.contains(&name.text));
        declared.extend(brought.map(|(name, target)| (Ident { span, ..name }, target)));
    }
    let broken = |target| matches!(target, Target::Variable(id) if matches!(program.statements[id].value.kind, ExprKind::Broken));
    let mut names = Names::new();
    for (name, target) in declared {
        let &mut (first, first_span) = names.entry(name.text.clone()).or_insert((target, name.span));
        if first != target && !broken(first) && !broken(target) {
            program.errors.push(twice(&name, first_span));
        }
    }
    names
}

fn twice(name: &Ident, first: Span) -> Diagnostic {
    let error = Error::invalid(format!("`{}` is defined twice", name.text))
        .hint("values never change: give one of them another name");
    Diagnostic::new(error, name.span).related(first, "first defined here")
}

struct Checker<'a> {
    program: &'a mut Program,
    builtins: &'a [&'a Signature],
    reads: &'a mut Reads,
    standard: &'a Names,
    scope: &'a Names,
    incomplete: bool,
    /// The top-level item being checked.
    own: Option<Target>,
    /// For each local name, its declarations from the outermost in.
    locals: BTreeMap<Arc<str>, Vec<(VariableId, Type)>>,
    declared: Vec<Arc<str>>,
    uses: Uses,
    /// The local bindings around this place, and how often each has called each function so far.
    path: String,
    calls: BTreeMap<String, usize>,
}

impl Checker<'_> {
    fn top_level(&mut self, item: Target) {
        self.own = Some(item);
        self.calls.clear();
        match item {
            Target::Function(id) => self.function(id),
            Target::Variable(id) => {
                let statement = &mut self.program.statements[id];
                let (mut value, mut kind) =
                    (take(&mut statement.value), std::mem::replace(&mut statement.kind, StatementKind::Let));
                self.uses = Uses::default();
                self.expr(&mut value);
                if let StatementKind::Assert(Some(text)) | StatementKind::Save(text) = &mut kind {
                    self.expr(text);
                }
                (self.program.statements[id].value, self.program.statements[id].kind) = (value, kind);
                self.reads.statements[id] = take(&mut self.uses);
            }
            Target::Builtin(_) => {}
        }
    }

    fn function(&mut self, id: FunctionId) {
        let (outer, first_inner, mark) = (take(&mut self.uses), self.program.variables.len(), self.declared.len());
        self.distinct(
            self.program.functions[id].parameters.iter().map(|(variable, _)| variable.name.clone()).collect(),
        );
        for index in 0..self.program.functions[id].parameters.len() {
            let (variable, default) = &mut self.program.functions[id].parameters[index];
            let (name, mut default) = (variable.name.clone(), default.as_mut().map(take));
            if let Some(default) = &mut default {
                self.bound(&name, default);
            }
            let mut variable = Variable { name, id: 0 };
            self.declare(&mut variable, Type::Any);
            self.program.functions[id].parameters[index] = (variable, default);
        }
        let mut body = take(&mut self.program.functions[id].body);
        self.expr(&mut body);
        self.program.functions[id].body = body;
        self.leave(mark);
        let mut inner = std::mem::replace(&mut self.uses, outer);
        inner.variables.retain(|&variable| variable < first_inner);
        self.uses.variables.extend(&inner.variables);
        self.reads.functions[id] = inner;
    }

    fn distinct(&mut self, names: Vec<Ident>) {
        let mut seen = BTreeMap::new();
        for name in names {
            if let Some(first) = seen.insert(name.text.clone(), name.span) {
                self.program.errors.push(twice(&name, first));
            }
        }
    }

    fn declare(&mut self, variable: &mut Variable, ty: Type) {
        variable.id = self.program.variables.len();
        self.program.variables.push(variable.name.clone());
        self.locals.entry(variable.name.text.clone()).or_default().push((variable.id, ty));
        self.declared.push(variable.name.text.clone());
    }

    /// Ends the scope of the variables declared since `mark`.
    fn leave(&mut self, mark: usize) {
        for name in self.declared.drain(mark..) {
            self.locals.get_mut(&name).and_then(Vec::pop);
        }
    }

    /// Checks the value of a local name, which is a step in the path of its random streams.
    fn bound(&mut self, name: &Ident, value: &mut Expr) -> Type {
        let length = self.path.len();
        self.path.extend([&name.text, "/"]);
        let ty = self.expr(value);
        self.path.truncate(length);
        ty
    }

    fn expr(&mut self, expr: &mut Expr) -> Type {
        match &mut expr.kind {
            ExprKind::Broken => Type::Any,
            ExprKind::Number(_) => Type::Number,
            ExprKind::Truth(_) => Type::Truth,
            ExprKind::Text(_) => Type::Text,
            ExprKind::Name(name) => {
                let found = self.look_up(&name.clone(), expr.span);
                expr.kind = found.map_or(ExprKind::Broken, |(target, _)| ExprKind::Reference(target));
                found.map_or(Type::Any, |(_, ty)| ty)
            }
            ExprKind::Reference(target) => {
                if let Target::Function(id) = *target {
                    self.function(id);
                    self.uses.functions.insert(id);
                }
                Type::Function
            }
            ExprKind::List(items) => self.all(items, Type::LIST),
            ExprKind::Record(entries) => {
                self.distinct(entries.iter().map(|(name, _)| name.clone()).collect());
                entries.iter_mut().for_each(|(name, value)| _ = self.bound(name, value));
                Type::Record
            }
            ExprKind::Unary(_, operand) | ExprKind::Field(operand, _) => {
                self.all(std::slice::from_mut(operand), Type::Any)
            }
            ExprKind::Binary(_, parts) | ExprKind::Index(parts) => self.all(&mut **parts, Type::Any),
            ExprKind::If(parts) => self.all(&mut **parts, Type::Any),
            ExprKind::Call(call) => self.call(call),
            ExprKind::For(clauses, item) => {
                let mark = self.declared.len();
                for clause in clauses {
                    let (Clause::Each(_, value) | Clause::Only(value)) = clause;
                    self.expr(value);
                    if let Clause::Each(variable, _) = clause {
                        self.declare(variable, Type::Any);
                    }
                }
                self.expr(item);
                self.leave(mark);
                Type::LIST
            }
            ExprKind::Block(locals, result) => {
                let mark = self.declared.len();
                for (variable, value) in locals {
                    let ty = self.bound(&variable.name, value);
                    self.declare(variable, ty);
                }
                let ty = self.expr(result);
                self.leave(mark);
                ty
            }
        }
    }

    fn all(&mut self, parts: &mut [Expr], ty: Type) -> Type {
        parts.iter_mut().for_each(|part| _ = self.expr(part));
        ty
    }

    fn look_up(&mut self, name: &str, span: Span) -> Option<(Target, Type)> {
        let local = self.locals.get(name).and_then(|declarations| declarations.last());
        let standard = self.standard.get(name).map(|&(target, _)| target);
        // A binding's own right-hand side still sees the built-in that it shadows.
        let own = self
            .scope
            .get(name)
            .map(|&(target, _)| target)
            .filter(|&target| Some(target) != self.own || standard.is_none());
        let Some(target) = local.map(|&(id, _)| Target::Variable(id)).or(own).or(standard) else {
            self.report_unknown(name, span);
            return None;
        };
        self.program.references.push((span, target));
        let ty = match target {
            Target::Variable(id) => {
                self.uses.variables.insert(id);
                local.map_or(Type::Any, |&(_, ty)| ty)
            }
            Target::Function(id) => {
                self.uses.functions.insert(id);
                Type::Function
            }
            Target::Builtin(index) if self.builtins[index].constant => self.builtins[index].returns,
            Target::Builtin(_) => Type::Function,
        };
        Some((target, ty))
    }

    fn report_unknown(&mut self, name: &str, span: Span) {
        if self.incomplete || self.program.errors.len() > MOST_SUGGESTIONS {
            return;
        }
        let line = self.program.sources[span.source()].text[..span.range().start].rsplit('\n').next().unwrap_or("");
        let known = self.declared.iter().chain(self.scope.keys()).chain(self.standard.keys());
        let error = mistakes::unknown_name(name, line, known.map(|name| &**name));
        self.program.errors.push(Diagnostic::new(error, span));
    }

    fn call(&mut self, call: &mut Call) -> Type {
        let callee = match &call.callee.kind {
            ExprKind::Name(name) => name,
            ExprKind::Field(_, name) => &name.text,
            _ => "",
        };
        let site = format!("{}{callee}", self.path);
        let earlier = self.calls.entry(site.clone()).and_modify(|count| *count += 1).or_default();
        call.site = format!("{site}#{earlier}");
        self.expr(&mut call.callee);
        let types: Vec<Type> = (call.arguments.iter_mut())
            .map(|(label, value)| match label {
                Some(label) => self.bound(label, value),
                None => self.expr(value),
            })
            .collect();
        let (bound, builtin) = match call.callee.kind {
            ExprKind::Reference(Target::Function(id)) => {
                let function = &self.program.functions[id];
                (bind(function.title(), function.shape(), true, call.labels()), None)
            }
            ExprKind::Reference(Target::Builtin(index)) if !self.builtins[index].constant => {
                let builtin = self.builtins[index];
                (bind(builtin.name, builtin.shape(), builtin.random, call.labels()), Some(builtin))
            }
            _ => return Type::Any,
        };
        match bound {
            Err(mistakes) => {
                let located =
                    mistakes.into_iter().map(|(error, span)| Diagnostic::new(error, span.unwrap_or(call.span)));
                self.program.errors.extend(located);
            }
            Ok(binding) => {
                let parameters = builtin
                    .iter()
                    .flat_map(|builtin| builtin.parameters.iter().map(|parameter| (builtin.name, parameter)));
                for ((callee, parameter), source) in parameters.zip(binding.sources) {
                    if let Some(position) = source.filter(|&position| !parameter.admits(types[position])) {
                        let error = parameter.blame(callee, parameter.accepts.mismatch(types[position]));
                        self.program.errors.push(Diagnostic::new(error, call.arguments[position].1.span));
                    }
                }
            }
        }
        builtin.map_or(Type::Any, |builtin| builtin.returns)
    }
}
