//! The error of the numerical layers. It has no span: the caller that knows the pipeline adds one.

use std::fmt;
use std::ops::{Deref, Range};
use std::path::PathBuf;

/// A result whose error says what went wrong and what to change.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A short message, with the remedy in a hint. Boxed, so that a `Result` stays small on hot paths.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

/// What an [`Error`] holds.
#[derive(Debug, Clone)]
pub struct Details {
    /// Whose fault it is, which sets the exit status.
    pub fault: Fault,
    /// The cause.
    pub message: String,
    /// The remedy.
    pub hint: Option<String>,
    /// The argument of the call that is to blame.
    pub argument: Option<&'static str>,
    /// The place to blame in another file, such as a plant script.
    pub excerpt: Option<Excerpt>,
}

/// The kinds of failure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    /// The request is wrong: a name, a type, a size or a value out of range.
    Invalid,
    /// The request is sound but the work failed: infeasible, singular, diverged, bad data or a broken file.
    Failed,
    /// An experiment waits for the user to record it.
    Waiting {
        /// The reference to run.
        reference: PathBuf,
        /// Where its recording is expected.
        log: PathBuf,
    },
}

/// A stretch of a text file.
#[derive(Debug, Clone)]
pub struct Excerpt {
    /// The file's name as the user knows it.
    pub name: String,
    /// Its whole text.
    pub text: String,
    /// The bytes to underline.
    pub range: Range<usize>,
}

impl Error {
    /// An error of the given kind.
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self(Box::new(Details { fault, message: message.into(), hint: None, argument: None, excerpt: None }))
    }

    /// The request is wrong.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Fault::Invalid, message)
    }

    /// The work failed.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Fault::Failed, message)
    }

    /// Adds the remedy.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Names the argument to blame, unless one is named already.
    pub fn argument(mut self, name: &'static str) -> Self {
        self.0.argument.get_or_insert(name);
        self
    }

    /// Points at a place in another file.
    pub fn excerpt(mut self, excerpt: Excerpt) -> Self {
        self.0.excerpt = Some(excerpt);
        self
    }

    /// Says what was being done, in front of the message.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }
}

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(out, "{} ({hint})", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
