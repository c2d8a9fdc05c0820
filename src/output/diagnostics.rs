//! Diagnostics as text, drawn by miette.

use std::fmt::{self, Display};
use std::ops::Range;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, NamedSource, SourceCode};

use super::text::{Digits, inline, printable};
use crate::graph::Assertion;
use crate::lang::{Diagnostic, Program, Severity};
use crate::{Error, Fault};

/// A line longer than this is shown only around its label.
const WIDEST: usize = 240;

/// Draws a diagnostic with the source lines that it is about.
pub fn render(program: &Program, diagnostic: &Diagnostic, colour: bool) -> String {
    let Diagnostic { severity, error, span, related } = diagnostic;
    let source = &program.sources[span.source()];
    let place = || format!("{}:{}", source.name, source.line_of(span.range().start));
    match severity {
        Severity::Warning => return format!("warning: {}: {}\n", place(), printable(&error.message)),
        Severity::Note => return format!("note: {}: {}\n", place(), printable(&error.message)),
        Severity::Status => return format!("{}\n", printable(&error.message)),
        Severity::Error if matches!(error.fault, Fault::Waiting { .. }) => {
            return printable(&format!("{}\n{}\n", error.message, error.hint.as_deref().unwrap_or("")));
        }
        Severity::Error => {}
    }
    let (near, far): (Vec<_>, Vec<_>) = related.iter().partition(|(other, _)| other.source() == span.source());
    let labels = near.into_iter().map(|(other, label)| (other.range(), Some(label.clone())));
    let mut drawn = Drawn::of(error).showing(
        &source.name,
        &source.text,
        [(span.range(), None)].into_iter().chain(labels).collect(),
    );
    for (other, label) in far {
        let source = &program.sources[other.source()];
        let line = format!("{label}: {}:{}", source.name, source.line_of(other.range().start));
        drawn.help = Some(drawn.help.map_or(line.clone(), |help| format!("{help}\n{line}")));
    }
    match &error.excerpt {
        // The line of a script or a data file is where the remedy goes, so it comes first.
        Some(_) => {
            let called =
                Drawn { message: "reached from here".into(), help: None, severity: miette::Severity::Advice, ..drawn };
            render_plain(error, colour) + called.draw(colour).as_str()
        }
        None => drawn.draw(colour),
    }
}

/// Draws an error that has no place in the pipeline.
pub fn render_plain(error: &Error, colour: bool) -> String {
    match &error.excerpt {
        Some(excerpt) => {
            Drawn::of(error).showing(&excerpt.name, &excerpt.text, vec![(excerpt.range.clone(), None)]).draw(colour)
        }
        None => Drawn::of(error).draw(colour),
    }
}

/// The diagnostic of an assertion that does not hold, with the values compared.
pub fn failed_assertion(assertion: &Assertion) -> Diagnostic {
    let message =
        assertion.message.as_ref().map_or("assertion failed".into(), |message| format!("assertion failed: {message}"));
    let hint = match &assertion.compared {
        Some((relation, sides)) => {
            let short = sides.each_ref().map(|side| inline(side, Digits::Short));
            let [left, right] =
                if short[0] == short[1] { sides.each_ref().map(|side| inline(side, Digits::Exact)) } else { short };
            format!("{left} {relation} {right} is false")
        }
        None => "this is false".into(),
    };
    Diagnostic::new(Error::failed(message).hint(hint), assertion.condition)
}

#[derive(Debug)]
struct Drawn {
    message: String,
    help: Option<String>,
    severity: miette::Severity,
    source: Option<NamedSource<String>>,
    labels: Vec<LabeledSpan>,
}

impl Drawn {
    fn of(error: &Error) -> Self {
        let (message, help) = (printable(&error.message), error.hint.as_deref().map(printable));
        Self { message, help, severity: miette::Severity::Error, source: None, labels: Vec::new() }
    }

    /// Adds the source, with the first label as the main one.
    fn showing(mut self, name: &str, text: &str, mut labels: Vec<(Range<usize>, Option<String>)>) -> Self {
        // One byte for one byte, so that the labels stay in place.
        let mut text = text.replace(|c: char| c.is_ascii_control() && !"\n\r\t".contains(c), "?");
        if text.lines().any(|line| line.len() > WIDEST) {
            let main = labels.remove(0).0;
            let (shortened, range) = around(&text, main);
            (text, labels) = (shortened, vec![(range, None)]);
        }
        let label = |(index, (range, label)): (usize, (Range<usize>, _))| match index {
            0 => LabeledSpan::new_primary_with_span(label, range),
            _ => LabeledSpan::new_with_span(label, range),
        };
        self.labels = labels.into_iter().enumerate().map(label).collect();
        self.source = Some(NamedSource::new(name, text));
        self
    }

    fn draw(&self, colour: bool) -> String {
        let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let mut out = String::new();
        match GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).render_report(&mut out, self) {
            Ok(()) => out,
            Err(_) => format!("{}\n", self.message),
        }
    }
}

/// A text with the same line numbers that holds only the part of one line around `range`, and that part's new range.
fn around(text: &str, range: Range<usize>) -> (String, Range<usize>) {
    let at = text.floor_char_boundary(range.start);
    let line_start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = text[at..].find('\n').map_or(text.len(), |length| at + length);
    let start = text.ceil_char_boundary(line_start.max(at.saturating_sub(WIDEST / 4)));
    let end = text.floor_char_boundary(line_end.min(at + WIDEST / 4));
    let before = "\n".repeat(text[..at].matches('\n').count()) + if start > line_start { "…" } else { "" };
    let shifted = before.len() + at - start..before.len() + range.end.clamp(at, end) - start;
    (before + &text[start..end] + if end < line_end { "…" } else { "" }, shifted)
}

impl Display for Drawn {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Drawn {}

impl miette::Diagnostic for Drawn {
    fn severity(&self) -> Option<miette::Severity> {
        Some(self.severity)
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        self.help.as_ref().map(|help| Box::new(help) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.source.as_ref().map(|source| source as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }
}
