//! Finds unknown variables and functions in every branch of a script, before any of it runs.

use indexmap::IndexSet;
use rhai::{ASTNode, Expr, FnCallExpr, Position, ScriptFuncDef, Stmt};

use super::{Script, body};
use crate::{Error, Result, words};

/// The functions that Rhai's evaluator provides itself.
const KEYWORDS: [&str; 8] = ["print", "debug", "type_of", "Fn", "call", "is_shared", "is_def_fn", "is_def_var"];

impl Script {
    pub(super) fn check_names(&self) -> Result<()> {
        let registered = self.engine.collect_fn_metadata(None, |function| Some(function.metadata.name.clone()), true);
        let known = registered.iter().map(|name| name.as_str()).chain(self.function_names()).chain(KEYWORDS).collect();
        self.functions().iter().try_for_each(|function| self.check_function(function, &known))
    }

    fn check_function(&self, function: &ScriptFuncDef, functions: &IndexSet<&str>) -> Result<()> {
        let mut variables: Vec<String> = function.params.iter().map(ToString::to_string).collect();
        // A closure's captured variables have no place in its own scope.
        let is_closure = function.name.starts_with("anon$");
        let mut found: Option<(Error, Position)> = None;
        let mut visit = |path: &[ASTNode]| {
            match path.last() {
                Some(ASTNode::Stmt(Stmt::Var(declaration, ..))) => variables.push(declaration.0.name.to_string()),
                Some(
                    ASTNode::Stmt(Stmt::FnCall(call, position))
                    | ASTNode::Expr(Expr::FnCall(call, position) | Expr::MethodCall(call, position)),
                ) => found = unknown_function(call, functions).map(|error| (error, *position)),
                Some(ASTNode::Expr(Expr::Variable(variable, None, position))) if variable.0.is_none() && !is_closure => {
                    let name = variable.1.as_str();
                    if !self.constants.contains_key(name) && !self.function_names().contains(&name) {
                        let known = variables.iter().chain(self.constants.keys()).map(String::as_str);
                        found = Some((words::unknown("variable", name, known), *position));
                    }
                }
                _ => {}
            }
            found.is_none()
        };
        body(function).iter().all(|statement| statement.walk(&mut Vec::new(), &mut visit));
        found.map_or(Ok(()), |(error, position)| Err(self.source.at(error, position)))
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
