//! What `atg check` finds, in the protocol's form.

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity};

use super::document::Document;
use crate::files;
use crate::graph::Settings;
use crate::lang::{Diagnostic, Severity, Span};

pub fn diagnostics(document: &Document) -> Vec<lsp_types::Diagnostic> {
    if let Err(error) = files::SOURCE_BYTES.check(document.text().len() as f64) {
        return vec![convert(document, &Diagnostic::new(error, Span::default()))];
    }
    // Nothing is run, so a pipeline that would start a process is no mistake here.
    let settings = Settings { allow_run: true, ..Settings::default() };
    document.pipeline.check(&settings).diagnostics.iter().map(|found| convert(document, found)).collect()
}

fn convert(document: &Document, found: &Diagnostic) -> lsp_types::Diagnostic {
    let (error, mut span) = (&found.error, found.span);
    let mut message = error.message.clone();
    let mut related = found.related.clone();
    if let Some(excerpt) = &error.excerpt {
        let line = 1 + excerpt.text.bytes().take(excerpt.range.start).filter(|&byte| byte == b'\n').count();
        message = format!("{}:{line}: {message}", excerpt.name);
    }
    if span.source() != 0 {
        let source = &document.program().sources[span.source()];
        let file = source.path.as_deref().and_then(|path| path.file_name()?.to_str()).unwrap_or(&source.name);
        message = format!("{file}:{}: {message}", source.line_of(span.range().start));
        related.push((span, "the mistake is here".into()));
        // It is shown on the `use` that names its file, or else at the top.
        let mention = document.text().find(&format!("{file}\""));
        span = Span::new(0, mention.map_or(0..0, |start| start..start + file.len()));
    }
    let inform = |(span, message)| Some(DiagnosticRelatedInformation { location: document.location(span)?, message });
    lsp_types::Diagnostic {
        range: document.range(span),
        severity: Some(match found.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Note | Severity::Status => DiagnosticSeverity::INFORMATION,
        }),
        source: Some("atg".into()),
        message: error.hint.as_ref().map_or(message.clone(), |hint| format!("{message}\nhelp: {hint}")),
        related_information: Some(related.into_iter().filter_map(inform).collect()),
        ..Default::default()
    }
}
