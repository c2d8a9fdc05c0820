//! Text to statements, one at a time, so that one mistake does not hide the next.

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

use super::grammar::{Grammar, Rule};
use super::syntax::{Expr, ExprKind, Function, FunctionId, Ident, Statement, StatementKind};
use super::tree::{Tree, parts};
use super::{Diagnostic, KEYWORDS, SourceId, Span, mistakes, scan};
use crate::Error;

/// After this many, further syntax errors in a file are more noise than help.
const MOST_ERRORS: usize = 50;

/// What one source declares.
#[derive(Default)]
pub struct Parsed {
    pub statements: Vec<Statement>,
    pub functions: Vec<FunctionId>,
    pub uses: Vec<Ident>,
    /// Whether a statement was lost, so that any name might have been declared.
    pub incomplete: bool,
}

/// Parses a whole source. Its functions go into `functions`.
pub fn file(source: SourceId, text: &str, functions: &mut Vec<Function>, errors: &mut Vec<Diagnostic>) -> Parsed {
    let mut parsed = Parsed::default();
    if !prescan(source, text, errors) {
        return Parsed { incomplete: true, ..parsed };
    }
    let (mut offset, mut failures) = (0, 0);
    while offset < text.len() && failures < MOST_ERRORS {
        let mut tree = Tree { source, offset, functions, operators: 0 };
        let (error, stop) = match Grammar::parse(Rule::next_statement, &text[offset..]).map(|mut pairs| pairs.next()) {
            Ok(Some(pair)) if pair.as_rule() != Rule::EOI => {
                let end = offset + pair.as_span().end();
                match statement(&mut tree, pair, &mut parsed) {
                    Ok(()) => {
                        offset = end;
                        continue;
                    }
                    Err(error) => (error, end),
                }
            }
            Ok(_) => return parsed,
            Err(error) => {
                let error = syntax_error(source, text, offset, &error);
                let stop = error.span.range().start;
                (error, stop)
            }
        };
        errors.push(error);
        failures += 1;
        let start = first_code(text, offset);
        let resume = next_statement(text, stop.max(start + mistakes::token(&text[start..]).len()));
        keep_names(source, text, start..resume, &mut parsed);
        offset = resume;
    }
    parsed.incomplete |= offset < text.len();
    parsed
}

/// Parses a source that is one expression.
pub fn expression(source: SourceId, text: &str, functions: &mut Vec<Function>, errors: &mut Vec<Diagnostic>) -> Expr {
    if !prescan(source, text, errors) {
        return Expr::default();
    }
    let parsed = Grammar::parse(Rule::lone_expression, text).map_err(|error| syntax_error(source, text, 0, &error));
    let built =
        parsed.and_then(|mut pairs| Tree { source, offset: 0, functions, operators: 0 }.next_expression(&mut pairs));
    built.map_err(|error| errors.push(error)).unwrap_or_default()
}

/// Reports what the raw text shows, and says whether it is safe to parse.
fn prescan(source: SourceId, text: &str, errors: &mut Vec<Diagnostic>) -> bool {
    let too_deep = scan::too_deep(text);
    let safe = too_deep.is_none();
    let found = scan::floor_divisions(text).take(MOST_ERRORS).chain(too_deep);
    errors.extend(found.map(|(error, range)| Diagnostic::new(error, Span::new(source, range))));
    safe
}

fn statement(tree: &mut Tree, pair: pest::iterators::Pair<Rule>, parsed: &mut Parsed) -> Result<(), Diagnostic> {
    let (rule, whole) = (pair.as_rule(), tree.span(&pair));
    let keyword = pair.clone().into_inner().next().expect("a statement starts with its keyword");
    let mut inner = parts(pair);
    let name = match rule {
        Rule::assertion | Rule::saving => tree.ident(&keyword),
        _ => tree.next_ident(&mut inner),
    };
    if rule == Rule::use_file {
        parsed.uses.push(name);
        return Ok(());
    }
    if rule == Rule::function {
        parsed.functions.push(tree.function(name, inner, whole)?);
        return Ok(());
    }
    let value = tree.next_expression(&mut inner)?;
    let second = inner.next().map(|pair| tree.expression(pair)).transpose()?;
    let span = name.span.to(tree.span(&keyword)).to(second.as_ref().unwrap_or(&value).span);
    let kind = match keyword.as_rule() {
        Rule::kw_param => StatementKind::Param,
        Rule::kw_report => StatementKind::Report,
        Rule::kw_assert => StatementKind::Assert(second),
        Rule::kw_save => StatementKind::Save(second.unwrap_or_default()),
        _ => StatementKind::Let,
    };
    parsed.statements.push(Statement { kind, name, value, span, needs: Vec::new() });
    Ok(())
}

/// Declares the names that a broken stretch of text was meant to bind, so that their uses are not reported too.
fn keep_names(source: SourceId, text: &str, stretch: std::ops::Range<usize>, parsed: &mut Parsed) {
    let mut start = stretch.start;
    for line in text[stretch].split_inclusive('\n') {
        let (keyword, after) = line.split_at(mistakes::token(line).len());
        let (name, kind) = match keyword {
            "param" => (mistakes::token(after.trim_start()), StatementKind::Param),
            "let" | "report" | "fn" | "def" | "var" | "const" => {
                (mistakes::token(after.trim_start()), StatementKind::Let)
            }
            _ if after.trim_start().starts_with('=') => (keyword, StatementKind::Let),
            _ => ("", StatementKind::Let),
        };
        parsed.incomplete |= keyword == "use";
        if name.starts_with(scan::is_word_part) {
            let span = Span::new(source, start..start + keyword.len());
            let (name, value) = (Ident { text: name.into(), span }, Expr { kind: ExprKind::Broken, span });
            parsed.statements.push(Statement { kind, name, value, span, needs: Vec::new() });
        }
        start += line.len();
    }
}

/// Skips spaces and comments.
fn first_code(text: &str, from: usize) -> usize {
    let mut rest = text[from..].trim_start();
    while rest.starts_with("//") {
        rest = rest.split_once('\n').map_or("", |(_, after)| after).trim_start();
    }
    text.len() - rest.len()
}

/// The next place, at the start of a line, where a statement starts.
fn next_statement(text: &str, from: usize) -> usize {
    let here = (from == 0 || text[..from].ends_with('\n')).then_some(from);
    let mut starts = here.into_iter().chain(text[from..].match_indices('\n').map(|(at, _)| from + at + 1));
    starts.find(|&at| KEYWORDS[..7].contains(&mistakes::token(&text[at..]))).unwrap_or(text.len())
}

fn syntax_error(source: SourceId, text: &str, offset: usize, error: &pest::error::Error<Rule>) -> Diagnostic {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let (start, at) = (first_code(text, offset), first_code(text, offset + at));
    let mut expected: Vec<&str> = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => positives.iter().filter_map(|&rule| describe(rule)).collect(),
        ErrorVariant::CustomError { .. } => Vec::new(),
    };
    expected.sort_unstable();
    expected.dedup();
    if expected.contains(&"a value") {
        expected = vec!["a value"];
    }
    let error: Error = mistakes::syntax(&text[start..at], &text[at..], &expected);
    if at < text.len() {
        return Diagnostic::new(error, Span::new(source, at..at + mistakes::token(&text[at..]).len()));
    }
    let end = text.trim_end().len();
    Diagnostic::new(error, Span::new(source, text.floor_char_boundary(end.saturating_sub(1))..end))
}

/// What to call a rule that was expected. Operators, which may follow any value, are left out.
fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::expression | Rule::number | Rule::argument => "a value",
        Rule::name | Rule::word | Rule::parameter | Rule::clause | Rule::entry => "a name",
        Rule::text => "text in quotes",
        Rule::opening_word | Rule::binding | Rule::kw_let | Rule::kw_fn => "a statement",
        Rule::close_round => "`)`",
        Rule::close_square => "`]`",
        Rule::open_curly | Rule::block => "`{`",
        Rule::close_curly => "`}`",
        Rule::comma => "`,`",
        Rule::colon => "`:`",
        Rule::equals => "`=`",
        Rule::bar => "`|`",
        Rule::kw_to => "`to`",
        Rule::kw_in => "`in`",
        Rule::kw_else => "`else`",
        Rule::kw_return => "`return`",
        _ => return None,
    })
}
