//! Finds unknown variables and functions in every branch of a script, before any of it runs.

use indexmap::IndexSet;
use rhai::{ASTNode, Expr, FnCallExpr, Position, ScriptFuncDef, Stmt};

use super::{Script, body, start};
use crate::{Error, Result, words};

/// The functions that Rhai's evaluator provides itself.
const KEYWORDS: [&str; 9] =
    ["curry", "print", "debug", "type_of", "Fn", "call", "is_shared", "is_def_fn", "is_def_var"];

impl Script {
    pub(super) fn check_names(&self) -> Result<()> {
        let registered = self.engine.collect_fn_metadata(None, |function| Some(function.metadata.name.clone()), true);
        let known = registered.iter().map(|name| name.as_str()).chain(self.function_names()).chain(KEYWORDS).collect();
        self.functions().iter().try_for_each(|function| self.check_function(function, &known))
    }

    /// Refuses a function that nothing calls and that looks like one of the `optional` entries, such as `outputs` for
    /// `output`: the script would run without it.
    pub fn refuse_near_misses(&self, optional: &[(&str, &[&str])], defined: &[&str]) -> Result<()> {
        let mut used = IndexSet::new();
        self.ast.walk(&mut |path: &[ASTNode]| {
            match path.last() {
                Some(ASTNode::Expr(Expr::Variable(variable, ..))) => used.insert(variable.1.clone()),
                node => node.and_then(as_call).is_some_and(|(call, _)| used.insert(call.name.clone())),
            };
            true
        });
        for function in self.functions().into_iter().filter(|function| !used.contains(&function.name)) {
            let fitting = optional
                .iter()
                .filter(|(name, arguments)| arguments.len() == function.params.len() && !defined.contains(name));
            if let Some(meant) = words::nearest(&function.name, fitting.map(|entry| entry.0)) {
                let error = Error::invalid(format!("nothing calls `{}`", function.name));
                return Err(self.source.at(error.hint(format!("did you mean `{meant}`?")), start(function)));
            }
        }
        Ok(())
    }

    fn check_function(&self, function: &ScriptFuncDef, functions: &IndexSet<&str>) -> Result<()> {
        let mut variables: Vec<String> = function.params.iter().map(ToString::to_string).collect();
        // A closure's captured variables have no place in its own scope.
        let is_closure = function.name.starts_with("anon$");
        let mut found: Option<(Error, Position)> = None;
        let mut visit = |path: &[ASTNode]| {
            match path.last() {
                Some(ASTNode::Stmt(Stmt::Var(declaration, ..))) => variables.push(declaration.0.name.to_string()),
                Some(ASTNode::Expr(Expr::Variable(variable, None, position)))
                    if variable.0.is_none() && !is_closure =>
                {
                    let name = variable.1.as_str();
                    if !self.constants.contains_key(name) && !self.function_names().contains(&name) {
                        let known = variables.iter().chain(self.constants.keys()).map(String::as_str);
                        found = Some((words::unknown("variable", name, known), *position));
                    }
                }
                node => {
                    if let Some((call, position)) = node.and_then(as_call) {
                        found = unknown_function(call, functions).map(|error| (error, position));
                    }
                }
            }
            found.is_none()
        };
        body(function).iter().all(|statement| statement.walk(&mut Vec::new(), &mut visit));
        found.map_or(Ok(()), |(error, position)| Err(self.source.at(error, position)))
    }
}

pub(super) fn as_call<'a>(node: &ASTNode<'a>) -> Option<(&'a FnCallExpr, Position)> {
    match *node {
        ASTNode::Stmt(Stmt::FnCall(call, position))
        | ASTNode::Expr(Expr::FnCall(call, position) | Expr::MethodCall(call, position)) => Some((call, *position)),
        _ => None,
    }
}

fn unknown_function(call: &FnCallExpr, known: &IndexSet<&str>) -> Option<Error> {
    let name = call.name.as_str();
    if call.is_operator_call() || known.contains(name) {
        return None;
    }
    if name == "log" {
        let error = Error::invalid("`log` is the natural logarithm to some, and of base 10 in Rhai");
        return Some(error.hint("write `ln(x)` or `log10(x)`"));
    }
    let hint = match words::nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "a script has its own functions, the usual maths, arrays and maps, but no files or clock".into(),
    };
    Some(Error::invalid(format!("unknown function `{name}`")).hint(hint))
}
