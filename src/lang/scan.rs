//! What is checked on the raw text before parsing, because the parser would overflow its stack or read it wrongly.

use std::ops::Range;

use crate::Error;
use crate::caps::Cap;

/// How deep brackets and `if`s may nest.
pub const BRACKET_DEPTH: Cap = Cap { what: "nested brackets", most: 200, remedy: "name the inner parts with `let`" };
inventory::submit!(BRACKET_DEPTH);

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Comment,
    Text,
    Word,
    Symbol,
}

/// Splits source text coarsely, well enough to tell code from comments and quoted text.
fn pieces(text: &str) -> impl Iterator<Item = (Piece, Range<usize>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let first = rest.chars().next()?;
        let (piece, length) = if rest.starts_with("//") {
            (Piece::Comment, rest.find('\n'))
        } else if first == '"' {
            let mut escaped = true;
            let end = rest.find(|c| {
                let ends = c == '\n' || (c == '"' && !escaped);
                escaped = c == '\\' && !escaped;
                ends
            });
            (Piece::Text, end.map(|end| end + 1))
        } else if is_word_part(first) {
            (Piece::Word, rest.find(|c| !is_word_part(c)))
        } else {
            (Piece::Symbol, Some(first.len_utf8()))
        };
        let range = start..start + length.unwrap_or(rest.len());
        start = range.end;
        Some((piece, range))
    })
}

pub fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The text without its comments and spaces.
pub fn code_only(text: &str) -> String {
    let code = pieces(text).filter(|(piece, _)| *piece != Piece::Comment);
    code.map(|(_, range)| text[range].trim()).collect()
}

/// Finds the place where nesting passes its limit.
pub fn too_deep(text: &str) -> Option<(Error, Range<usize>)> {
    let (mut brackets, mut choices) = (0_usize, 0_usize);
    pieces(text).find_map(|(_, range)| {
        match &text[range.clone()] {
            "(" | "[" | "{" => brackets += 1,
            ")" | "]" | "}" => brackets = brackets.saturating_sub(1),
            "if" => choices += 1,
            "else" => choices = choices.saturating_sub(1),
            // The `if` of a comprehension has no `else`, so the count starts again with each statement.
            "let" | "report" | "assert" | "save" | "param" | "fn" if brackets == 0 => choices = 0,
            _ => {}
        }
        BRACKET_DEPTH.check(brackets.max(choices) as f64).err().map(|error| (error, range))
    })
}

/// Finds each `a//b`, which is Python's floor division and would otherwise be read as `a` and a comment.
pub fn floor_divisions(text: &str) -> impl Iterator<Item = (Error, Range<usize>)> {
    pieces(text).filter(|(piece, _)| *piece == Piece::Comment).filter_map(|(_, range)| {
        let touches = text[..range.start].ends_with(|c| is_word_part(c) || c == ')' || c == ']')
            && text[range.start + 2..].starts_with(|c| is_word_part(c) || c == '(' || c == '-' || c == '.');
        let error = || {
            Error::invalid("`//` starts a comment; it does not divide")
                .hint("write `floor(a / b)`, or put a space before the comment")
        };
        touches.then(|| (error(), range.start..range.start + 2))
    })
}

/// The innermost bracket that is still open at the end of the text, and its place.
pub fn open_bracket(text: &str) -> Option<(char, usize)> {
    let mut open = Vec::new();
    for (_, range) in pieces(text).filter(|(piece, _)| *piece == Piece::Symbol) {
        match text.as_bytes()[range.start] {
            bracket @ (b'(' | b'[' | b'{') => open.push((char::from(bracket), range.start)),
            b')' | b']' | b'}' => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}
