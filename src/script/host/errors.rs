//! Rhai's errors, in plain words and at their line.

use rhai::{EvalAltResult, Position};

use super::datum::type_in_words;
use super::sandbox::{CALL_DEPTH, ELEMENTS, OPERATIONS};
use super::{Parameters, Script};
use crate::{Error, Excerpt, words};

/// A script's text, and its name as the user knows it.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Points `error` at the word or symbol that begins at `position`.
    pub fn at(&self, error: Error, position: Position) -> Error {
        let start = offset(&self.text, position);
        let rest = &self.text[start..];
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let end = start + word.max(rest.chars().next().map_or(0, char::len_utf8));
        error.excerpt(Excerpt { name: self.name.clone(), text: self.text.clone(), range: start..end })
    }
}

/// The byte at a line and a column, both of which Rhai counts from 1 and in characters.
pub fn offset(text: &str, position: Position) -> usize {
    let lines = text.split_inclusive('\n').take(position.line().unwrap_or(1) - 1);
    let start: usize = lines.map(str::len).sum();
    let line = text[start..].lines().next().unwrap_or("");
    start + line.char_indices().nth(position.position().unwrap_or(1) - 1).map_or(line.len(), |(byte, _)| byte)
}

impl Script {
    /// Only a `throw` is a failed run: any other error is a mistake in the script.
    pub(super) fn runtime_error(
        &self,
        error: &EvalAltResult,
        near: Position,
        parameters: Option<&Parameters>,
    ) -> Error {
        let position = error.position().or_else(near);
        let endless = "look for a loop that never ends; one call computes one sample";
        let error = match error {
            EvalAltResult::ErrorInFunctionCall(.., inner, _) => return self.runtime_error(inner, position, parameters),
            EvalAltResult::ErrorRuntime(thrown, _) => Error::failed(format!("the script stopped: {thrown}")),
            EvalAltResult::ErrorPropertyNotFound(name, _) => match parameters {
                Some(parameters) => words::unknown("parameter", name, parameters.values().keys().map(String::as_str)),
                None => Error::invalid(format!("unknown field `{name}`")),
            },
            EvalAltResult::ErrorFunctionNotFound(signature, _) => match signature_in_words(signature) {
                (name, types) if types.is_empty() => Error::invalid(format!("`{name}` needs arguments")),
                (name @ (".." | "..="), _) => Error::invalid(format!("`{name}` needs whole numbers"))
                    .hint("write `to_int(…)` around each end of the range"),
                (name, types) => Error::invalid(format!("`{name}` does not take {}", types.join(" and ")))
                    .hint("check the arguments; `x` and `u` are arrays, so one of their numbers is `x[0]` or `u[0]`"),
            },
            EvalAltResult::ErrorForbiddenVariable(name, _) => {
                Error::invalid(format!("`{name}` can only be called from `init`, `step` and `derivative`"))
                    .hint("for sensor noise, give the plant `noise:`")
            }
            EvalAltResult::ErrorArrayBounds(length, index, _) => {
                Error::invalid(format!("index {index} is outside an array of {}", words::count(*length, "element")))
                    .hint("indices start at 0")
            }
            EvalAltResult::ErrorMismatchDataType(wanted, got, _) if (&**wanted, &**got) == ("i64", "f64") => {
                Error::invalid("an index or a count must be a whole number").hint("write `to_int(…)` around it")
            }
            EvalAltResult::ErrorMismatchDataType(wanted, got, _) => {
                Error::invalid(format!("expected {}, but this is {}", type_in_words(wanted), type_in_words(got)))
            }
            EvalAltResult::ErrorTooManyOperations(_) => {
                Error::invalid(format!("the script takes more than {OPERATIONS} operations in one call")).hint(endless)
            }
            EvalAltResult::ErrorTerminated(..) => Error::invalid("the script takes too long in one call").hint(endless),
            EvalAltResult::ErrorStackOverflow(_) => {
                Error::invalid(format!("the script's calls nest more than {CALL_DEPTH} deep"))
                    .hint("look for a recursion that never ends, or write it as a loop")
            }
            EvalAltResult::ErrorDataTooLarge(..) => {
                Error::invalid("the script builds an array, a map or a text that is too large")
                    .hint(format!("an array or a map holds at most {ELEMENTS} elements"))
            }
            other => Error::invalid(without_position(other.to_string(), other.position())),
        };
        self.source.at(error, position)
    }
}

fn without_position(message: String, position: Position) -> String {
    message.replace(&format!(" ({position})"), "")
}

/// The argument types in one of Rhai's "function not found" signatures, in words.
fn signature_in_words(signature: &str) -> (&str, Vec<String>) {
    let (name, types) = signature.split_once(" (").unwrap_or((signature, ")"));
    let types = types.strip_suffix(')').unwrap_or(types).split(", ").filter(|name| !name.is_empty());
    (name, types.map(type_in_words).collect())
}
