//! The protocol's addresses and positions, to and from paths and byte offsets.

use std::path::{Path, PathBuf};

use lsp_types::{Position, Uri};

pub fn path_of(uri: &Uri) -> PathBuf {
    let path = uri.path().as_estr().decode().into_string_lossy();
    // A Windows path is written `/C:/…`.
    PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { &path })
}

pub fn uri_of(path: &Path) -> Option<Uri> {
    let path = path.canonicalize().ok()?;
    let path = path.to_str()?;
    let path =
        if cfg!(windows) { format!("/{}", path.trim_start_matches(r"\\?\").replace('\\', "/")) } else { path.into() };
    let escape = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' | b':' => char::from(byte).into(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}", path.bytes().map(escape).collect::<String>()).parse().ok()
}

/// Where each line of a text begins. The protocol counts columns in UTF-16 units.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: &str) -> Self {
        let ends = text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        Self(std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect())
    }

    pub fn position(&self, text: &str, offset: usize) -> Position {
        let offset = text.floor_char_boundary(offset);
        let line = self.0.partition_point(|&start| start <= offset) - 1;
        Position::new(line as u32, text[self.0[line]..offset].encode_utf16().count() as u32)
    }

    /// A position past the end of its line, or of the text, is that end.
    pub fn offset(&self, text: &str, position: Position) -> usize {
        let Some(&start) = self.0.get(position.line as usize) else { return text.len() };
        let mut units = 0;
        let length = text[start..].find(|c: char| {
            units += c.len_utf16();
            units > position.character as usize || c == '\n' || c == '\r'
        });
        length.map_or(text.len(), |length| start + length)
    }
}
