//! One open pipeline, parsed and resolved.

use std::ops::Range;
use std::path::PathBuf;

use lsp_types::{Location, Position, Uri};

use super::places::{Lines, path_of, uri_of};
use crate::lang::{Program, Source, Span};
use crate::{Pipeline, files};

pub struct Document {
    pub uri: Uri,
    pub pipeline: Pipeline,
    /// For each of the program's sources.
    lines: Vec<Lines>,
}

impl Document {
    pub fn new(uri: &Uri, text: String) -> Self {
        let pipeline = Pipeline::from_text(&path_of(uri), text, &[]);
        let lines = pipeline.program().sources.iter().map(|source| Lines::new(&source.text)).collect();
        Self { uri: uri.clone(), pipeline, lines }
    }

    pub fn program(&self) -> &Program {
        self.pipeline.program()
    }

    pub fn text(&self) -> &str {
        &self.program().sources[0].text
    }

    pub fn offset(&self, position: Position) -> usize {
        self.lines[0].offset(self.text(), position)
    }

    pub fn range(&self, span: Span) -> lsp_types::Range {
        let (lines, text) = (&self.lines[span.source()], &self.program().sources[span.source()].text);
        lsp_types::Range::new(lines.position(text, span.range().start), lines.position(text, span.range().end))
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        let source = &self.program().sources[span.source()];
        let uri = match &source.path {
            _ if span.source() == 0 => self.uri.clone(),
            Some(path) => uri_of(path)?,
            None => uri_of(&unpack(source)?)?,
        };
        Some(Location::new(uri, self.range(span)))
    }

    /// The word that touches an offset; empty if none does.
    pub fn word(&self, offset: usize) -> Range<usize> {
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        let (before, after) = self.text().split_at(offset);
        before.trim_end_matches(is_part).len()..self.text().len() - after.trim_start_matches(is_part).len()
    }
}

/// A copy of a built-in source that an editor can open.
fn unpack(source: &Source) -> Option<PathBuf> {
    let path = dirs::cache_dir()?.join("atg-sources").join(env!("CARGO_PKG_VERSION")).join(&source.name);
    if files::read_source(&path).ok().is_none_or(|text| text != source.text) {
        files::write(&path, source.text.as_bytes()).ok()?;
    }
    Some(path)
}
