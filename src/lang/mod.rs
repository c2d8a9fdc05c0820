//! The language: text in, a checked [`Program`] out. Knows nothing of running.

mod check;
mod dependencies;
mod diagnostic;
mod load;
mod mistakes;
mod parse;
mod scan;
mod signature;
mod source;
pub mod syntax;
mod tree;
mod types;

pub use diagnostic::{Diagnostic, Severity};
pub use load::{Program, on_large_stack};
pub use scan::{BRACKET_DEPTH, code_only, open_bracket};
pub use signature::{Binding, Parameter, STREAM, Signature, bind};
pub use source::{Source, SourceId, Span};
pub use types::Type;

/// The words that cannot be names.
pub const KEYWORDS: [&str; 14] =
    ["let", "param", "fn", "use", "report", "assert", "save", "return", "if", "else", "for", "in", "true", "false"];
