//! NumPy's `.npy` and `.npz` files: plain arrays, and structured ones whose fields are the columns.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Read};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::arrays::{Array, Digits, Scalar, Shape};
use super::{COLUMNS, FILE_BYTES};
use crate::data::NUMBERS;
use crate::{Error, Result};

pub fn read_npy(file: File) -> Result<Vec<Array>> {
    let mut arrays = Vec::new();
    read_array(BufReader::new(file), "", &mut arrays)?;
    Ok(arrays)
}

pub fn read_npz(file: File) -> Result<Vec<Array>> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    COLUMNS.check(archive.len() as f64)?;
    let mut arrays = Vec::new();
    for index in 0..archive.len() {
        let mut entry = BufReader::new(archive.by_index(index).map_err(damaged)?);
        let name = String::from_utf8_lossy(entry.get_ref().name_raw()).into_owned();
        let Some(stem) = name.strip_suffix(".npy") else { continue };
        read_array(&mut entry, stem, &mut arrays).map_err(|error| error.context(format_args!("array `{stem}`")))?;
        // The checksum is compared on reading past the end.
        entry.read(&mut [0]).map_err(damaged)?;
    }
    Ok(arrays)
}

fn damaged(cause: impl Display) -> Error {
    Error::failed(format!("this is not a whole NumPy file: {cause}"))
        .hint("save it again with `numpy.save` or `numpy.savez`")
}

/// Reads the header, after making sure that it is short and shallow: npyz would allocate whatever length it claims,
/// and parses nested brackets in exponential time.
fn read_header(source: &mut impl Read) -> Result<NpyHeader> {
    let mut bytes = vec![0; 12];
    source.read_exact(&mut bytes).map_err(damaged)?;
    let length = match bytes[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, low, high, ..] => 10 + usize::from(u16::from_le_bytes([low, high])),
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, 0, 0] => 12 + usize::from(u16::from_le_bytes([a, b])),
        _ => return Err(damaged("it does not begin like one")),
    };
    bytes.resize(length.max(12), 0);
    source.read_exact(&mut bytes[12..]).map_err(damaged)?;
    let mut depths = bytes[10..].iter().scan(0, |depth: &mut usize, byte| {
        *depth = (*depth + usize::from(b"([{".contains(byte))).saturating_sub(usize::from(b")]}".contains(byte)));
        Some(*depth)
    });
    if depths.any(|depth| depth > 6) {
        return Err(damaged("its type is nested too deeply"));
    }
    NpyHeader::from_reader(&bytes[..]).map_err(|_| damaged("its header cannot be understood"))
}

fn read_array(mut source: impl Read, stem: &str, arrays: &mut Vec<Array>) -> Result<()> {
    let header = read_header(&mut source)?;
    let dtype = header.dtype();
    let item_bytes = dtype.num_bytes().filter(|bytes| (1..=1 << 20).contains(bytes) && !dtype.uses_pickled_array());
    let (shape, item_bytes) = match (Shape::new(header.shape(), header.order() == Order::C), item_bytes) {
        (Ok(shape), Some(bytes)) => (shape, bytes),
        (shape, _) => {
            let cause = shape.err().unwrap_or_else(|| "holds Python objects, not numbers".into());
            arrays.push(Array::unusable(if stem.is_empty() { "the array" } else { stem }, cause));
            return Ok(());
        }
    };
    let mut fields = Vec::new();
    flatten(&dtype, "", 0, &mut fields)?;
    let width = COLUMNS.check((arrays.len() + shape.columns * fields.len()) as f64)? - arrays.len();
    NUMBERS.check(shape.rows as f64 * width as f64 + arrays.iter().map(Array::len).sum::<usize>() as f64)?;
    FILE_BYTES.check(shape.rows as f64 * shape.columns as f64 * item_bytes as f64)?;

    let scalars: Vec<Scalar> = fields.iter().filter_map(Field::scalar).collect();
    let columns = shape.read(&mut source, item_bytes, &scalars);
    let mut columns = columns.map_err(|_| damaged("its numbers are cut short or damaged"))?.into_iter();
    for field in &fields {
        let unit = field.kind.time_units().map(|unit| unit.to_str()).map(|unit| if unit == "m" { "min" } else { unit });
        for column in 0..shape.columns {
            let name = shape.name(if field.name.is_empty() { stem } else { &field.name }, column);
            arrays.push(match field.scalar().and_then(|_| columns.next()) {
                Some(values) => Array { name, values: Ok(values), unit: unit.map(String::from) },
                None => Array::unusable(&name, format!("has the type `{}`, which is not read", field.kind)),
            });
        }
    }
    Ok(())
}

/// One scalar of an element.
struct Field {
    name: String,
    offset: usize,
    kind: TypeStr,
}

fn flatten(dtype: &DType, name: &str, offset: usize, fields: &mut Vec<Field>) -> Result<()> {
    COLUMNS.check(fields.len() as f64)?;
    match dtype {
        DType::Plain(kind) if kind.type_char() == TypeChar::RawData => {}
        DType::Plain(kind) => fields.push(Field { name: name.into(), offset, kind: kind.clone() }),
        DType::Array(count, inner) => {
            let size = inner.num_bytes().unwrap_or(0);
            for index in 0..if size == 0 { 0 } else { COLUMNS.check(*count as f64)? } {
                flatten(inner, &format!("{name}_{index}"), offset + index * size, fields)?;
            }
        }
        DType::Record(members) => {
            let mut offset = offset;
            for member in members {
                let joint = if name.is_empty() { "" } else { "_" };
                flatten(&member.dtype, &format!("{name}{joint}{}", member.name), offset, fields)?;
                offset += member.dtype.num_bytes().unwrap_or(0);
            }
        }
    }
    Ok(())
}

impl Field {
    /// Its form, if it is a real number.
    fn scalar(&self) -> Option<Scalar> {
        let size = self.kind.size_field() as usize;
        let digits = match (self.kind.type_char(), size) {
            (TypeChar::Float, 4 | 8) => Digits::Float,
            (TypeChar::Int, 1 | 2 | 4 | 8) => Digits::Signed,
            (TypeChar::Uint | TypeChar::Bool, 1 | 2 | 4 | 8) => Digits::Unsigned,
            (TypeChar::DateTime | TypeChar::TimeDelta, 8) => Digits::Ticks,
            _ => return None,
        };
        Some(Scalar { offset: self.offset, size, digits, is_big_endian: self.kind.endianness() == Endianness::Big })
    }
}
