//! What a node's function can ask of the engine.

use std::path::Path;
use std::sync::Arc;

use super::eval::{Evaluator, Flow};
use super::job::{Invocation, Trail};
use super::loops::Repetition;
use super::place::Place;
use super::trace::Symbol;
use super::{FromValue, Function, Key, Settings, Shape, Value};
use crate::lang::{Diagnostic, Parameter, Severity};
use crate::math::Stream;
use crate::script::{Binary, Callback, Formula, Unary};
use crate::{Error, Result, files};

/// One call of a node.
pub struct Call<'a, 'p> {
    pub(super) evaluator: &'a mut Evaluator<'p>,
    pub(super) invocation: &'a Invocation<'p>,
    pub(super) arguments: &'a [Value],
    pub(super) trail: Trail,
    /// A mistake inside one of the user's functions, which has a better place than this call.
    pub(super) inner_mistake: Option<Option<Box<Diagnostic>>>,
}

impl Call<'_, '_> {
    /// The node's random stream. The node must be declared `random`, which makes the stream part of its key.
    pub fn stream(&self) -> Stream {
        assert!(self.invocation.spec.flags.random, "a node that draws must be declared `random`");
        self.invocation.stream
    }

    /// What the command line allows.
    pub fn settings(&self) -> &Settings {
        self.evaluator.shared.settings
    }

    /// The folder of the user's file that makes this call.
    pub fn folder(&self) -> &Path {
        let program = self.evaluator.program;
        &program.sources[self.invocation.place.users(program).span.source()].folder
    }

    /// Declares that the node is about to read a file. The file's contents become part of the result's key, and
    /// `--watch` and snapshots follow it.
    pub fn input(&mut self, path: &Path) -> Result<()> {
        if path.exists() && !path.is_file() {
            return Err(Error::invalid(format!("`{}` is not a file", path.display())).hint("name a regular file"));
        }
        let hash = files::hash(path);
        self.trail.inputs.push((path.to_owned(), Key(hash.as_ref().map_or([0; 32], |hash| *hash.as_bytes()))));
        hash.map(drop).map_err(|cause| files::unreadable(path, &cause))
    }

    /// Takes the next number, from 1, among this run's experiments on the outside plant in the arguments.
    pub fn experiment(&mut self) -> usize {
        self.evaluator.shared.next_experiment(super::job::outside_plant(self.arguments).unwrap_or_default())
    }

    /// Tells the user that a result may not mean what it seems to.
    pub fn warn(&mut self, text: impl Into<String>) {
        self.trail.remarks.push((Severity::Warning, text.into()));
    }

    /// Tells the user what the node chose or found.
    pub fn note(&mut self, text: impl Into<String>) {
        self.trail.remarks.push((Severity::Note, text.into()));
    }

    /// Leaves a line that is shown if the run stops to wait for a recording.
    pub fn status(&mut self, text: impl Into<String>) {
        self.trail.remarks.push((Severity::Status, text.into()));
    }

    /// Compiles one of the user's functions, called with arguments of these shapes.
    pub fn formula(&mut self, function: &Function, shapes: &[Shape]) -> Result<Formula> {
        let compiled = self.evaluator.compile(function, shapes, Place { call: None, ..self.invocation.place.clone() });
        self.keep_place(compiled)
    }

    /// Applies an operation to a number, to each item of a list, or to what varies inside a formula.
    pub fn unary(&mut self, op: Unary, x: &Value) -> Result<Value> {
        self.evaluator.unary(op, x)
    }

    /// Like [`Call::unary`], for two operands.
    pub fn binary(&mut self, op: Binary, a: &Value, b: &Value) -> Result<Value> {
        self.evaluator.binary(op, a, b)
    }

    /// Calls `callback` now if the arguments are numbers, and at every sample if they vary inside a formula.
    pub fn callback(&mut self, callback: Arc<dyn Callback>, arguments: &[Value]) -> Result<Vec<Value>> {
        self.evaluator.call_back(callback, arguments)
    }

    /// `row.name[shift]`, if `row` is the row argument of a formula.
    pub fn column(&mut self, row: &Value, name: &str, shift: i32) -> Option<Result<Value>> {
        matches!(row, Value::Symbol(Symbol::Row)).then(|| self.evaluator.column(name, shift.into()))
    }

    /// Counts work on this many items, one by one, towards the limit on evaluation.
    pub fn charge(&mut self, items: usize) {
        self.evaluator.steps += items / 2;
    }

    /// Unrolls a loop into the graph. For a structural node.
    pub fn repeat(&mut self, count: usize, first: Value, next: Function, until: Option<Function>) -> Result<Value> {
        let repetition = Repetition { count, next, until, stream: self.invocation.stream };
        let states = self.evaluator.repeat(repetition, first, self.invocation.place.clone());
        self.keep_place(states)
    }

    /// Applies `function` to what `value` is once that is known, without waiting for its parts, or for the value itself
    /// if its type is a kind of object. For a structural node.
    pub fn inspect(&mut self, value: Value, function: impl FnOnce(&Value) -> Value + 'static) -> Result<Value> {
        if !matches!(value, Value::Pending(_)) || matches!(value.ty(), crate::lang::Type::Object(_)) {
            return Ok(function(&value));
        }
        let (signature, place) = (&self.invocation.spec.signature, self.invocation.place.clone());
        let waits = vec![super::dag::Wait::Top(value)];
        let deferred = self
            .evaluator
            .defer(waits, signature.name.into(), signature.returns, place, |_, known, _| Ok(function(&known[0])));
        self.keep_place(deferred)
    }

    fn keep_place<T>(&mut self, result: Flow<T>) -> Result<T> {
        result.map_err(|mistake| {
            self.inner_mistake = Some(mistake);
            Error::invalid("a function has a mistake")
        })
    }
}

/// The arguments of a call before anything has run, for a node's sketch.
pub struct Preview<'a> {
    pub(super) parameters: &'a [Parameter],
    pub(super) values: &'a [Value],
}

impl Preview<'_> {
    /// The argument with this name, if it is known or has a stand-in, and converts.
    pub fn get<T: FromValue>(&self, name: &str) -> Option<T> {
        let position = self.parameters.iter().position(|parameter| parameter.name == name);
        let value = &self.values[position.expect("a sketch names its own node's parameters")];
        value.substitute(&|pending| pending.sketch.as_ref())?.cast().ok()
    }
}
