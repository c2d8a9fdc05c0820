//! Calls: of the program's own functions, which are inlined, and of built-ins, which are folded or become nodes.

use std::sync::Arc;

use super::dag::{Wait, Work};
use super::eval::{CALL_STEPS, Evaluator, Flow};
use super::job::Invocation;
use super::place::{Frame, Place};
use super::value::Callable;
use super::{Function, Key, Preview, Runs, Spec, Value};
use crate::caps::Cap;
use crate::lang::syntax::{self, ExprKind, FunctionId, Target};
use crate::lang::{Binding, Diagnostic, Parameter, STREAM, Type, bind};
use crate::math::Stream;
use crate::{Error, Result};

/// Calls in progress at once.
pub const CALL_DEPTH: Cap = Cap {
    what: "nested calls",
    most: 500,
    remedy: "a function that calls itself needs an `if` that ends the recursion; `repeat` runs long loops",
};
inventory::submit!(CALL_DEPTH);

impl<'p> Evaluator<'p> {
    pub fn call(&mut self, call: &'p syntax::Call, frame: &mut Frame<'p>) -> Flow<Value> {
        let callee = self.eval(&call.callee, frame)?;
        let arguments = call.arguments.iter().map(|(_, value)| self.eval(value, frame)).collect::<Flow<_>>()?;
        let draws = match &callee {
            Value::Function(Function(Callable::Builtin(index))) => {
                Spec::all()[*index].flags.random || Spec::all()[*index].runs == Runs::Structural
            }
            _ => true,
        };
        let stream = if draws { frame.stream.child(&call.site) } else { frame.stream };
        self.call_value(callee, arguments, Place { call: Some(call), ..frame.at(call.span) }, stream)
    }

    fn call_value(&mut self, callee: Value, arguments: Vec<Value>, place: Place<'p>, stream: Stream) -> Flow<Value> {
        match &callee {
            Value::Function(function) => self.apply(function, arguments, place, stream),
            Value::Pending(_) if callee.ty().overlaps(Type::Function) => self.defer(
                vec![Wait::Top(callee)],
                "call …".into(),
                Type::Any,
                place,
                move |this, mut known, place| this.call_value(known.remove(0), arguments, place, stream),
            ),
            _ => self.locate(&place, Err(self.not_a_function(&callee, &place))),
        }
    }

    fn not_a_function(&self, callee: &Value, place: &Place) -> Error {
        let variable = place.call.and_then(|call| match call.callee.kind {
            ExprKind::Reference(Target::Variable(id)) => Some(&*self.program.variables[id].text),
            _ => None,
        });
        let hint = match variable {
            Some(name) if Spec::all().iter().any(|spec| spec.signature.name == name) => {
                format!("your `{name}` hides the built-in of that name; call yours something else")
            }
            _ if matches!(callee.ty(), Type::List(_)) => "write `xs[0]` for the first item".into(),
            _ if callee.ty() == Type::Number => {
                "write `a * (b + c)` to multiply; a constant such as `pi` takes no brackets".into()
            }
            _ => "`at` evaluates a signal, and `predict` a model".into(),
        };
        Error::invalid(format!("{} is not a function", callee.describe())).hint(hint)
    }

    /// Calls a function. The arguments are labelled as in `place.call`, or else are positional.
    pub fn apply(
        &mut self,
        function: &Function,
        arguments: Vec<Value>,
        place: Place<'p>,
        stream: Stream,
    ) -> Flow<Value> {
        self.spend(&place, CALL_STEPS)?;
        let label = |position: usize| match place.call {
            Some(call) => (call.arguments[position].0.as_ref(), call.arguments[position].1.span),
            None => (None, place.span),
        };
        let labels = (0..arguments.len()).map(label);
        let bound = match &function.0 {
            Callable::Closure(id, _) => {
                bind(self.program.functions[*id].title(), self.program.functions[*id].shape(), true, labels)
            }
            Callable::Builtin(index) => {
                let signature = &Spec::all()[*index].signature;
                bind(signature.name, signature.shape(), signature.random, labels)
            }
        };
        let binding = bound.map_err(|mut mistakes| {
            let (error, span) = mistakes.remove(0);
            let error = if place.call.is_none() {
                error.hint(format!("it is called with {}", crate::words::count(arguments.len(), "argument")))
            } else {
                error
            };
            let place = Place { span: span.unwrap_or(place.span), ..place.clone() };
            Box::new(place.blame(self.program, error, None))
        })?;
        let stream = match binding.stream.map(|position| &arguments[position]) {
            None | Some(Value::None) => stream,
            Some(name) => {
                let name = name.cast::<String>().map_err(|error| {
                    error.context("`stream:` takes text that is known before the run").argument(STREAM)
                });
                self.shared.settings.named_stream(&self.locate(&place, name)?)
            }
        };
        match &function.0 {
            Callable::Closure(id, captured) => {
                self.inline(*id, &captured.contents, (binding, arguments), place, stream)
            }
            Callable::Builtin(index) => {
                let spec = Spec::all()[*index];
                let given = |source: &Option<usize>| source.map_or(Value::None, |position| arguments[position].clone());
                let values = binding.sources.iter().map(given).collect();
                self.builtin(Invocation { spec, sources: binding.sources, stream, place }, values)
            }
        }
    }

    fn inline(
        &mut self,
        id: FunctionId,
        captured: &[Value],
        (binding, arguments): (Binding, Vec<Value>),
        place: Place<'p>,
        stream: Stream,
    ) -> Flow<Value> {
        self.enforce(&place, CALL_DEPTH, place.depth + 1)?;
        let function = &self.program.functions[id];
        let variables = function.captures.iter().copied().zip(captured.iter().cloned()).collect();
        let mut frame = Frame { variables, stream, caller: Some(Arc::new(place)) };
        for ((variable, default), source) in function.parameters.iter().zip(binding.sources) {
            let value = match (source.map_or(Value::None, |position| arguments[position].clone()), default) {
                (Value::None, Some(default)) => self.eval(default, &mut frame)?,
                (value, _) => value,
            };
            frame.variables.push((variable.id, value));
        }
        self.eval(&function.body, &mut frame)
    }

    /// Folds a built-in, or adds a node for it.
    pub fn builtin(&mut self, invocation: Invocation<'p>, values: Vec<Value>) -> Flow<Value> {
        let spec = invocation.spec;
        let parameters = spec.signature.parameters;
        let values = invocation.with_defaults(values);
        spec.paths(&values).for_each(|path| _ = self.outcome.named.insert(path));
        if self.tracer.is_some() {
            let allowed = allowed_in_formula(spec, &values);
            allowed.map_err(|error| invocation.blame(self.program, error))?;
        }
        let structural = spec.runs == Runs::Structural;
        let awaited = |parameter: &Parameter, value: &Value| match value {
            _ if !structural => value.traits().pending,
            Value::Pending(_) => !matches!(parameter.accepts, Type::Any | Type::Maybe(Type::Any)),
            _ => false,
        };
        let known = !parameters.iter().zip(&values).any(|(parameter, value)| awaited(parameter, value));
        if known && (self.tracer.is_some() || !spec.runs.on_worker()) {
            return self.fold(&invocation, &values);
        }
        let mistakes: Vec<Diagnostic> = (parameters.iter().zip(spec.arguments).zip(&values))
            .filter_map(|((parameter, argument), value)| {
                let checked = if value.traits().pending { fits(parameter, value) } else { (argument.check)(value) };
                checked.err().map(|error| *invocation.blame(self.program, parameter.blame(spec.signature.name, error)))
            })
            .collect();
        if !mistakes.is_empty() {
            mistakes.into_iter().for_each(|mistake| self.report(mistake));
            return Err(None);
        }
        let sketch = spec.sketch.map(|sketch| sketch(&Preview { parameters, values: &values })).transpose();
        let sketch = sketch.map_err(|error| invocation.blame(self.program, error))?.flatten();
        let waits = parameters.iter().zip(values).map(|(parameter, value)| match value {
            _ if !structural => Wait::Whole(value),
            _ if awaited(parameter, &value) => Wait::Top(value),
            _ => Wait::Not(value),
        });
        let (waits, place) = (waits.collect(), invocation.place.clone());
        let label = if spec.signature.name == "repeat" { "repeat …" } else { spec.signature.name };
        self.add_node(Work::Invoke(invocation), waits, label.into(), (spec.signature.returns, sketch), place)
    }

    /// Runs a built-in here and now.
    pub fn fold(&mut self, invocation: &Invocation<'p>, values: &[Value]) -> Flow<Value> {
        let (value, trail) = invocation.run(self, values)?;
        if invocation.spec.runs != Runs::Structural {
            if value.traits().objects {
                trail.mix_into(Key::of_node(self.program, invocation.spec, values, invocation.stream)).stamp(&value);
            }
            let bulk = values.iter().chain([&value]).map(|value| value.traits().size).max();
            self.spend(&invocation.place, bulk.unwrap_or(0) / 16)?;
        }
        self.absorb(trail, &invocation.place);
        self.admit(&invocation.place, value)
    }
}

fn allowed_in_formula(spec: &Spec, values: &[Value]) -> Result<()> {
    let name = spec.signature.name;
    if spec.flags.random {
        return Err(Error::invalid(format!("`{name}` draws random numbers, which a per-sample formula cannot do"))
            .hint("draw once outside the formula, with `let`; for a new draw at every sample use `white_noise`"));
    }
    if !spec.flags.formulas && values.iter().any(Value::is_symbolic) {
        return Err(Error::invalid(format!("`{name}` cannot take a value that varies from sample to sample"))
            .hint("call it outside the formula, with `let`"));
    }
    Ok(())
}

/// Checks as much of an argument as is known.
fn fits(parameter: &Parameter, value: &Value) -> Result<()> {
    if !parameter.admits(value.ty()) {
        return Err(parameter.accepts.mismatch(value.describe()));
    }
    let (Type::List(item) | Type::Maybe(&Type::List(item))) = parameter.accepts else { return Ok(()) };
    match value.parts().enumerate().find(|(_, part)| !item.overlaps(part.ty())) {
        Some((index, part)) => Err(item.mismatch(part.describe()).context(format_args!("item {index}"))),
        None => Ok(()),
    }
}
