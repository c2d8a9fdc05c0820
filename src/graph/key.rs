//! Hashes of values: keys, which say how a value was made, and digests, which cover its every bit.

use std::fmt;

use blake3::Hasher;

use super::value::Callable;
use super::{Function, List, Record, Spec, Value};
use crate::lang::Program;
use crate::math::Stream;

/// A 256-bit hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub(super) [u8; 32]);

impl Key {
    /// A key that depends on this one and on `bytes`.
    pub(super) fn with(self, bytes: &[u8]) -> Self {
        Self(blake3::keyed_hash(&self.0, bytes).into())
    }

    /// The key of a node: its name, its arguments and, if it draws, its stream.
    pub(super) fn of_node(program: &Program, spec: &Spec, arguments: &[Value], stream: Stream) -> Self {
        let mut hasher = Hasher::new();
        text(&mut hasher, spec.signature.name);
        arguments.iter().for_each(|argument| _ = hasher.update(&Self::of(argument, Some(program)).0));
        if spec.flags.random {
            hasher.update(stream.as_bytes());
        }
        Self(hasher.finalize().into())
    }

    /// Gives each new object in `value` a key derived from this one.
    pub(super) fn stamp(self, value: &Value) {
        if let Value::Object(held) = value {
            held.key.get_or_init(|| self);
        }
        for (index, part) in value.parts().enumerate().filter(|(_, part)| part.traits().objects) {
            self.with(&(index as u64).to_le_bytes()).stamp(part);
        }
    }

    /// With a program, objects and functions count by how they were made. Without, objects count by their contents.
    fn of(value: &Value, program: Option<&Program>) -> Self {
        let compute = || {
            let mut hasher = Hasher::new();
            head(&mut hasher, value, program);
            value.parts().for_each(|part| _ = hasher.update(&Self::of(part, program).0));
            Self(hasher.finalize().into())
        };
        match value {
            _ if program.is_none() => compute(),
            Value::List(List(shared)) => *shared.key.get_or_init(compute),
            Value::Record(Record(shared)) => *shared.key.get_or_init(compute),
            _ => compute(),
        }
    }
}

/// A hash of every bit of a value, the same on every machine.
pub fn digest(value: &Value) -> Key {
    Key::of(value, None)
}

/// Hashes a value without its parts.
fn head(hasher: &mut Hasher, value: &Value, program: Option<&Program>) {
    match value {
        Value::None | Value::Pending(_) | Value::Symbol(_) => _ = hasher.update(b"0"),
        Value::Number(number) => _ = hasher.update(b"n").update(&number.to_le_bytes()),
        Value::Truth(truth) => _ = hasher.update(&[b'b', u8::from(*truth)]),
        Value::Text(inner) => text(hasher.update(b"t"), &inner.text),
        Value::List(list) => match list.numbers() {
            Some(numbers) => {
                hasher.update(b"c");
                for chunk in numbers.chunks(4096) {
                    hasher.update(chunk.iter().map(|number| number.to_le_bytes()).collect::<Vec<_>>().as_flattened());
                }
            }
            None => _ = hasher.update(b"l"),
        },
        Value::Record(record) => {
            hasher.update(b"r").update(&(record.names().len() as u64).to_le_bytes());
            record.names().for_each(|name| text(hasher, name));
        }
        Value::Function(Function(Callable::Builtin(index))) => {
            text(hasher.update(b"f"), Spec::all()[*index].signature.name)
        }
        Value::Function(Function(Callable::Closure(id, _))) => {
            hasher.update(b"g");
            if let Some(program) = program {
                hasher.update(&program.functions[*id].fingerprint);
                // Captures are in the order of their statements, which may change while the function's text does not.
                for name in program.functions[*id].captures.iter().map(|&variable| &program.variables[variable]) {
                    text(hasher.update(&(name.span.source() as u64).to_le_bytes()), &name.text);
                }
            }
        }
        Value::Object(held) => {
            text(hasher.update(b"o"), held.kind().name);
            let mut bytes = Vec::new();
            match held.key.get().filter(|_| program.is_some()) {
                Some(key) => hasher.update(&key.0),
                None if held.encode(&mut bytes).is_some() => hasher.update(&bytes),
                None => hasher.update(&digest(&held.contents()).0),
            };
        }
    }
}

fn text(hasher: &mut Hasher, text: &str) {
    hasher.update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
}

/// In hexadecimal; a precision, as in `{:.12}`, shortens it.
impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&blake3::Hash::from_bytes(self.0).to_hex())
    }
}
