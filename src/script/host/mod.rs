//! A Rhai script in its sandbox.

mod datum;
mod discards;
mod errors;
mod names;
mod sandbox;
mod spelling;

use indexmap::IndexMap;
use rhai::{AST, CallFnOptions, Dynamic, Engine, Module, Position, Scope, ScriptFuncDef, ScriptFuncPayload, Stmt};

pub use datum::{Datum, Parameters};
pub use errors::Source;

use super::Draws;
use super::maths::CONSTANTS;
use crate::{Error, Result, words};

/// A compiled script. Its top-level constants are visible in its functions.
#[derive(Debug)]
pub struct Script {
    pub(super) source: Source,
    engine: Engine,
    ast: AST,
    pub(super) constants: IndexMap<String, Dynamic>,
}

/// A function of a script that takes arrays of numbers and then the parameters.
#[derive(Debug, Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'static str,
    pub returns: Returns<'a>,
}

/// What an [`Entry`] has to return.
#[derive(Debug, Clone, Copy)]
pub enum Returns<'a> {
    /// `true` or `false`, which come back as 1 and 0.
    Truth,
    /// One number for each of these names.
    Numbers(&'a [String]),
    /// One number or more.
    AnyNumbers,
}

/// The numbers that a call returned.
pub struct Returned {
    pub numbers: Vec<f64>,
    /// The first operation that made finite numbers into one that is not, in words, and its place.
    pub breakdown: Option<(String, Position)>,
}

impl Script {
    /// Compiles `text` and runs its top level. `name` is what errors call the file.
    pub fn compile(name: &str, text: &str) -> Result<Self> {
        let source = Source { name: name.into(), text: text.into() };
        let mut engine = sandbox::engine();
        let ast = spelling::parse(&mut engine, &source)?;
        let mut script = Self { source, engine, ast, constants: IndexMap::new() };
        script.define(CONSTANTS.iter().map(|&(name, value)| (name.into(), value.into())).collect());

        let mut scope = Scope::new();
        let (outcome, _) = sandbox::guarded(None, || script.engine.run_ast_with_scope(&mut scope, &script.ast));
        outcome.map_err(|error| script.runtime_error(&error, Position::START, None))?;
        script.define(scope.iter().map(|(name, _, value)| (name.into(), value)).collect());
        script.check_names()?;
        script.refuse_discarded_values()?;
        Ok(script)
    }

    /// Whether it has the function `name`. One that takes other arguments than these is an error.
    pub fn defines(&self, name: &str, arguments: &[&str]) -> Result<bool> {
        let fits = self.function(name, arguments.len()).is_some();
        match self
            .ast
            .iter_fn_def()
            .filter(|function| function.name == name)
            .min_by_key(|function| function.params.len())
        {
            Some(other) if !fits => {
                let error = Error::invalid(format!("`{name}` takes {}", words::count(other.params.len(), "argument")));
                let error = error.hint(format!("write `fn {name}({})`", arguments.join(", ")));
                Err(self.source.at(error, start(other)))
            }
            _ => Ok(fits),
        }
    }

    /// The names of its functions, in alphabetical order.
    pub fn function_names(&self) -> Vec<&str> {
        self.functions().iter().map(|function| function.name.as_str()).collect()
    }

    /// The value of a function that takes no arguments.
    pub fn evaluate(&self, name: &str) -> Result<Datum> {
        let (value, _) = self.run(name, Vec::new(), None, None)?;
        Datum::from_dynamic(&value).map_err(|error| self.at_result(error, name))
    }

    /// Interprets `entry`. Without `draws`, it may not call `uniform` or `normal`.
    pub fn call(
        &self,
        entry: Entry,
        arrays: &[&[f64]],
        parameters: &Parameters,
        draws: Option<&mut Draws>,
    ) -> Result<Returned> {
        let arrays = arrays.iter().map(|array| Dynamic::from_array(array.iter().map(|&x| x.into()).collect()));
        let arguments = arrays.chain([parameters.as_dynamic().clone()]).collect();
        let (value, breakdown) = self.run(entry.name, arguments, Some(parameters), draws)?;
        let numbers = match entry.returns {
            Returns::Truth => value.as_bool().ok().map(|truth| vec![f64::from(truth)]),
            _ => datum::numbers(&value),
        };
        let numbers = numbers.ok_or_else(|| entry.misfit(&datum::kind(&value)));
        let checked = numbers.and_then(|numbers| entry.check_length(numbers.len()).map(|()| numbers));
        Ok(Returned { numbers: checked.map_err(|error| self.at_result(error, entry.name))?, breakdown })
    }

    /// Points `error` at a place in the script.
    pub fn at(&self, error: Error, position: Position) -> Error {
        self.source.at(error, position)
    }

    /// Points `error` at the last statement of the function `name`.
    pub fn at_result(&self, error: Error, name: &str) -> Error {
        self.source.at(error, self.result_position(name))
    }

    pub(super) fn function(&self, name: &str, arguments: usize) -> Option<&ScriptFuncDef> {
        let mut functions = self.ast.iter_fn_def();
        functions
            .find(|function| function.params.len() == arguments && function.name == name)
            .map(|function| &**function)
    }

    pub(super) fn result_position(&self, name: &str) -> Position {
        let function = self.functions().into_iter().find(|function| function.name == name);
        function.map_or(Position::START, |function| body(function).last().map_or(start(function), Stmt::position))
    }

    /// In a fixed order, which Rhai's own table does not have.
    fn functions(&self) -> Vec<&ScriptFuncDef> {
        let mut functions: Vec<&ScriptFuncDef> = self.ast.iter_fn_def().map(|function| &**function).collect();
        functions.sort_by_key(|function| (&function.name, function.params.len()));
        functions
    }

    fn define(&mut self, constants: Vec<(String, Dynamic)>) {
        let mut module = Module::new();
        constants.iter().for_each(|(name, value)| _ = module.set_var(name, value.clone().into_read_only()));
        self.engine.register_global_module(module.into());
        self.constants.extend(constants);
    }

    fn run(
        &self,
        name: &str,
        arguments: Vec<Dynamic>,
        parameters: Option<&Parameters>,
        draws: Option<&mut Draws>,
    ) -> Result<(Dynamic, Option<(String, Position)>)> {
        let options = CallFnOptions::new().eval_ast(false);
        let call =
            || self.engine.call_fn_with_options::<Dynamic>(options, &mut Scope::new(), &self.ast, name, arguments);
        let (outcome, breakdown) = sandbox::guarded(draws, call);
        let value = outcome.map_err(|error| self.runtime_error(&error, self.result_position(name), parameters))?;
        Ok((value.flatten(), breakdown))
    }
}

impl Entry<'_> {
    pub(super) fn check_length(self, length: usize) -> Result<()> {
        match self.returns {
            Returns::Numbers(names) if names.len() != length => Err(self.misfit(&words::count(length, "number"))),
            Returns::AnyNumbers if length == 0 => Err(self.misfit("an empty array")),
            _ => Ok(()),
        }
    }

    fn misfit(self, got: &str) -> Error {
        let (wanted, hint) = match self.returns {
            Returns::Truth => ("`true` or `false`".into(), "end it with a comparison".into()),
            Returns::AnyNumbers => ("numbers".into(), "end it with an array such as `[x[0]]`".into()),
            Returns::Numbers(names) => {
                let hint = format!("return an array with one number for each of {}", words::list(names));
                (words::count(names.len(), "number"), hint)
            }
        };
        Error::invalid(format!("`{}` returns {got}, but must return {wanted}", self.name)).hint(hint)
    }
}

pub(super) fn body(function: &ScriptFuncDef) -> &[Stmt] {
    let ScriptFuncPayload::Statements(block) = &function.body;
    block.statements()
}

fn start(function: &ScriptFuncDef) -> Position {
    let ScriptFuncPayload::Statements(block) = &function.body;
    block.position()
}
