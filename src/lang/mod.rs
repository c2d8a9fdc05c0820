//! The language: text in, a checked [`Program`] out. Knows nothing of running.

mod check;
mod dependencies;
mod diagnostic;
mod grammar;
mod load;
mod mistakes;
mod parse;
mod program;
mod scan;
mod signature;
mod source;
pub mod syntax;
mod tree;
mod types;

pub use diagnostic::{Diagnostic, Severity};
pub use grammar::KEYWORDS;
pub use load::on_large_stack;
pub use program::Program;
pub use scan::{BRACKET_DEPTH, code_only, open_bracket};
pub use signature::{Binding, Parameter, STREAM, Signature, bind};
pub use source::{Source, SourceId, Span};
pub use types::Type;
