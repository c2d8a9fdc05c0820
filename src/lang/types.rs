//! What is known of a value before it is computed.

use std::fmt;

use crate::Error;

/// A gradual type: [`Type::Any`] fits everywhere, and is checked when the value is known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Type {
    /// Not known.
    Any,
    /// The absent value, `none`.
    None,
    /// A real number.
    Number,
    /// `true` or `false`.
    Truth,
    /// Text.
    Text,
    /// A list with items of this type.
    List(&'static Type),
    /// Named values.
    Record,
    /// A function.
    Function,
    /// A value that a node makes, such as a log, by the name of its kind.
    Object(&'static str),
    /// This type, or `none`.
    Maybe(&'static Type),
    /// Any of these.
    OneOf(&'static [Type]),
}

impl Type {
    /// A list of anything.
    pub const LIST: Self = Self::List(&Self::Any);

    /// Whether some value has both types.
    pub fn overlaps(self, other: Self) -> bool {
        match (self, other) {
            (Self::Any, _) | (_, Self::Any) => true,
            (Self::Maybe(inner), other) | (other, Self::Maybe(inner)) => {
                inner.overlaps(other) || Self::None.overlaps(other)
            }
            (Self::OneOf(choices), other) | (other, Self::OneOf(choices)) => {
                choices.iter().any(|choice| choice.overlaps(other))
            }
            (Self::List(a), Self::List(b)) => a.overlaps(*b),
            (a, b) => a == b,
        }
    }

    /// The error for something, described by `found`, where this type is wanted.
    pub fn mismatch(self, found: impl fmt::Display) -> Error {
        let error = Error::invalid(format!("expected {self}, found {found}"));
        match self {
            Self::Maybe(inner) => inner.mismatch(found),
            Self::List(_) => error.hint("a list goes in square brackets, even with one item: `[item]`"),
            Self::Text => error.hint("text goes in double quotes"),
            Self::Truth => error.hint("write a comparison, such as `x > 0`; `all` and `any` reduce a list of them"),
            Self::Function => error.hint("a function is written `|t| sin(t)`"),
            Self::Object(kind) => error.hint(format!("`atg doc` lists the nodes that make {self}: look for `{kind}`")),
            _ => error.hint(format!("give {self} here")),
        }
    }

    fn plural(self) -> String {
        match self {
            Self::Any | Self::None => "values".into(),
            Self::Number => "numbers".into(),
            Self::Truth => "truth values".into(),
            Self::Text => "texts".into(),
            Self::List(Self::Any) => "lists".into(),
            Self::List(item) => format!("lists of {}", item.plural()),
            Self::Record => "records".into(),
            Self::Function => "functions".into(),
            Self::Object(kind) => format!("{}s", kind.trim_end_matches('s')),
            Self::Maybe(inner) => inner.plural(),
            Self::OneOf(choices) => choices.iter().map(|choice| choice.plural()).collect::<Vec<_>>().join(" or "),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => out.write_str("any value"),
            Self::None => out.write_str("`none`"),
            Self::Number => out.write_str("a number"),
            Self::Truth => out.write_str("`true` or `false`"),
            Self::Text => out.write_str("text"),
            Self::List(Self::Any) => out.write_str("a list"),
            Self::List(item) => write!(out, "a list of {}", item.plural()),
            Self::Record => out.write_str("a record"),
            Self::Function => out.write_str("a function"),
            Self::Object(kind) if kind.ends_with('s') => out.write_str(kind),
            Self::Object(kind) if kind.starts_with(['a', 'e', 'i', 'o']) => write!(out, "an {kind}"),
            Self::Object(kind) => write!(out, "a {kind}"),
            Self::Maybe(inner) => inner.fmt(out),
            Self::OneOf(choices) => {
                out.write_str(&choices.iter().map(Self::to_string).collect::<Vec<_>>().join(" or "))
            }
        }
    }
}
