//! What a built-in takes and gives, and how a call's arguments meet a function's parameters.

use super::syntax::Ident;
use super::{Span, Type};
use crate::{Error, words};

/// The argument, open to random nodes and to functions, that names the random stream.
pub const STREAM: &str = "stream";

/// The part of a node's declaration that the checker and the manual read.
#[derive(Debug)]
pub struct Signature {
    /// What users call it.
    pub name: &'static str,
    /// A summary line, then the method.
    pub doc: &'static str,
    /// A whole pipeline that uses it.
    pub example: &'static str,
    /// Its parameters, in order.
    pub parameters: &'static [Parameter],
    /// What it gives.
    pub returns: Type,
    /// Whether it draws random numbers.
    pub random: bool,
    /// Whether it is written without a call, like `pi`.
    pub constant: bool,
}

/// One parameter of a built-in.
#[derive(Debug)]
pub struct Parameter {
    /// Its name.
    pub name: &'static str,
    /// What it means.
    pub doc: &'static str,
    /// What it accepts.
    pub accepts: Type,
    /// Its default, as a user would write it.
    pub default: Option<&'static str>,
}

impl Signature {
    /// Each parameter's name, and whether every call must give it.
    pub fn shape(&self) -> impl Iterator<Item = (&str, bool)> + Clone {
        self.parameters.iter().map(|parameter| (parameter.name, parameter.required()))
    }
}

impl Parameter {
    /// Whether an argument of this type might do. `none` stands for leaving an optional argument out.
    pub fn admits(&self, given: Type) -> bool {
        self.accepts.overlaps(given) || (!self.required() && given.overlaps(Type::None))
    }

    /// Says that an error is about this argument of `callee`.
    pub fn blame(&self, callee: &str, error: Error) -> Error {
        error.context(format_args!("argument `{}` of `{callee}`", self.name)).argument(self.name)
    }

    /// An error about one of these parameters that has no remedy of its own gets that parameter's description.
    pub fn explain(parameters: &[Self], error: Error) -> Error {
        match parameters.iter().find(|parameter| error.hint.is_none() && error.argument == Some(parameter.name)) {
            Some(Self { name, doc, .. }) => error.hint(format!("`{name}`: {}", words::one_line(doc))),
            None => error,
        }
    }

    /// Whether every call must give it.
    pub fn required(&self) -> bool {
        self.default.is_none() && !matches!(self.accepts, Type::Maybe(_))
    }
}

/// Which argument goes where.
#[derive(Debug)]
pub struct Binding {
    /// For each parameter, the position of its argument.
    pub sources: Vec<Option<usize>>,
    /// The position of the `stream:` argument.
    pub stream: Option<usize>,
}

/// Matches arguments, each with its label and place, to parameters, each with its name and whether it is required.
/// The error is every mistake, with the argument's place if one is to blame.
pub fn bind<'a, 'b>(
    callee: &str,
    parameters: impl Iterator<Item = (&'a str, bool)> + Clone,
    takes_stream: bool,
    arguments: impl Iterator<Item = (Option<&'b Ident>, Span)>,
) -> Result<Binding, Vec<(Error, Option<Span>)>> {
    let names = || parameters.clone().map(|(name, _)| name);
    let mut binding = Binding { sources: vec![None; names().count()], stream: None };
    let mut mistakes = Vec::new();
    for (position, (label, span)) in arguments.enumerate() {
        let place = match label {
            None if position < binding.sources.len() => &mut binding.sources[position],
            None => {
                let most = words::count(binding.sources.len(), "argument");
                let hint = if names().count() == 0 {
                    "remove it".into()
                } else {
                    format!("it takes {}", words::list(names()))
                };
                mistakes.push((Error::invalid(format!("`{callee}` takes at most {most}")).hint(hint), Some(span)));
                break;
            }
            Some(label) => match names().position(|name| *name == *label.text) {
                Some(index) => &mut binding.sources[index],
                None if takes_stream && *label.text == *STREAM => &mut binding.stream,
                None => {
                    let error = words::unknown("argument", &label.text, names()).context(format_args!("`{callee}`"));
                    mistakes.push((error, Some(label.span)));
                    continue;
                }
            },
        };
        if let (Some(_), Some(label)) = (place.replace(position), label) {
            let error = Error::invalid(format!("`{}` is given twice", label.text));
            mistakes
                .push((error.hint("arguments without a name fill the first parameters; remove one"), Some(label.span)));
        }
    }
    let absent =
        parameters.clone().zip(&binding.sources).filter(|((_, required), source)| *required && source.is_none());
    let missing: Vec<&str> = absent.map(|((name, _), _)| name).collect();
    // A misspelt label leaves its parameter missing, which is the same mistake.
    if mistakes.is_empty() && !missing.is_empty() {
        let error = Error::invalid(format!("`{callee}` needs {}", words::list(&missing)));
        mistakes.push((error.hint(format!("add `{}: …`", missing[0])), None));
    }
    if mistakes.is_empty() { Ok(binding) } else { Err(mistakes) }
}
