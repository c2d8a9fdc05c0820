//! Plants that a Rhai script defines.

mod description;
mod integrator;
mod interpreted;

use std::cell::RefCell;
use std::sync::Arc;

use indexmap::IndexMap;

use self::description::Description;
use super::compiled::Compiled;
use super::{Dynamics, Kind, Plant, Rollouts, channel_names, position};
use crate::data::Roles;
use crate::math::Random;
use crate::script::{Builder, Datum, Draws, Entry, Parameters, Reg, Returns, Scalar, Script, Slow, Symbol};
use crate::{Error, Fault, Result, words};

/// The functions that a script may define besides `describe`, with their arguments.
const FUNCTIONS: [(&str, &[&str]); 5] = [
    ("step", &["x", "u", "p"]),
    ("derivative", &["x", "u", "p"]),
    ("init", &["p"]),
    ("output", &["x", "p"]),
    ("done", &["x", "p"]),
];

#[derive(Debug, Clone)]
pub(super) struct Scripted {
    script: Arc<Script>,
    description: Description,
    parameters: Parameters,
    /// Which of `FUNCTIONS` the script has.
    defined: Vec<&'static str>,
    substeps: usize,
    /// The names of what `output` returns; empty without it.
    computed: Vec<String>,
    /// The states that are measured, after the results of `output`.
    observed: Vec<usize>,
    /// `None` for a plant that was asked to run in the interpreter.
    code: Option<Result<Arc<Compiled>, Slow>>,
}

impl Plant {
    /// The plant that a Rhai script defines, with some of its parameters changed. `name` is what errors call the file.
    pub fn from_script(name: &str, text: &str, changes: &[(String, Datum)]) -> Result<Self> {
        let script = Script::compile(name, text)?;
        let defined = defined_functions(&script)?;
        let described = |error| script.at_result(error, "describe");
        let mut description = Description::new(script.evaluate("describe")?).map_err(described)?;
        if description.substeps.is_some() && defined.contains(&"step") {
            let error = Error::invalid("`substeps` has no effect on a script with `step`");
            return Err(described(error.hint("remove it, or give the rate of change in `derivative`")));
        }
        for (name, value) in changes {
            description.set(name, value.clone()).map_err(|error| error.argument("params"))?;
        }
        let mut scripted = Scripted {
            script: Arc::new(script),
            parameters: Parameters::new(description.params.clone()),
            substeps: description.substeps.unwrap_or(1),
            description,
            defined,
            computed: Vec::new(),
            observed: Vec::new(),
            code: None,
        };
        let start = scripted.init(None)?;
        let roles = scripted.assign_roles(&start)?;
        scripted.try_once(&start)?;
        scripted.code = Some(scripted.compile()?);
        let (script, dt) = (Arc::clone(&scripted.script), scripted.description.dt);
        Self::new(dt, roles, Kind::Script(Arc::new(scripted))).map_err(|error| script.at_result(error, "describe"))
    }

    /// The line that keeps a script in the interpreter, if there is one.
    pub fn slow(&self) -> Option<&Slow> {
        self.script()?.code.as_ref()?.as_ref().err()
    }

    /// A script's parameters.
    pub fn parameters(&self) -> Option<&IndexMap<String, Datum>> {
        self.script().map(|scripted| scripted.parameters.values())
    }

    /// The same plant, run by the Rhai interpreter. It is far slower and gives the same bits.
    pub fn interpreted(&self) -> Self {
        let interpreted = |scripted: &Scripted| Kind::Script(Arc::new(Scripted { code: None, ..scripted.clone() }));
        Self { kind: self.script().map_or_else(|| self.kind.clone(), interpreted), ..self.clone() }
    }

    /// The same script with other parameters. It keeps its substeps, so that it is smooth in them.
    pub(super) fn with_parameters(&self, changes: &[(String, Datum)]) -> Result<Self> {
        let Some(mut scripted) = self.script().cloned() else { return Ok(self.clone()) };
        changes.iter().try_for_each(|(name, value)| scripted.description.set(name, value.clone()))?;
        scripted.parameters = Parameters::new(scripted.description.params.clone());
        scripted.code = Some(scripted.compile()?);
        Ok(Self { kind: Kind::Script(Arc::new(scripted)), ..self.clone() })
    }

    fn script(&self) -> Option<&Scripted> {
        if let Kind::Script(scripted) = &self.kind { Some(scripted) } else { None }
    }
}

fn defined_functions(script: &Script) -> Result<Vec<&'static str>> {
    let mut defined = Vec::new();
    for (name, arguments) in [("describe", &[][..])].into_iter().chain(FUNCTIONS) {
        if script.defines(name, arguments)? {
            defined.push(name);
        }
    }
    let lacks = |name: &str, what: &str| {
        let hint = match words::nearest(name, script.function_names()) {
            Some(near) => format!("did you mean `{name}` where the script has `{near}`?"),
            None => "a plant has `fn describe()`, and `fn step(x, u, p)` or `fn derivative(x, u, p)`".into(),
        };
        Err(script.at_result(Error::invalid(format!("the script has {what}")).hint(hint), "describe"))
    };
    match ["describe", "step", "derivative"].map(|name| defined.contains(&name)) {
        [false, ..] => lacks("describe", "no function `describe`"),
        [_, false, false] => lacks("derivative", "neither `step` nor `derivative`"),
        [_, true, true] => {
            let error = Error::invalid("the script has both `step` and `derivative`");
            Err(script.at_result(error.hint("keep one; a helper needs another name"), "derivative"))
        }
        _ => script.refuse_near_misses(&FUNCTIONS[2..], &defined).map(|()| defined),
    }
}

impl Scripted {
    fn has(&self, function: &str) -> bool {
        self.defined.contains(&function)
    }

    /// `step` or `derivative`.
    fn motion(&self) -> Entry<'_> {
        let name = if self.has("step") { "step" } else { "derivative" };
        Entry { name, returns: Returns::Numbers(&self.description.states) }
    }

    /// Those of `output` and `done` that the script has, in that order.
    fn observers(&self) -> impl Iterator<Item = Entry<'_>> {
        let output = Entry { name: "output", returns: Returns::Numbers(&self.computed) };
        [output, Entry { name: "done", returns: Returns::Truth }].into_iter().filter(|entry| self.has(entry.name))
    }

    /// The measured columns and the end flag, given the results of `observers` end to end.
    fn arrange<T: Copy>(&self, mut results: Vec<T>, state: &[T], no: T) -> Vec<T> {
        results.resize(self.computed.len() + 1, no);
        let outputs = self.computed.len();
        results.splice(outputs..outputs, self.observed.iter().map(|&index| state[index]));
        results
    }

    /// Decides what the outputs are called and where each measured column comes from.
    fn assign_roles(&mut self, start: &[f64]) -> Result<Roles> {
        let Description { states, inputs, outputs, hidden, .. } = self.description.clone();
        let visible: Vec<String> = states.iter().filter(|name| !hidden.contains(name)).cloned().collect();
        let described = |error| self.script.at_result(error, "describe");
        let place = |name: &String| position("state", name, &states);
        let (outputs, picked) = match (outputs, self.has("output")) {
            (Some(outputs), true) => (outputs, Vec::new()),
            (None, true) => {
                let entry = Entry { name: "output", returns: Returns::AnyNumbers };
                let count = self.script.call(entry, &[start], &self.parameters, None)?.numbers.len();
                (channel_names("y", count), Vec::new())
            }
            (None, false) if visible.is_empty() => {
                let error = Error::invalid("every state is hidden, so the plant has no output");
                return Err(described(error.hint("add `fn output(x, p)`")));
            }
            (None, false) => (visible.clone(), visible.iter().map(place).collect::<Result<_>>()?),
            (Some(outputs), false)
                if outputs.len() == states.len() && !outputs.iter().any(|name| states.contains(name)) =>
            {
                (outputs, (0..states.len()).collect())
            }
            (Some(outputs), false) => {
                let hint = "without `fn output(x, p)`, the outputs are named among the states";
                let picked =
                    outputs.iter().map(place).collect::<Result<_>>().map_err(|error| described(error.hint(hint)))?;
                (outputs, picked)
            }
        };
        let others = visible.iter().filter(|name| !outputs.contains(name)).map(place);
        self.observed = picked.into_iter().map(Ok).chain(others).collect::<Result<_>>()?;
        self.computed = if self.has("output") { outputs.clone() } else { Vec::new() };
        Ok(Roles { inputs, outputs, states: visible })
    }

    /// Calls each function once at the start, so that a mistake shows before any run, and chooses the substeps.
    fn try_once(&mut self, start: &[f64]) -> Result<()> {
        let idle = vec![0.0; self.description.inputs.len()];
        let motion = |state: &[f64]| {
            let returned =
                self.script.call(self.motion(), &[state, &idle], &self.parameters, Some(&mut Draws::default()));
            returned.map(|returned| returned.numbers)
        };
        let observations =
            self.observers().map(|entry| self.script.call(entry, &[start], &self.parameters, None).map(drop));
        let trials = [motion(start).map(drop)].into_iter().chain(observations);
        // A script may well throw at an input of zero, which a run need never send.
        if let Some(mistake) = trials.filter_map(Result::err).find(|error| error.fault == Fault::Invalid) {
            return Err(mistake);
        }
        if self.has("derivative") && self.description.substeps.is_none() {
            self.substeps = integrator::substeps(start, self.description.dt, motion).unwrap_or(1);
        }
        Ok(())
    }

    fn compile(&self) -> Result<Result<Arc<Compiled>, Slow>> {
        let (states, inputs) = (self.description.states.len(), self.description.inputs.len());
        let motion = self.script.lower(self.motion(), &[states, inputs], &self.parameters, true)?;
        let observers = self.observers().map(|entry| self.script.lower(entry, &[states], &self.parameters, false));
        let observers: Result<Vec<_>, Slow> = observers.collect::<Result<Vec<_>>>()?.into_iter().collect();
        let (motion, observers) = match (motion, observers) {
            (Ok(motion), Ok(observers)) => (motion, observers),
            (Err(slow), _) | (_, Err(slow)) => return Ok(Err(slow)),
        };

        let mut tape = Builder::default();
        let slots: Vec<Reg> = (0..states + inputs + motion.draws.len()).map(|slot| tape.input(slot)).collect();
        let (state, held) = slots.split_at(states);
        let tape = RefCell::new(tape);
        let symbols = |regs: &[Reg]| regs.iter().map(|&reg| Symbol::new(&tape, reg)).collect::<Vec<_>>();
        let regs = |symbols: &[Symbol]| symbols.iter().map(|symbol| symbol.reg).collect::<Vec<_>>();
        let next = regs(&self.substep(&symbols(state), |state| {
            Ok(symbols(&tape.borrow_mut().inline(&motion.tape, &[&regs(state), held].concat())))
        })?);
        let mut tape = tape.into_inner();
        let results = observers.iter().flat_map(|observer| tape.inline(&observer.tape, state)).collect();
        let observed = self.arrange(results, state, tape.constant(0.0));
        Ok(Ok(Arc::new(Compiled::new(
            &tape.finish(&next),
            &tape.finish(&observed),
            inputs,
            motion.draws,
            self.substeps,
        ))))
    }

    /// The state one substep later, given the script's `step` or `derivative`.
    fn substep<S: Scalar>(&self, state: &[S], mut motion: impl FnMut(&[S]) -> Result<Vec<S>>) -> Result<Vec<S>> {
        if self.has("step") {
            return motion(state);
        }
        integrator::runge_kutta(state, self.description.dt / self.substeps as f64, motion)
    }
}

impl Dynamics for Scripted {
    fn states(&self) -> &[String] {
        &self.description.states
    }

    fn init(&self, random: Option<Random>) -> Result<Vec<f64>> {
        self.interpret_init(random)
    }

    fn rollouts(&self, starts: &[Vec<f64>], noise: Option<Vec<Random>>) -> Result<Box<dyn Rollouts + '_>> {
        match &self.code {
            Some(Ok(code)) => code.rollouts(starts, noise, Box::new(|failure| self.explain(failure))),
            _ => self.interpreted_rollouts(starts, noise),
        }
    }
}
