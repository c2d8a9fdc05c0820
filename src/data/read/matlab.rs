//! MATLAB's `.mat` files of versions 5 to 7: their numeric vectors and matrices.

use std::fs::File;
use std::io::{BufReader, Read};

use matfile::{MatFile, NumericData};

use super::COLUMNS;
use super::arrays::{Array, Shape};
use crate::caps::Cap;
use crate::data::NUMBERS;
use crate::{Error, Result};

/// The parser holds several copies of a variable at once.
const VARIABLE_BYTES: Cap =
    Cap { what: "bytes in a MATLAB variable", most: 300 << 20, remedy: "save each signal as a variable of its own" };

const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;

pub fn read(file: File) -> Result<Vec<Array>> {
    let damaged = |cause: &str| Error::failed(cause).hint("save it again in MATLAB or Octave with `save(file, '-v7')`");
    let mut source = BufReader::new(file);
    let mut header = [0; 128];
    let word = match source.read_exact(&mut header).map(|()| &header[124..]) {
        Ok(b"\x00\x01IM") => u32::from_le_bytes,
        Ok(b"\x01\x00MI") => u32::from_be_bytes,
        Ok(b"\x00\x02IM") => return Err(damaged("this is a version 7.3 file, which is HDF5 and is not read")),
        _ => return Err(damaged("this is not a MATLAB file of version 5 to 7")),
    };
    let mut arrays: Vec<Array> = Vec::new();
    // The parser gives up on a whole file at a variable that it does not know, so it is handed one at a time.
    for number in 1.. {
        let mut variable = header.to_vec();
        let mut append = |variable: &mut Vec<u8>, bytes: usize| {
            (&mut source).take(bytes as u64).read_to_end(variable).ok().filter(|&found| found == bytes)
        };
        append(&mut variable, 8);
        let [kind, bytes] = match variable[128..].as_chunks::<4>() {
            ([], []) => break,
            (&[kind, bytes], _) if [MATRIX, COMPRESSED].contains(&word(kind)) => [kind, bytes].map(word),
            _ => return Err(damaged("the file is damaged")),
        };
        let bytes = VARIABLE_BYTES.check(f64::from(bytes))?;
        append(&mut variable, bytes).ok_or_else(|| damaged("the file is cut short"))?;
        if kind == MATRIX {
            append(&mut variable, bytes.next_multiple_of(8) - bytes);
        }
        match MatFile::parse(&variable[..]).ok().as_ref().and_then(|parsed| parsed.arrays().first()) {
            Some(array) => arrays.extend(columns(array)),
            None => arrays.push(Array::unusable(
                &format!("variable {number}"),
                "is of a kind that is not read, such as a structure, a cell array, a table, text or int32",
            )),
        }
        COLUMNS.check(arrays.len() as f64)?;
        NUMBERS.check(arrays.iter().map(Array::len).sum::<usize>() as f64)?;
    }
    Ok(arrays)
}

fn columns(array: &matfile::Array) -> Vec<Array> {
    let sizes: Vec<u64> = array.size().iter().map(|&size| size as u64).collect();
    let shape = match Shape::new(&sizes, false) {
        Ok(shape) => shape,
        Err(cause) => return vec![Array::unusable(array.name(), cause)],
    };
    let mut columns = vec![Vec::new(); shape.columns];
    macro_rules! spread {
        ($($kind:ident)*) => {
            match array.data() {
                $(NumericData::$kind { real, imag: None } => {
                    for (element, &value) in real.iter().enumerate().take(shape.rows.saturating_mul(shape.columns)) {
                        columns[shape.column_of(element)].push(value as f64);
                    }
                })*
                _ => return vec![Array::unusable(array.name(), "is complex")],
            }
        };
    }
    spread!(Int8 UInt8 Int16 UInt16 Int32 UInt32 Int64 UInt64 Single Double);
    let column = |(index, values)| Array { name: shape.name(array.name(), index), values: Ok(values), unit: None };
    columns.into_iter().enumerate().map(column).collect()
}
