//! MATLAB's `.mat` files of versions 5 to 7: their real vectors and matrices, also inside structures and cells.
//!
//! A file is a header and a row of elements, each a type, a length and that many bytes. A variable is an element that
//! holds further ones: flags, sizes, a name and the contents. They are read here as a stream because `matfile` reads
//! neither structures nor `int32`, and inflates a variable whole before its size can be checked.

use std::fs::File;
use std::io::{self, BufReader, Read};

use flate2::read::ZlibDecoder;

use super::arrays::{Array, Digits, Scalar, Shape};
use super::{COLUMNS, FILE_BYTES};
use crate::data::NUMBERS;
use crate::{Error, Result};

/// Types of element.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;

/// Classes of variable.
const CELL: u32 = 1;
const STRUCTURE: u32 = 2;
const TEXT: u32 = 4;
const SPARSE: u32 = 5;
const NUMERIC: std::ops::RangeInclusive<u32> = 6..=15;
const OPAQUE: u32 = 17;

const COMPLEX_FLAG: u32 = 0x800;

/// A longer array of structures or cells has an item for each sample, not for each signal.
const MOST_ITEMS: u64 = 256;
const DEEPEST: usize = 16;

/// Flags, sizes and names are held whole, so their length is bounded.
const LONGEST_LABEL: u64 = 1 << 20;

struct Reader {
    is_big_endian: bool,
    arrays: Vec<Array>,
    /// The variables at the top of the file.
    variables: Vec<String>,
}

pub fn read(file: File) -> Result<Vec<Array>> {
    let mut source = BufReader::new(file);
    let mut header = [0; 128];
    let is_big_endian = match source.read_exact(&mut header).map(|()| &header[124..]) {
        Ok(b"\x00\x01IM") => false,
        Ok(b"\x01\x00MI") => true,
        Ok(b"\x00\x02IM") => return Err(refusal("this is a version 7.3 file, which is HDF5 and is not read")),
        _ => return Err(refusal("this is not a MATLAB file of version 5 to 7")),
    };
    let mut reader = Reader { is_big_endian, arrays: Vec::new(), variables: Vec::new() };
    let mut inflated_bytes = 0.0;
    while !io::BufRead::fill_buf(&mut source).map_err(damaged)?.is_empty() {
        reader.element(&mut source, |reader, kind, _, contents| {
            if kind != COMPRESSED {
                return reader.variable(kind, contents, None, 0);
            }
            let mut inflated = BufReader::new(ZlibDecoder::new(contents));
            reader.element(&mut inflated, |reader, kind, bytes, contents| {
                inflated_bytes += bytes as f64;
                FILE_BYTES.check(inflated_bytes)?;
                reader.variable(kind, contents, None, 0)
            })?;
            // The checksum is compared on reading past the end.
            inflated.read(&mut [0]).map(drop).map_err(damaged)
        })?;
    }
    // The fields of a lone structure are the columns.
    if let [only] = &reader.variables[..] {
        for Array { name, .. } in &mut reader.arrays {
            *name = name.strip_prefix(&format!("{only}.")).unwrap_or(name).to_owned();
        }
    }
    Ok(reader.arrays)
}

fn refusal(cause: &str) -> Error {
    Error::failed(cause).hint("save it again in MATLAB or Octave with `save(file, '-v7')`")
}

fn damaged(_: impl Sized) -> Error {
    refusal("the file is cut short or damaged")
}

impl Reader {
    fn word(&self, bytes: [u8; 4]) -> u32 {
        if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
    }

    /// Hands the type, the length and the contents of the next element to `visit`, and skips what that leaves.
    fn element<T>(
        &mut self,
        source: &mut dyn Read,
        visit: impl FnOnce(&mut Self, u32, u64, &mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let mut tag = [[0; 4]; 2];
        source.read_exact(tag.as_flattened_mut()).map_err(damaged)?;
        let [kind, bytes] = tag.map(|word| self.word(word));
        // Up to four bytes may lie in the tag itself, whose first word then holds both the length and the type.
        if let short @ 1.. = kind >> 16 {
            let mut contents = tag[1].get(..short as usize).ok_or_else(|| damaged(()))?;
            return visit(self, kind & 0xffff, short.into(), &mut contents);
        }
        let mut contents = source.take(bytes.into());
        let found = visit(self, kind, bytes.into(), &mut contents)?;
        io::copy(&mut contents, &mut io::sink()).map_err(damaged)?;
        if contents.limit() > 0 {
            return Err(damaged(()));
        }
        let padding = if kind == COMPRESSED { 0 } else { bytes.wrapping_neg() % 8 };
        io::copy(&mut source.take(padding.into()), &mut io::sink()).map_err(damaged)?;
        Ok(found)
    }

    fn label(&mut self, source: &mut dyn Read) -> Result<Vec<u8>> {
        self.element(source, |_, _, _, contents| {
            let mut bytes = Vec::new();
            contents.take(LONGEST_LABEL).read_to_end(&mut bytes).map_err(damaged)?;
            Ok(bytes)
        })
    }

    fn words(&mut self, source: &mut dyn Read) -> Result<Vec<u32>> {
        Ok(self.label(source)?.as_chunks().0.iter().map(|&bytes| self.word(bytes)).collect())
    }

    /// Adds the columns of one variable. A part of another has no name of its own, and is given one.
    fn variable(&mut self, kind: u32, source: &mut dyn Read, given: Option<&str>, depth: usize) -> Result<()> {
        let flags = *self.words(source)?.first().filter(|_| kind == MATRIX).ok_or_else(|| damaged(()))?;
        let class = flags & 0xff;
        let sizes: Vec<u64> =
            if class == OPAQUE { Vec::new() } else { self.words(source)?.into_iter().map(u64::from).collect() };
        let own = text(&self.label(source)?);
        let name = given.unwrap_or(&own);
        // MATLAB keeps the insides of its objects in a last variable without a name.
        if name.is_empty() {
            return Ok(());
        }
        self.variables.extend(given.is_none().then(|| own.clone()));
        COLUMNS.check(self.variables.len() as f64)?;
        let items = sizes.iter().fold(1, |product: u64, &size| product.saturating_mul(size));
        let cause = match class {
            CELL | STRUCTURE if depth == DEEPEST => "is nested too deeply".into(),
            CELL | STRUCTURE if items > MOST_ITEMS => format!("is an array of {items} structures or cells"),
            CELL | STRUCTURE if items == 0 => "is empty".into(),
            CELL | STRUCTURE => return self.parts(source, name, class, items, depth),
            TEXT => "is text".into(),
            SPARSE => "is a sparse matrix".into(),
            _ if !NUMERIC.contains(&class) => {
                "is an object, such as a table or a timeseries; `table2struct(T, 'ToScalar', true)` unpacks a table"
                    .into()
            }
            _ if flags & COMPLEX_FLAG != 0 => "is complex".into(),
            _ => match Shape::new(&sizes, false) {
                Ok(shape) => return self.numbers(source, name, shape),
                Err(cause) => cause,
            },
        };
        self.add([Array::unusable(name, cause)])
    }

    /// The fields of a structure as `s.field`, or `s_0.field` in an array of them, and the items of a cell as `c_0`.
    fn parts(&mut self, source: &mut dyn Read, name: &str, class: u32, items: u64, depth: usize) -> Result<()> {
        let suffixes: Vec<String> = if class == STRUCTURE {
            let width = *self.words(source)?.first().filter(|&&width| width > 0).ok_or_else(|| damaged(()))?;
            self.label(source)?.chunks(width as usize).map(|field| format!(".{}", text(field))).collect()
        } else {
            vec![String::new()]
        };
        for item in 0..items {
            let stem = if items == 1 { name.into() } else { format!("{name}_{item}") };
            for suffix in &suffixes {
                let name = format!("{stem}{suffix}");
                self.element(source, |reader, kind, bytes, contents| match bytes {
                    0 => reader.add([Array::unusable(&name, "is empty")]),
                    _ => reader.variable(kind, contents, Some(&name), depth + 1),
                })?;
            }
        }
        Ok(())
    }

    /// Whatever its class, an array is stored in the smallest type that holds its values.
    fn numbers(&mut self, source: &mut dyn Read, name: &str, shape: Shape) -> Result<()> {
        let known: usize = self.arrays.iter().map(Array::len).sum();
        let count = NUMBERS.check(known as f64 + shape.rows as f64 * shape.columns as f64)? - known;
        let columns = self.element(source, |reader, kind, bytes, contents| {
            let (digits, size) = match kind {
                1 => (Digits::Signed, 1),
                2 => (Digits::Unsigned, 1),
                3 => (Digits::Signed, 2),
                4 => (Digits::Unsigned, 2),
                5 => (Digits::Signed, 4),
                6 => (Digits::Unsigned, 4),
                7 => (Digits::Float, 4),
                9 => (Digits::Float, 8),
                12 => (Digits::Signed, 8),
                13 => (Digits::Unsigned, 8),
                _ => return Err(damaged(())),
            };
            if bytes != (count * size) as u64 {
                return Err(damaged(()));
            }
            let scalar = Scalar { offset: 0, size, digits, is_big_endian: reader.is_big_endian };
            shape.read(contents, size, &[scalar]).map_err(damaged)
        })?;
        let column = |(index, values)| Array { name: shape.name(name, index), values: Ok(values), unit: None };
        self.add(columns.into_iter().enumerate().map(column))
    }

    fn add(&mut self, arrays: impl IntoIterator<Item = Array>) -> Result<()> {
        self.arrays.extend(arrays);
        COLUMNS.check(self.arrays.len() as f64).map(drop)
    }
}

/// A name, which ends at a zero. No MATLAB allows one as long as is kept here.
fn text(bytes: &[u8]) -> String {
    let name: Vec<u8> = bytes.iter().copied().take_while(|&byte| byte != 0).take(2048).collect();
    String::from_utf8_lossy(&name).into_owned()
}
