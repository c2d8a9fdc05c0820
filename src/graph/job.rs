//! One run of a built-in: its key, the cache, and what it leaves behind beside its value.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use super::eval::{Evaluator, Flow};
use super::place::Place;
use super::{Call, Key, Runs, Settings, Spec, Value, digest};
use crate::Error;
use crate::lang::{Diagnostic, Program, Severity};
use crate::math::Stream;

/// What every thread of a run can see.
pub struct Shared<'p> {
    pub program: &'p Program,
    pub settings: &'p Settings,
    /// How many experiments each outside plant has had.
    pub experiments: Mutex<BTreeMap<String, usize>>,
}

impl Shared<'_> {
    pub fn next_experiment(&self, plant: String) -> usize {
        let mut counts = self.experiments.lock().expect("no panic can happen under this lock");
        *counts.entry(plant).and_modify(|count| *count += 1).or_insert(1)
    }
}

/// What a node did beside computing its value.
#[derive(Default)]
pub struct Trail {
    pub remarks: Vec<(Severity, String)>,
    pub inputs: Vec<(PathBuf, Key)>,
}

impl Trail {
    pub fn mix_into(&self, key: Key) -> Key {
        self.inputs.iter().fold(key, |key, (_, contents)| key.with(&contents.0))
    }
}

/// A call of a built-in, without its arguments.
pub struct Invocation<'p> {
    pub spec: &'static Spec,
    /// For each parameter, the position of its argument as written.
    pub sources: Vec<Option<usize>>,
    pub stream: Stream,
    pub place: Place<'p>,
}

/// What a worker sends back.
pub struct Finished {
    pub result: Flow<(Value, Trail)>,
    /// The files that it read, even if it then failed.
    pub inputs: BTreeMap<PathBuf, Key>,
    pub from_cache: bool,
    pub seconds: f64,
    pub digest: Option<Key>,
}

/// What identifies the outside plant among a node's arguments, if there is one.
pub fn outside_plant(arguments: &[Value]) -> Option<String> {
    arguments.iter().find_map(|argument| if let Value::Object(held) = argument { held.outside() } else { None })
}

impl<'p> Invocation<'p> {
    pub fn blame(&self, program: &Program, error: Error) -> Box<Diagnostic> {
        let parameter =
            self.spec.signature.parameters.iter().position(|parameter| Some(parameter.name) == error.argument);
        Box::new(self.place.blame(program, error, parameter.and_then(|parameter| self.sources[parameter])))
    }

    /// Puts each parameter's default in place of `none`.
    pub fn with_defaults(&self, mut values: Vec<Value>) -> Vec<Value> {
        for (value, argument) in values.iter_mut().zip(self.spec.arguments) {
            if let Value::None = value {
                *value = (argument.default)();
            }
        }
        values
    }

    /// Runs the node's function.
    pub fn run(&self, evaluator: &mut Evaluator<'p>, arguments: &[Value]) -> Flow<(Value, Trail)> {
        let name = self.spec.signature.name;
        let mut call = Call { evaluator, invocation: self, arguments, trail: Trail::default(), inner_mistake: None };
        let result = catch_unwind(AssertUnwindSafe(|| (self.spec.run)(&mut call, arguments))).unwrap_or_else(|_| {
            Err(Error::failed(format!("internal error in `{name}`"))
                .hint("this is a fault in atg; please report it with the pipeline"))
        });
        let Call { trail, inner_mistake, .. } = call;
        evaluator.outcome.inputs.extend(trail.inputs.iter().cloned());
        let error = match result {
            Ok(value) if self.spec.runs == Runs::Structural || !value.any_number(f64::is_nan) => {
                return Ok((value, trail));
            }
            Ok(_) => Error::failed(format!("the result of `{name}` is not a number"))
                .hint("check that its data is not empty or constant"),
            Err(error) => error,
        };
        Err(inner_mistake.unwrap_or_else(|| Some(self.blame(evaluator.program, error))))
    }

    /// Computes the node on a worker thread, or takes it from the cache.
    pub fn work(&self, shared: &'p Shared<'p>, arguments: &[Value]) -> Finished {
        let started = Instant::now();
        let key = Key::of_node(shared.program, self.spec, arguments, self.stream);
        let outside = self.spec.runs == Runs::Experiment && outside_plant(arguments).is_some();
        let cache = shared
            .settings
            .cache
            .as_deref()
            .filter(|_| matches!(self.spec.runs, Runs::Cached | Runs::Experiment) && !outside);
        let stored = cache.and_then(|cache| cache.load(key));
        let from_cache = stored.is_some();
        let mut evaluator = Evaluator::new(shared);
        let result = match stored {
            Some((value, remarks)) => Ok((value, Trail { remarks, inputs: Vec::new() })),
            None => self.run(&mut evaluator, arguments),
        };
        if let Ok((value, trail)) = &result {
            // What an outside plant answers is no function of the question, so later nodes are keyed by the answer.
            (if outside { digest(value) } else { trail.mix_into(key) }).stamp(value);
            if let Some(cache) = cache.filter(|_| !from_cache && evaluator.outcome.inputs.is_empty()) {
                cache.store(key, value, &trail.remarks);
            }
        }
        let digest = result.as_ref().ok().filter(|_| shared.settings.digest_nodes).map(|(value, _)| digest(value));
        Finished {
            result,
            inputs: evaluator.outcome.inputs,
            from_cache,
            seconds: started.elapsed().as_secs_f64(),
            digest,
        }
    }
}

impl Evaluator<'_> {
    /// Passes a node's remarks on to the user.
    pub fn absorb(&mut self, trail: Trail, place: &Place) {
        for (severity, text) in trail.remarks {
            self.report(place.remark(self.program, severity, text));
        }
    }
}
