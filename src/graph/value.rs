//! The values of the language. They never change, and clones share their contents.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use petgraph::graph::NodeIndex;

use super::trace::Symbol;
use super::{FromValue, Held, IntoValue, Key};
use crate::caps::Cap;
use crate::lang::Type;
use crate::lang::syntax::FunctionId;
use crate::{Result, words};

/// Items in a list that the language makes. A log's columns may be longer.
pub const ITEMS: Cap =
    Cap { what: "items in a list", most: 10_000_000, remedy: "use a shorter range or a coarser grid" };
inventory::submit!(ITEMS);

/// Numbers in one value, counting a shared part each time that it appears.
pub const VALUE_SIZE: Cap =
    Cap { what: "numbers in one value", most: 100_000_000, remedy: "keep only the results that you need" };
inventory::submit!(VALUE_SIZE);

/// A list or a record takes about the memory of this many numbers, beside its contents.
const CONTAINER: usize = 24;

/// Lists and records inside each other.
pub const VALUE_DEPTH: Cap =
    Cap { what: "levels of lists and records", most: 500, remedy: "keep the items in one flat list" };
inventory::submit!(VALUE_DEPTH);

/// A value of the language.
#[derive(Clone, Default)]
pub enum Value {
    /// `none`
    #[default]
    None,
    /// A real number; never NaN.
    Number(f64),
    /// `true` or `false`
    Truth(bool),
    /// Text.
    Text(Arc<Text>),
    /// A list.
    List(List),
    /// Named values, in order.
    Record(Record),
    /// A function.
    Function(Function),
    /// What a node made, such as a log or a model.
    Object(Arc<Held>),
    /// The result of a node, which may not have run yet.
    Pending(Arc<Pending>),
    /// What varies from sample to sample, while a formula is compiled.
    Symbol(Symbol),
}

/// Text, with the folder that it is relative to if it is used as a path.
pub struct Text {
    pub text: Arc<str>,
    pub folder: Arc<Path>,
}

/// The place of a node's result. The result lives here and not in the graph, so it is freed with its last reader.
pub struct Pending {
    /// `None` after a mistake that has been reported: that result never comes.
    pub(super) node: Option<NodeIndex>,
    pub(super) ty: Type,
    /// A stand-in with the result's names and sizes but no data.
    pub(super) sketch: Option<Value>,
    pub(super) result: OnceLock<Value>,
}

/// What a value holds anywhere inside it, kept with each container so that no question needs a walk.
#[derive(Clone, Copy, Default)]
pub(super) struct Traits {
    pub size: usize,
    pub depth: usize,
    pub pending: bool,
    pub symbolic: bool,
    pub objects: bool,
}

/// A container's contents, with what is known of them.
pub(super) struct Shared<T> {
    pub contents: T,
    pub traits: Traits,
    pub key: OnceLock<Key>,
}

impl<T> Shared<T> {
    fn new(contents: T, traits: Traits) -> Arc<Self> {
        Arc::new(Self { contents, traits, key: OnceLock::new() })
    }
}

/// A list. One of numbers alone is always packed.
#[derive(Clone)]
pub struct List(pub(super) Arc<Shared<Items>>);

pub(super) enum Items {
    Numbers(Arc<Vec<f64>>),
    Values(Vec<Value>),
}

/// Named values, in the order written.
#[derive(Clone)]
pub struct Record(pub(super) Arc<Shared<IndexMap<Arc<str>, Value>>>);

/// A function as a value.
#[derive(Clone)]
pub struct Function(pub(super) Callable);

#[derive(Clone)]
pub(super) enum Callable {
    Builtin(usize),
    /// A function of the program, with a value for each of its captures.
    Closure(FunctionId, Arc<Shared<Vec<Value>>>),
}

impl Traits {
    fn around<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Self {
        parts.into_iter().map(Value::traits).fold(Self { size: CONTAINER, depth: 1, ..Self::default() }, |all, part| {
            Self {
                size: all.size.saturating_add(part.size),
                depth: all.depth.max(part.depth + 1),
                pending: all.pending || part.pending,
                symbolic: all.symbolic || part.symbolic,
                objects: all.objects || part.objects,
            }
        })
    }
}

impl List {
    /// A list of these items.
    pub fn new(items: Vec<Value>) -> Self {
        if items.iter().all(|item| matches!(item, Value::Number(_))) {
            return Self::packed(Arc::new(items.iter().filter_map(Value::number).collect()));
        }
        let traits = Traits::around(&items);
        Self(Shared::new(Items::Values(items), traits))
    }

    /// A list that shares these numbers.
    pub fn packed(numbers: Arc<Vec<f64>>) -> Self {
        let traits = Traits { size: CONTAINER + numbers.len(), depth: 1, ..Traits::default() };
        Self(Shared::new(Items::Numbers(numbers), traits))
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        match &self.0.contents {
            Items::Numbers(numbers) => numbers.len(),
            Items::Values(values) => values.len(),
        }
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at a position that is in range.
    pub fn item(&self, index: usize) -> Value {
        match &self.0.contents {
            Items::Numbers(numbers) => Value::Number(numbers[index]),
            Items::Values(values) => values[index].clone(),
        }
    }

    /// The items, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + '_ {
        (0..self.len()).map(|index| self.item(index))
    }

    /// The items, if they are all numbers.
    pub fn numbers(&self) -> Option<&Arc<Vec<f64>>> {
        if let Items::Numbers(numbers) = &self.0.contents { Some(numbers) } else { None }
    }
}

impl Record {
    /// The value with this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.contents.get(name)
    }

    /// The names and values, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> + Clone {
        self.0.contents.iter().map(|(name, value)| (&**name, value))
    }

    /// The names, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.iter().map(|(name, _)| name)
    }
}

impl Function {
    pub(super) fn closure(id: FunctionId, captured: Vec<Value>) -> Self {
        let traits = Traits::around(&captured);
        Self(Callable::Closure(id, Shared::new(captured, traits)))
    }
}

impl Value {
    /// A list of these items.
    pub fn list(items: impl IntoIterator<Item = impl IntoValue>) -> Self {
        Self::List(List::new(items.into_iter().map(IntoValue::into_value).collect()))
    }

    /// A record of these entries. A repeated name keeps its first place and its last value.
    pub fn record(entries: impl IntoIterator<Item = (impl Into<Arc<str>>, impl IntoValue)>) -> Self {
        let entries: IndexMap<_, _> =
            entries.into_iter().map(|(name, value)| (name.into(), value.into_value())).collect();
        let traits = Traits::around(entries.values());
        Self::Record(Record(Shared::new(entries, traits)))
    }

    /// Converts it, or says what was expected and what was found.
    pub fn cast<T: FromValue>(&self) -> Result<T> {
        T::from_value(self)
    }

    /// The number, if it is one.
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// Whether any of it varies from sample to sample, inside a formula.
    pub fn is_symbolic(&self) -> bool {
        self.traits().symbolic
    }

    /// Its type, as far as that is known.
    pub fn ty(&self) -> Type {
        match self {
            Self::None => Type::None,
            Self::Number(_) | Self::Symbol(Symbol::Number(_) | Symbol::Column(_)) => Type::Number,
            Self::Truth(_) | Self::Symbol(Symbol::Truth(_)) => Type::Truth,
            Self::Text(_) => Type::Text,
            Self::List(list) if list.numbers().is_some() && !list.is_empty() => Type::List(&Type::Number),
            Self::List(_) => Type::LIST,
            Self::Record(_) | Self::Symbol(Symbol::Row) => Type::Record,
            Self::Function(_) => Type::Function,
            Self::Object(held) => Type::Object(held.kind().name),
            Self::Pending(pending) => pending.ty,
        }
    }

    /// What it is, for a message.
    pub fn describe(&self) -> String {
        match self {
            Self::Number(number) => format!("the number {}", words::number(*number)),
            Self::Truth(truth) => format!("`{truth}`"),
            Self::Text(text) if text.text.len() <= 60 => format!("the text {:?}", text.text),
            Self::List(list) if list.is_empty() => "an empty list".into(),
            Self::List(list) => format!(
                "a list of {}",
                words::count(list.len(), if list.numbers().is_some() { "number" } else { "item" })
            ),
            Self::Record(record) if record.names().len() > 0 => format!("a record of {}", words::list(record.names())),
            Self::Symbol(Symbol::Row) => "the row of a formula".into(),
            Self::Symbol(_) => "a value that varies from sample to sample".into(),
            _ => self.ty().to_string(),
        }
    }

    /// The value of an expression whose mistake has been reported.
    pub(super) fn broken() -> Self {
        Self::Pending(Arc::new(Pending { node: None, ty: Type::Any, sketch: None, result: OnceLock::new() }))
    }

    pub(super) fn is_broken(&self) -> bool {
        matches!(self, Self::Pending(pending) if pending.node.is_none())
    }

    pub(super) fn traits(&self) -> Traits {
        let leaf = Traits { size: 1, ..Traits::default() };
        match self {
            Self::List(List(shared)) => shared.traits,
            Self::Record(Record(shared)) => shared.traits,
            Self::Function(Function(Callable::Closure(_, shared))) => shared.traits,
            Self::Object(_) => Traits { objects: true, ..leaf },
            Self::Pending(_) => Traits { pending: true, ..leaf },
            Self::Symbol(_) => Traits { symbolic: true, ..leaf },
            _ => leaf,
        }
    }

    /// The values directly inside it, other than packed numbers.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Self> {
        let (listed, named) = match self {
            Self::List(List(shared)) => match &shared.contents {
                Items::Values(values) => (&values[..], None),
                Items::Numbers(_) => (&[][..], None),
            },
            Self::Function(Function(Callable::Closure(_, shared))) => (&shared.contents[..], None),
            Self::Record(Record(shared)) => (&[][..], Some(shared.contents.values())),
            _ => (&[][..], None),
        };
        listed.iter().chain(named.into_iter().flatten())
    }

    /// The same value with each pending part replaced, or `None` if one has no replacement.
    pub(super) fn substitute(&self, replace: &impl Fn(&Pending) -> Option<&Self>) -> Option<Self> {
        let parts = || self.parts().map(|part| part.substitute(replace)).collect::<Option<Vec<_>>>();
        Some(match self {
            _ if !self.traits().pending => self.clone(),
            Self::Pending(pending) => replace(pending)?.substitute(replace)?,
            Self::Record(record) => Self::record(record.0.contents.keys().cloned().zip(parts()?)),
            Self::Function(Function(Callable::Closure(id, _))) => Self::Function(Function::closure(*id, parts()?)),
            _ => Self::List(List::new(parts()?)),
        })
    }

    /// Whether any number in its lists and records satisfies `test`.
    pub(super) fn any_number(&self, test: fn(f64) -> bool) -> bool {
        match self {
            Self::Number(number) => test(*number),
            Self::List(list) if list.numbers().is_some() => {
                list.numbers().is_some_and(|numbers| numbers.iter().any(|&x| test(x)))
            }
            Self::List(_) | Self::Record(_) => self.parts().any(|part| part.any_number(test)),
            _ => false,
        }
    }
}
