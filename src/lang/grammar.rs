//! The parser that pest derives from the grammar, and the grammar's keywords.

#[derive(pest_derive::Parser)]
#[grammar = "lang/grammar.pest"]
pub struct Grammar;

/// The words that cannot be names.
pub const KEYWORDS: [&str; 14] =
    ["let", "param", "fn", "use", "report", "assert", "save", "return", "if", "else", "for", "in", "true", "false"];
