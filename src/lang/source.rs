//! Source texts, and places in them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The position of a source in its program's list.
pub type SourceId = usize;

/// One text of a program: the pipeline, a file that it uses, a part of the standard library or a `--set` value.
#[derive(Debug)]
pub struct Source {
    /// What to call it in messages.
    pub name: String,
    /// Where it is, if it is a file.
    pub path: Option<PathBuf>,
    /// The folder that its paths are relative to.
    pub folder: Arc<Path>,
    /// The text.
    pub text: String,
    /// Whether it belongs to the standard library.
    pub standard: bool,
}

impl Source {
    /// The line, counted from 1, that holds a byte.
    pub fn line_of(&self, offset: usize) -> usize {
        1 + self.text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
    }

    /// The `///` comment on the lines just above a byte, without its slashes.
    pub fn doc_before(&self, offset: usize) -> String {
        let above = self.text[..offset].trim_end().lines().rev();
        let mut lines: Vec<&str> = above.map_while(|line| line.trim_start().strip_prefix("///")).collect();
        lines.reverse();
        lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
    }
}

/// A range of bytes in one source.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    source: u32,
    start: u32,
    end: u32,
}

impl Span {
    /// These bytes of this source.
    pub fn new(source: SourceId, range: Range<usize>) -> Self {
        Self { source: source as u32, start: range.start as u32, end: range.end as u32 }
    }

    /// The source.
    pub fn source(self) -> SourceId {
        self.source as usize
    }

    /// The bytes.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Self) -> Self {
        Self { source: self.source, start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}
