//! Turns a failure to parse, or an unknown name, into the spelling to use. Most come from Python and MATLAB habits.

use super::KEYWORDS;
use super::scan::{is_word_part, open_bracket};
use crate::{Error, words};

const COMMENTS: &str = "a comment starts with `//`";
const NO_IMPORTS: &str =
    "every node is always in scope: write `sin(x)`; `use \"file.atg\"` brings in your own functions";

/// The spelling here of a word from another language.
fn translation(word: &str) -> Option<&'static str> {
    Some(match word {
        "True" | "TRUE" => "write `true`",
        "False" | "FALSE" => "write `false`",
        "None" | "null" | "nil" => "write `none`",
        "and" => "write `a && b`",
        "or" => "write `a || b`",
        "not" => "write `!a`",
        "elif" | "elseif" => "write `else if`",
        "def" | "function" => "write `fn name(a, b) { return a + b }`",
        "lambda" => "write `|t| sin(t)`",
        "var" | "const" | "local" => "write `let name = value`",
        "import" | "from" | "include" | "np" | "numpy" | "math" | "scipy" => NO_IMPORTS,
        "print" | "disp" | "fprintf" => "write `report name = value` to print a result",
        "for" | "while" => "a loop is an expression: `let ys = [for x in xs: 2 * x]`, or `repeat`",
        "end" => "write `xs[-1]` for the last item; a block ends with `}`",
        "range" | "arange" => "write `0..10` for 0 to 9, or use `linspace`",
        "log" => "write `ln(x)` for the natural logarithm or `log10(x)`; a recorded log must first be named with `let`",
        "length" | "numel" | "size" => "write `len(xs)`",
        "pow" | "power" => "write `x**2`",
        "mod" | "rem" => "write `a % b`",
        "rand" | "random" => "write `uniform(0, 1)`",
        "randn" => "write `normal(0, 1)`",
        "zeros" | "ones" => "write `[for i in 0..n: 0]`",
        "arctan2" => "write `atan2(y, x)`",
        "e" => "write `exp(1)`",
        _ => return None,
    })
}

/// The error for a name that is not in scope, on the given line.
pub fn unknown_name<'a>(name: &str, line: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let error = Error::invalid(format!("unknown name `{name}`"));
    if line.trim_start().starts_with('%') {
        return error.hint(COMMENTS);
    }
    match (translation(name), words::nearest(name, known)) {
        (Some(spelling), _) => error.hint(spelling),
        (None, Some(near)) => error.hint(format!("did you mean `{near}`?")),
        (None, None) if name == "t" => {
            error.hint("time is the argument of a formula: `signal(|t| sin(t), duration: 10)`")
        }
        (None, None) => error.hint(format!("define it with `let {name} = …`, or write `\"{name}\"` if it is text")),
    }
}

/// The token at the start of the text: a word, or else one character.
pub fn token(text: &str) -> &str {
    let word = text.find(|c| !is_word_part(c)).unwrap_or(text.len());
    &text[..if word > 0 { word } else { text.chars().next().map_or(0, char::len_utf8) }]
}

/// The error for a statement that parses as far as `before` and then stops at `rest`.
pub fn syntax(before: &str, rest: &str, expected: &[&str]) -> Error {
    let found = match token(rest) {
        "" => "the end of the text".into(),
        token => format!("`{}`", token.escape_debug().to_string().replace("\\'", "'").replace("\\\"", "\"")),
    };
    let message = match expected {
        [] => format!("unexpected {found}"),
        // A statement could begin here, but in the middle of a line that is not what was meant.
        ["a statement"] if !before.rsplit('\n').next().unwrap_or("").trim().is_empty() => format!("unexpected {found}"),
        expected => format!("expected {}, found {found}", expected.join(" or ")),
    };
    Error::invalid(message).hint(spelling(before, rest))
}

fn spelling(before: &str, rest: &str) -> String {
    let next = token(rest);
    let after_next = rest[next.len()..].trim_start_matches(' ');
    let line = before.rsplit('\n').next().unwrap_or("");
    let trimmed = before.trim_end();
    let previous = &trimmed[trimmed.trim_end_matches(is_word_part).len()..];
    let (bracket, inside) = open_bracket(before).map_or((' ', ""), |(bracket, at)| (bracket, &before[at + 1..]));
    let starts_line = line.trim().is_empty();
    let starts_value = next.starts_with(|c| is_word_part(c) || c == '"') && !KEYWORDS.contains(&next);
    let fixed = match next {
        _ if line.trim_start().starts_with('%') => COMMENTS,
        "#" | "%" => COMMENTS,
        "*" if trimmed.ends_with('/') => COMMENTS,
        "^" => "write `x**2` for a power",
        "*" | "/" if trimmed.ends_with('.') => "drop the dot: `*`, `/` and `**` already work item by item",
        "." if after_next.starts_with(['*', '/', '^']) => "drop the dot: `*`, `/` and `**` already work item by item",
        "." if rest.starts_with("...") => "line breaks mean nothing, so just go on with the next line",
        "\\" => "line breaks mean nothing, so just go on with the next line",
        "'" if before.ends_with(|c| is_word_part(c) || c == ']') => "write `transpose(a)`",
        "'" | "“" | "”" | "‘" | "’" => "text goes in straight double quotes: `\"tanh\"`",
        "\"" if !rest[1..].lines().next().unwrap_or("").contains('"') => "close the text with `\"` on the same line",
        "@" => "a function is written `|t| sin(t)`",
        "~" => "write `a != b`, or `!a`",
        "&" => "write `a && b`",
        "|" if !trimmed.ends_with(['=', '(', ',', ':']) => "write `a || b`, or `a |> f(b)` for a pipe",
        "?" => "write `if test { a } else { b }`",
        ";" if bracket == '[' => "a matrix is a list of rows: `[[1, 2], [3, 4]]`",
        ";" => "remove it: there are no semicolons",
        _ if matches!(previous, "lambda" | "not") => translation(previous).unwrap_or_default(),
        "=" if bracket == '(' => return format!("a named argument takes a colon: `{previous}: …`"),
        "=" if bracket == '{' && inside.trim() == previous => {
            return format!("write `{previous}: …` in a record, or `let {previous} = …` in a function");
        }
        "=" => "write `==` to compare; a name gets its value once, with `let`",
        ":" if before.starts_with("fn") && bracket == ' ' => "a function's body goes in braces: `fn f(x) { return x }`",
        ":" if inside.trim_start().starts_with("for") || line.contains("if ") => "write `if test { a } else { b }`",
        ":" if !before.contains(['=', '(', '[']) => "write `let name = value`; types are not declared",
        ":" if bracket != '{' => "a range is written `0..10`, and leaves out its end; use `linspace` for other steps",
        "for" if bracket == '[' => "the loop comes first: `[for x in xs: 2 * x]`",
        "if" | "else" => "write `if test { a } else { b }`",
        "," if bracket == '[' && !trimmed.ends_with([',', '[']) => "index one level at a time: `a[i][j]`",
        "," if bracket == '(' && !trimmed.ends_with([',', '(']) => "a pair is a list: `[a, b]`",
        "}" if bracket == '{' && inside.contains("let ") => "end the block with `return value`",
        _ if KEYWORDS.contains(&next) && KEYWORDS.contains(&previous) && !starts_line => {
            return format!("`{next}` is a keyword; choose another name");
        }
        _ if translation(next).is_some() && !after_next.starts_with(['=', ':']) => {
            translation(next).unwrap_or_default()
        }
        _ if starts_value && starts_line && bracket != '(' && bracket != '[' && after_next.starts_with('=') => {
            return format!("write `let {next} = …`");
        }
        _ if starts_value
            && starts_line
            && after_next.get(..2).is_some_and(|op| ["+=", "-=", "*=", "/="].contains(&op)) =>
        {
            "values never change: give the result a new name with `let`, or use `repeat`"
        }
        _ if starts_value && before.ends_with(|c: char| c.is_ascii_digit()) => {
            return format!("write `{previous} * {next}`");
        }
        _ if starts_value && bracket == '[' && rest.split(']').next().is_some_and(|list| list.contains(';')) => {
            "a matrix is a list of rows, with commas: `[[1, 2], [3, 4]]`"
        }
        _ if starts_value && bracket == '{' && inside.trim_start().starts_with("let ") => {
            "end the block with `return value`"
        }
        _ if (starts_value || next == "|") && bracket != ' ' => return format!("put a comma before `{next}`"),
        _ if starts_value && starts_line => match words::nearest(next, KEYWORDS[..7].iter().copied()) {
            Some(keyword) => return format!("did you mean `{keyword}`?"),
            None => "a statement starts with `let`, `param`, `report`, `assert`, `save`, `fn` or `use`",
        },
        _ if trimmed.ends_with('}') && line.contains("if ") => "every `if` has a value, so it needs `else { … }`",
        _ if bracket != ' ' && !trimmed.ends_with(['=', ':', '+', '-', '*', '/']) => {
            return format!("the `{bracket}` before this is still open");
        }
        _ if before.starts_with("save") => "write `save value to \"file.csv\"`",
        _ => "`atg doc language` shows every form of statement and expression",
    };
    fixed.into()
}
