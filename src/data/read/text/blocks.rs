//! A text file as blocks of whole lines, and a block as rows of cells.

use std::fs::File;
use std::io::Read;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::caps::Cap;
use crate::{Error, Result};

/// The separator that stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

const BLOCK_BYTES: usize = 1 << 19;
const LINE_BYTES: Cap =
    Cap { what: "bytes in one line", most: 4 << 20, remedy: "a log is a table with one row for each instant" };
inventory::submit!(LINE_BYTES);

/// Whole lines, each ending in `\n` whatever it ended in before.
#[derive(Debug, Default)]
pub struct Block {
    pub text: Vec<u8>,
    /// The number of its first line, counted from 1.
    pub first_line: u32,
}

pub struct Blocks {
    source: DecodeReaderBytes<File, Vec<u8>>,
    rest: Vec<u8>,
    next_line: u32,
}

impl Blocks {
    pub fn new(file: File, encoding: Option<&str>) -> Result<Self> {
        let unknown = |label| {
            Error::invalid(format!("unknown encoding `{label}`"))
                .hint("use a label such as \"windows-1252\", \"shift_jis\" or \"utf-16le\"")
                .argument("encoding")
        };
        let encoding =
            encoding.map(|label| encoding_rs::Encoding::for_label(label.as_bytes()).ok_or_else(|| unknown(label)));
        let source = DecodeReaderBytesBuilder::new().encoding(encoding.transpose()?).bom_override(true).build(file);
        Ok(Self { source, rest: Vec::new(), next_line: 1 })
    }

    pub fn next(&mut self) -> Result<Option<Block>> {
        let mut text = std::mem::take(&mut self.rest);
        loop {
            text.reserve(BLOCK_BYTES);
            let found = (&mut self.source).take(BLOCK_BYTES as u64).read_to_end(&mut text);
            if found.map_err(|cause| Error::failed(format!("cannot read on: {cause}")))? < BLOCK_BYTES {
                break;
            }
            if let Some(end) = last_row_end(&text) {
                self.rest = text.split_off(end);
                break;
            }
            LINE_BYTES.check(text.len() as f64)?;
        }
        if text.is_empty() {
            return Ok(None);
        }
        if text.contains(&b'\r') {
            let mut before = 0;
            text.retain_mut(|byte| {
                let completes_pair = std::mem::replace(&mut before, *byte) == b'\r' && *byte == b'\n';
                *byte = if *byte == b'\r' { b'\n' } else { *byte };
                !completes_pair
            });
        }
        if text.last() != Some(&b'\n') {
            text.push(b'\n');
        }
        let first_line = self.next_line;
        self.next_line = first_line.saturating_add(count(&text, b'\n') as u32);
        Ok(Some(Block { text, first_line }))
    }
}

fn count(text: &[u8], wanted: u8) -> usize {
    // Sums of bytes are what the compiler makes vectors of.
    text.chunks(255).map(|chunk| usize::from(chunk.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>())).sum()
}

/// Where the last whole line ends, outside quotes if possible. The very last byte could be half of `\r\n`.
fn last_row_end(text: &[u8]) -> Option<usize> {
    let ends_line =
        |at: usize| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1).is_some_and(|&next| next != b'\n'));
    let mut quotes = count(text, b'"');
    let outside = (0..text.len()).rev().find(|&at| {
        quotes -= usize::from(text[at] == b'"');
        ends_line(at) && quotes.is_multiple_of(2)
    });
    outside.or_else(|| (0..text.len()).rev().find(|&at| ends_line(at))).map(|at| at + 1)
}

/// If the first line of `text` ends inside a quoted cell, the length up to the end of the line that closes it. A line
/// that begins with a digit is taken for a row of its own, so that a stray quote swallows none.
fn quoted_length(first: &[u8], text: &[u8]) -> Option<usize> {
    let opens_cell = |pair: &[u8]| b",;\t| ".contains(&pair[0]) && pair[1] == b'"';
    if count(first, b'"').is_multiple_of(2) || !(first.starts_with(b"\"") || first.windows(2).any(opens_cell)) {
        return None;
    }
    let (mut length, mut quotes) = (first.len(), 1);
    let later = text[first.len() + 1..].split(|&byte| byte == b'\n').take(50);
    later.take_while(|line| !line.first().is_some_and(u8::is_ascii_digit)).find_map(|line| {
        (length, quotes) = (length + 1 + line.len(), quotes + count(line, b'"'));
        quotes.is_multiple_of(2).then_some(length)
    })
}

impl Block {
    /// The lines with their numbers.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &[u8])> {
        let lines = self.text.split_inclusive(|&byte| byte == b'\n').map(|line| &line[..line.len() - 1]);
        (self.first_line..=u32::MAX).zip(lines)
    }

    /// Like [`lines`](Self::lines), but a quoted cell that holds line ends stays in one piece.
    pub fn records(&self) -> impl Iterator<Item = (u32, &[u8])> {
        let (mut lines, mut start) = (self.lines(), 0);
        std::iter::from_fn(move || {
            let (number, first) = lines.next()?;
            let rest = &self.text[start..];
            let text = &rest[..quoted_length(first, rest).unwrap_or(first.len())];
            lines.by_ref().take(count(text, b'\n')).for_each(drop);
            start += text.len() + 1;
            Some((number, text))
        })
    }

    /// Drops the lines before this one.
    pub fn start_at(&mut self, line: u32) {
        let skipped: usize =
            self.lines().take_while(|&(number, _)| number < line).map(|(_, text)| text.len() + 1).sum();
        self.text.drain(..skipped);
        self.first_line = line;
    }

    /// Calls `visit` with the line number and the cells of each row.
    pub fn rows(&self, separator: u8, mut visit: impl FnMut(u32, &[&[u8]]) -> Result<()>) -> Result<()> {
        if self.text.contains(&b'"') {
            return self.quoted_rows(separator, visit);
        }
        let (mut line, mut start, mut cells) = (self.first_line, 0, Vec::new());
        let also = if separator == SPACES { b'\t' } else { separator };
        for (at, &byte) in self.text.iter().enumerate() {
            if byte != separator && byte != also && byte != b'\n' {
                continue;
            }
            if at > start || separator != SPACES {
                cells.push(&self.text[start..at]);
            }
            start = at + 1;
            if byte == b'\n' {
                visit(line, &cells)?;
                cells.clear();
                line = line.saturating_add(1);
            }
        }
        Ok(())
    }

    fn quoted_rows(&self, separator: u8, mut visit: impl FnMut(u32, &[&[u8]]) -> Result<()>) -> Result<()> {
        let mut text = self.text.clone();
        // A space after a separator would hide an opening quote, and runs of spaces are one separator.
        let mut before = b'\n';
        text.retain_mut(|byte| {
            *byte = if separator == SPACES && *byte == b'\t' { b' ' } else { *byte };
            let is_padding = *byte == b' ' && (before == separator || before == b'\n');
            before = if is_padding { before } else { *byte };
            !is_padding
        });
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator).buffer_capacity(text.len().clamp(1, 1 << 16));
        let mut reader = builder.from_reader(&text[..]);
        let mut record = csv::ByteRecord::new();
        while reader.read_byte_record(&mut record).map_err(|cause| Error::failed(cause.to_string()))? {
            let inner = record.as_slice();
            let line = self.first_line.saturating_add((reader.position().line() as u32).saturating_sub(2));
            // Text that spans lines and holds a row's worth of separators has swallowed rows.
            let spanned = count(inner, b'\n') as u32;
            if spanned > 0
                && separator != SPACES
                && count(inner, separator) + 1 >= record.len().max(2) * spanned.div_ceil(2) as usize
            {
                let line = line.saturating_sub(spanned) + u32::from(inner.ends_with(b"\n"));
                return Err(Error::failed(format!("line {line}: a quote is opened and not closed"))
                    .hint("close it, or write a quote inside a cell twice"));
            }
            let cells: Vec<&[u8]> = record.iter().filter(|cell| separator != SPACES || !cell.is_empty()).collect();
            visit(line.saturating_sub(spanned), &cells)?;
        }
        Ok(())
    }
}

/// The cells of one row, each on one line and without the spaces around them.
pub fn split(line: &[u8], separator: u8) -> Vec<String> {
    let mut cells = Vec::new();
    let block = Block { text: [line, b"\n"].concat(), first_line: 1 };
    let outcome = block.rows(separator, |_, row| {
        cells.extend(row.iter().map(|cell| String::from_utf8_lossy(cell).trim().replace('\n', " ")));
        Ok(())
    });
    outcome.map_or_else(|_| Vec::new(), |()| cells)
}
