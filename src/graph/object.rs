//! Rust values, such as logs and models, as values of the language.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::{FromValue, IntoValue, Key, Value};
use crate::lang::Type;
use crate::{Error, Result, words};

type Erased = Arc<dyn Any + Send + Sync>;

/// A Rust type that pipelines can hold. [`object!`] declares its fields.
pub trait Object: Any + Send + Sync {
    /// What users call it, in lower case.
    const NAME: &'static str;

    /// One line for the table of reports.
    fn summary(&self) -> String;

    /// Fields whose names are not fixed, such as a log's columns. They hide declared fields of the same name.
    fn members(&self) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// The member that `name` is another spelling of.
    fn respell(&self, _name: &str) -> Option<String> {
        None
    }

    /// Why it has no member `name`, if it knows the name.
    fn withheld(&self, _name: &str) -> Option<Error> {
        None
    }

    /// For a plant outside the program, what tells it from any other, such as its folder.
    fn outside(&self) -> Option<String> {
        None
    }
}

/// A declared field of an object.
pub struct Field {
    /// Its name.
    pub name: &'static str,
    /// What it means.
    pub doc: &'static str,
    /// Its type.
    pub ty: Type,
    /// Reads it.
    pub get: fn(&dyn Any) -> Result<Value>,
}

/// What the engine knows of an [`Object`] type. Made by [`object!`].
pub struct Kind {
    /// What users call it.
    pub name: &'static str,
    /// What it is.
    pub doc: &'static str,
    /// Its declared fields.
    pub fields: &'static [Field],
    /// Whether it has members too.
    pub open: bool,
    summary: fn(&dyn Any) -> String,
    members: fn(&dyn Any) -> Vec<(String, Value)>,
    respell: fn(&dyn Any, &str) -> Option<String>,
    withheld: fn(&dyn Any, &str) -> Option<Error>,
    outside: fn(&dyn Any) -> Option<String>,
    codec: Option<Codec>,
}

struct Codec {
    encode: fn(&dyn Any, &mut Vec<u8>) -> Option<()>,
    decode: fn(&mut &[u8]) -> Option<Erased>,
}

inventory::collect!(Kind);

impl Kind {
    /// The kind of `T`.
    pub const fn of<T: Object>(doc: &'static str, fields: &'static [Field]) -> Self {
        Self {
            name: T::NAME,
            doc,
            fields,
            open: false,
            summary: |this| Self::view::<T>(this).summary(),
            members: |this| Self::view::<T>(this).members(),
            respell: |this, name| Self::view::<T>(this).respell(name),
            withheld: |this, name| Self::view::<T>(this).withheld(name),
            outside: |this| Self::view::<T>(this).outside(),
            codec: None,
        }
    }

    /// Lets the cache hold it.
    pub const fn cached<T: Object + serde::Serialize + serde::de::DeserializeOwned>(mut self) -> Self {
        self.codec = Some(Codec {
            encode: |this, out| super::cache::put(Self::view::<T>(this), out),
            decode: |bytes| Some(Arc::new(super::cache::take::<T>(bytes)?)),
        });
        self
    }

    /// Says that it has [`Object::members`].
    pub const fn open<T>(mut self) -> Self {
        self.open = true;
        self
    }

    /// The object behind a reference that its own kind was handed.
    pub fn view<T: Object>(this: &dyn Any) -> &T {
        this.downcast_ref().expect("two object types have the same name")
    }

    /// Every kind, in no fixed order.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        inventory::iter::<Self>.into_iter()
    }

    /// The kind with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|kind| kind.name == name)
    }

    /// The declared field with this name. The error lists the fields and `members`.
    pub(super) fn field(&self, name: &str, members: &[(String, Value)]) -> Result<&'static Field> {
        self.fields.iter().find(|field| field.name == name).ok_or_else(|| {
            let known = members.iter().map(|(name, _)| &**name).chain(self.fields.iter().map(|field| field.name));
            words::unknown(&format!("{} field", self.name), name, known)
        })
    }

    pub(super) fn decode(&'static self, bytes: &mut &[u8]) -> Option<Value> {
        Some(Held::wrap(self, (self.codec.as_ref()?.decode)(bytes)?))
    }
}

/// An object inside a [`Value`].
pub struct Held {
    kind: &'static Kind,
    object: Erased,
    /// A hash of how it was made, set when it leaves its node.
    pub(super) key: OnceLock<Key>,
}

impl Held {
    fn wrap(kind: &'static Kind, object: Erased) -> Value {
        Value::Object(Arc::new(Self { kind, object, key: OnceLock::new() }))
    }

    /// Its kind.
    pub fn kind(&self) -> &'static Kind {
        self.kind
    }

    /// One line about it.
    pub fn summary(&self) -> String {
        (self.kind.summary)(&*self.object)
    }

    /// One field or member.
    pub fn field(&self, name: &str) -> Result<Value> {
        match self.member(name) {
            Some(value) => Ok(value),
            None => {
                let explain = |unknown| (self.kind.withheld)(&*self.object, name).unwrap_or(unknown);
                (self.kind.field(name, &self.members()).map_err(explain)?.get)(&*self.object)
            }
        }
    }

    pub(super) fn member(&self, name: &str) -> Option<Value> {
        let members = self.members();
        let find = |name: &str| members.iter().find(|(member, _)| member == name).map(|(_, value)| value.clone());
        let is_declared = self.kind.fields.iter().any(|field| field.name == name);
        find(name).or_else(|| find(&(self.kind.respell)(&*self.object, name).filter(|_| !is_declared)?))
    }

    /// What a report of it shows: a record of its members and of the fields that it has. Fields that hold other
    /// objects are left out, since they may lead back to this kind.
    pub fn contents(&self) -> Value {
        let mut entries = self.members();
        for field in self.kind.fields {
            let plain = (field.get)(&*self.object).ok().filter(|value| !value.traits().objects);
            if entries.iter().all(|(name, _)| name != field.name) {
                entries.extend(plain.map(|value| (field.name.into(), value)));
            }
        }
        Value::record(entries)
    }

    pub(super) fn members(&self) -> Vec<(String, Value)> {
        (self.kind.members)(&*self.object)
    }

    pub(super) fn outside(&self) -> Option<String> {
        (self.kind.outside)(&*self.object)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) -> Option<()> {
        (self.kind.codec.as_ref()?.encode)(&*self.object, out)
    }
}

impl<T: Object> IntoValue for T {
    const TYPE: Type = Type::Object(T::NAME);

    fn into_value(self) -> Value {
        Arc::new(self).into_value()
    }
}

impl<T: Object> IntoValue for Arc<T> {
    const TYPE: Type = Type::Object(T::NAME);

    fn into_value(self) -> Value {
        Held::wrap(Kind::named(T::NAME).expect("every object type is declared with `object!`"), self)
    }
}

impl<T: Object> FromValue for Arc<T> {
    const TYPE: Type = Type::Object(T::NAME);

    fn from_value(value: &Value) -> Result<Self> {
        let object = if let Value::Object(held) = value { held.object.clone().downcast().ok() } else { None };
        object.ok_or_else(|| <Self as FromValue>::TYPE.mismatch(value.describe()))
    }
}

/// Declares an [`Object`] type's description and fields. After the type come the options `cached`, for one that
/// serde can store, and `open`, for one with members. A field's expression may use `?`.
macro_rules! object_declaration {
    (
        $(#[doc = $doc:literal])+
        $type:ty $(, $option:ident)*;
        $($(#[doc = $field_doc:literal])+ $field:ident($this:ident) -> $field_type:ty = $get:expr;)*
    ) => {
        #[allow(unused_imports, reason = "a kind may have no fields")]
        const _: () = {
            use $crate::graph::{Field, IntoValue, Kind};
            const FIELDS: &[Field] = &[$(Field {
                name: stringify!($field),
                doc: concat!($($field_doc, "\n"),+),
                ty: <$field_type as IntoValue>::TYPE,
                get: |this| {
                    let $this = Kind::view::<$type>(this);
                    let value: $field_type = $get;
                    Ok(value.into_value())
                },
            }),*];
            inventory::submit!(Kind::of::<$type>(concat!($($doc, "\n"),+), FIELDS)$(.$option::<$type>())*);
        };
    };
}
pub(crate) use object_declaration as object;
