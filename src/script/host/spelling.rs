//! Parses a script. Spellings that Rhai reads otherwise than an engineer are refused, or made to mean what they say.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use rhai::{AST, ASTNode, Engine, Expr, Position, Token};

use super::Source;
use super::errors::offset;
use super::sandbox::SWITCH_SUBJECT;
use crate::script::maths::whole;
use crate::{Error, Result};

type Tokens = [(Token, Position)];

pub fn parse(engine: &mut Engine, source: &Source) -> Result<AST> {
    // Only the parser can tell where an interpolated string resumes, so the tokens are taken from it.
    let seen = Arc::new(Mutex::new(Vec::new()));
    let collector = Arc::clone(&seen);
    #[expect(deprecated, reason = "marked so because it is volatile; Rhai's version is pinned")]
    engine.on_parse_token(move |token, position, _| {
        collector.lock().unwrap_or_else(PoisonError::into_inner).push((token.clone(), position));
        token
    });
    let take_tokens = || std::mem::take(&mut *seen.lock().unwrap_or_else(PoisonError::into_inner));

    // Constants need no prefix here, and Rhai is built without the modules that would read one.
    let text = source.text.replace("global::", "        ");
    let parsed = engine.compile(&text);
    let mut tokens = take_tokens();
    parsed.iter().for_each(|ast| mark_negations(ast, &mut tokens));
    refuse_traps(&tokens).map_err(|(error, position)| source.at(error, position))?;
    let parsed = match (parsed, with_real_switches(&text, &tokens)) {
        (Ok(_), Some(text)) => engine.compile(text),
        (parsed, _) => parsed,
    };
    take_tokens();
    parsed.map_err(|error| {
        let message = Error::invalid(format!("the script is not valid Rhai: {}", error.err_type()));
        source.at(message, error.position())
    })
}

/// The lexer takes a minus sign after `}` or `=>` for a subtraction, though the parser may then negate with it.
fn mark_negations(ast: &AST, tokens: &mut Tokens) {
    let mut operands = BTreeSet::new();
    ast.walk(&mut |path: &[ASTNode]| {
        operands.extend(match path.last() {
            Some(ASTNode::Expr(Expr::FnCall(call, position))) if call.args.len() == 1 => Some(*position),
            Some(ASTNode::Expr(Expr::IntegerConstant(_, position) | Expr::FloatConstant(_, position))) => {
                Some(*position)
            }
            _ => None,
        });
        true
    });
    for (token, position) in tokens {
        if *token == Token::Minus && operands.contains(position) {
            *token = Token::UnaryMinus;
        }
    }
}

fn refuse_traps(tokens: &Tokens) -> Result<(), (Error, Position)> {
    for (index, (token, position)) in tokens.iter().enumerate() {
        let (message, hint) = match token {
            Token::XOr | Token::XOrAssign => (
                "`^` is not a power in Rhai, but an exclusive or",
                "write `x**2` for a power, or `a != b` for an exclusive or",
            ),
            Token::PowerOf if ends_in_negation(&tokens[..index]) => {
                ("Rhai would read `-x**2` as `(-x)**2`", "write `-(x**2)`, or `(-x)**2` if that is meant")
            }
            Token::Period | Token::Elvis if tokens[..index].last().is_some_and(|(token, _)| is_negative(token)) => {
                ("Rhai would read `-1.0.exp()` as `(-1.0).exp()`", "write `-exp(1.0)`, or `exp(-1.0)` if that is meant")
            }
            Token::Reserved(word) if matches!(word.as_str(), "eval" | "import" | "curry") => {
                ("a script cannot use `eval`, `import` or `curry`", "write the code in the script itself")
            }
            _ => continue,
        };
        return Err((Error::invalid(message).hint(hint), *position));
    }
    Ok(())
}

/// Whether the operand at the end of `tokens`, such as `p.k[0]` or `sin(x)`, has a minus sign of its own.
fn ends_in_negation(tokens: &Tokens) -> bool {
    let mut depth = 0;
    for (token, _) in tokens.iter().rev() {
        match token {
            Token::RightParen | Token::RightBracket => depth += 1,
            Token::LeftParen | Token::LeftBracket if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ if is_negative(token) || *token == Token::UnaryMinus => return true,
            Token::Identifier(_)
            | Token::Period
            | Token::Unit
            | Token::IntegerConstant(_)
            | Token::FloatConstant(_) => {}
            _ => return false,
        }
    }
    false
}

/// Whether the lexer has made a minus sign part of this number.
fn is_negative(token: &Token) -> bool {
    match token {
        Token::IntegerConstant(number) => *number < 0,
        Token::FloatConstant(number) => number.0.is_sign_negative(),
        _ => false,
    }
}

/// A `switch` tells 1 from 1.0, so a state would match no case. This makes integers of whole subjects and cases.
fn with_real_switches(text: &str, tokens: &Tokens) -> Option<String> {
    let mut edits = Vec::new();
    let (mut depth, mut open_subjects) = (0, Vec::new());
    for (index, (token, position)) in tokens.iter().enumerate() {
        let mut replace = |skip, length, new: String| edits.push((offset(text, *position) + skip, length, new));
        match (token, tokens.get(index + 1)) {
            (Token::Switch, _) => {
                replace("switch".len(), 0, format!(" {SWITCH_SUBJECT}("));
                open_subjects.push(depth);
            }
            (Token::LeftBrace, _) if open_subjects.pop_if(|opened| *opened == depth).is_some() => {
                replace(0, 0, ")".into())
            }
            (Token::LeftParen | Token::LeftBracket, _) => depth += 1,
            (Token::RightParen | Token::RightBracket, _) => depth -= 1,
            (Token::FloatConstant(number), Some((Token::DoubleArrow | Token::Pipe | Token::If, next))) => {
                if let Some(integer) = whole(*number.0) {
                    replace(0, offset(text, *next).saturating_sub(offset(text, *position)), format!("{integer} "));
                }
            }
            _ => {}
        }
    }
    let mut text = (!edits.is_empty()).then(|| text.to_owned())?;
    for (start, length, new) in edits.into_iter().rev() {
        text.get(start..start + length)?;
        text.replace_range(start..start + length, &new);
    }
    Some(text)
}
