//! Lowers a script's function to a tape, by running it on stand-ins for its numbers.
//!
//! Loops are unrolled and helpers inlined. Where a branch depends on an argument both arms are written, and a `Select`
//! picks. Whatever is in doubt, a type error included, is left to the interpreter, which defines the meaning.

mod access;
mod expression;
mod flow;
mod value;

use rhai::{Position, ScriptFuncDef};

use self::flow::Frame;
use self::value::Value;
use super::host::body;
use super::{Builder, Draw, Entry, Parameters, Reg, Returns, Script, Tape};
use crate::{Error, Result};

/// The most syntax nodes and array elements that lowering visits before it gives up.
const WORK: usize = 1_000_000;
/// Below the interpreter's limit, so that a recursion too deep for it is never lowered.
const CALL_DEPTH: usize = 24;
const CLOSURE: &str = "a closure; a `for` loop is fast";

/// A function on a tape. Its slots are the elements of its arrays, then its draws. A `throw` makes every result NaN.
#[derive(Debug)]
pub struct Lowered {
    pub tape: Tape,
    pub draws: Vec<Draw>,
}

/// Why a script runs in the interpreter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slow {
    /// The line that cannot be lowered, counted from 1.
    pub line: usize,
    /// What is on it.
    pub reason: String,
}

/// Why there is no value.
enum Stop {
    /// The path left through `return`, `break`, `continue` or `throw`.
    Left,
    Slow(Slow),
    /// The script is wrong, whichever way it is run.
    Wrong(Error),
}

type Outcome<T = Value> = Result<T, Stop>;

struct Lowering<'a> {
    script: &'a Script,
    entry: Entry<'a>,
    parameters: Value,
    tape: Builder,
    frame: Frame,
    depth: usize,
    /// True where the script has thrown.
    thrown: Reg,
    /// The slot of the first draw; `None` where draws are not allowed.
    first_draw: Option<usize>,
    draws: Vec<Draw>,
    work: usize,
    /// The place of the syntax in hand.
    position: Position,
}

impl Script {
    /// Lowers `entry` for arrays of these lengths and for these parameters, or says why it cannot be lowered.
    pub fn lower(
        &self,
        entry: Entry,
        lengths: &[usize],
        parameters: &Parameters,
        may_draw: bool,
    ) -> Result<Result<Lowered, Slow>> {
        let mut tape = Builder::default();
        let mut slots = 0..;
        let mut array =
            |&length| Value::array(slots.by_ref().take(length).map(|slot| Value::Number(tape.input(slot))).collect());
        let mut arguments: Vec<Value> = lengths.iter().map(&mut array).collect();
        let parameters = Value::fixed(parameters.as_dynamic(), &mut tape);
        arguments.push(parameters.clone());
        let mut lowering = Lowering {
            script: self,
            entry,
            parameters,
            frame: Frame::new(tape.constant(1.0), Vec::new()),
            thrown: tape.constant(0.0),
            tape,
            depth: 0,
            first_draw: may_draw.then(|| lengths.iter().sum()),
            draws: Vec::new(),
            work: 0,
            position: self.result_position(entry.name),
        };
        match lowering.results(arguments) {
            Ok(results) => Ok(Ok(Lowered { tape: lowering.tape.finish(&results), draws: lowering.draws })),
            Err(Stop::Wrong(error)) => Err(error),
            Err(Stop::Slow(slow)) => Ok(Err(slow)),
            Err(Stop::Left) => Ok(Err(lowering.slow("a `throw` that always happens"))),
        }
    }
}

impl Lowering<'_> {
    fn results(&mut self, arguments: Vec<Value>) -> Outcome<Vec<Reg>> {
        let Some(function) = self.script.function(self.entry.name, arguments.len()) else {
            return self.give_up("a missing function");
        };
        let result = self.call(function, arguments)?;
        self.position = self.script.result_position(self.entry.name);
        self.check_result(&result)?;
        let results = match (self.entry.returns, &result) {
            (Returns::Truth, Value::Truth(truth)) => vec![*truth],
            (Returns::Truth, _) => return self.give_up("a result that is not always `true` or `false`"),
            (_, Value::Array(items)) => items.iter().map(|item| self.number(item)).collect::<Outcome<_>>()?,
            (_, single) => vec![self.number(single)?],
        };
        let not_a_number = self.tape.constant(f64::NAN);
        Ok(results.into_iter().map(|result| self.tape.select(self.thrown, not_a_number, result)).collect())
    }

    /// Refuses a result of the entry that has the wrong length, even on a path that is seldom taken.
    fn check_result(&self, result: &Value) -> Outcome<()> {
        let length = match result {
            Value::Array(items) => items.len(),
            Value::Number(_) | Value::Integer(_) => 1,
            _ => return Ok(()),
        };
        self.entry.check_length(length).map_err(|error| self.wrong(error))
    }

    fn call(&mut self, function: &ScriptFuncDef, arguments: Vec<Value>) -> Outcome {
        if self.depth == CALL_DEPTH {
            return self.give_up("a recursion that is deep, or whose depth depends on the state");
        }
        let frame = Frame::new(self.frame.live(), function.params.iter().cloned().zip(arguments).collect());
        let caller = std::mem::replace(&mut self.frame, frame);
        self.depth += 1;
        let result = self.function_body(body(function));
        self.depth -= 1;
        self.frame = caller;
        result
    }

    fn spend(&mut self, work: usize) -> Outcome<()> {
        self.work = self.work.saturating_add(work);
        if self.work > WORK { self.give_up("a loop or an array that is too long to write out") } else { Ok(()) }
    }

    fn slow(&self, reason: impl Into<String>) -> Slow {
        Slow { line: self.position.line().unwrap_or(1), reason: reason.into() }
    }

    fn give_up<T>(&self, reason: impl Into<String>) -> Outcome<T> {
        Err(Stop::Slow(self.slow(reason)))
    }

    fn wrong(&self, error: Error) -> Stop {
        Stop::Wrong(self.script.at(error, self.position))
    }
}
