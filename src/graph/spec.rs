//! The one declaration of a node, which the checker, the manual and the scheduler all read.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::{Call, Preview, Value};
use crate::Result;
use crate::lang::Signature;

/// When a node runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    /// It is written without a call, like `pi`.
    Constant,
    /// At once, without waiting for the items of its lists and records, or for arguments of any type.
    Structural,
    /// As soon as its arguments are known, and so in `atg check` too. For what is cheap.
    Folded,
    /// On a worker thread.
    Scheduled,
    /// On a worker thread, unless the cache has its result.
    Cached,
    /// Like `Cached`; but given an outside plant, alone, in a fixed order, and never from the cache.
    Experiment,
}

impl Runs {
    pub(super) fn on_worker(self) -> bool {
        matches!(self, Self::Scheduled | Self::Cached | Self::Experiment)
    }
}

/// The options after a node's [`Runs`].
#[derive(Debug, Clone, Copy)]
pub struct Flags {
    /// It draws random numbers.
    pub random: bool,
    /// It accepts values that vary from sample to sample, so formulas can call it.
    pub formulas: bool,
}

/// The run-time side of a parameter.
pub struct Argument {
    /// Its default value.
    pub default: fn() -> Value,
    /// Whether a value converts to its Rust type.
    pub check: fn(&Value) -> Result<()>,
    /// The files and folders that a value names.
    pub paths: fn(&Value) -> Vec<PathBuf>,
}

/// Looks at the arguments that are known before anything runs. It reports their mistakes, and may return a stand-in
/// for the result with its names and sizes, for the sketches of later nodes.
pub type Sketch = fn(&Preview) -> Result<Option<Value>>;

/// A node's declaration. Made by [`node!`].
pub struct Spec {
    /// What the checker and the manual read.
    pub signature: Signature,
    /// The Rust module that declares it, which gives its topic.
    pub module: &'static str,
    /// When it runs.
    pub runs: Runs,
    /// Its options.
    pub flags: Flags,
    /// One for each parameter.
    pub arguments: &'static [Argument],
    /// What can be checked early.
    pub sketch: Option<Sketch>,
    /// Computes it, from one value for each parameter.
    pub run: fn(&mut Call, &[Value]) -> Result<Value>,
}

inventory::collect!(Spec);

impl Spec {
    /// Every node, sorted by name.
    pub fn all() -> &'static [&'static Self] {
        static ALL: LazyLock<Vec<&Spec>> = LazyLock::new(|| {
            let mut all: Vec<_> = inventory::iter::<Spec>.into_iter().collect();
            all.sort_by_key(|spec| spec.signature.name);
            all
        });
        &ALL
    }

    /// The files and folders that a call with these arguments names.
    pub(super) fn paths(&self, values: &[Value]) -> impl Iterator<Item = PathBuf> {
        self.arguments.iter().zip(values).flat_map(|(argument, value)| (argument.paths)(value))
    }

    /// The signatures of [`Spec::all`], which is what a program is checked against.
    pub fn signatures() -> Vec<&'static Signature> {
        Self::all().iter().map(|spec| &spec.signature).collect()
    }
}

/// Declares a node from an ordinary function; apply it with `#[apply(node!)]`. See `docs/extending.md`.
macro_rules! node {
    (
        $(#[doc = $doc:literal])+
        #[runs($runs:ident $(, $flag:ident)*)]
        #[example($example:expr)]
        $(#[sketch($sketch:path)])?
        $visibility:vis fn $name:ident(
            $call:tt: $call_type:ty
            $(, $(#[doc = $parameter_doc:literal])+ $(#[default($default:expr)])? $parameter:ident: $type:ty)* $(,)?
        ) -> $returns:ty $body:block
    ) => {
        #[allow(clippy::too_many_arguments, reason = "these are the node's named arguments")]
        $visibility fn $name($call: $call_type $(, $parameter: $type)*) -> $returns $body

        #[allow(unused, reason = "a node may have no parameters or options")]
        const _: () = {
            use $crate::graph::{Argument, Flags, FromValue, IntoValue, Returns, Runs, Spec, Value};
            use $crate::lang::{Parameter, Signature};
            const FLAGS: Flags = {
                let mut flags = Flags { random: false, formulas: matches!(Runs::$runs, Runs::Structural) };
                $(flags.$flag = true;)*
                flags
            };
            const PARAMETERS: &[Parameter] = &[$(Parameter {
                name: stringify!($parameter),
                doc: concat!($($parameter_doc, "\n"),+),
                accepts: <$type as FromValue>::TYPE,
                default: $crate::graph::node!(@first $(Some(stringify!($default)),)? None),
            }),*];
            const ARGUMENTS: &[Argument] = &[$(Argument {
                default: || $crate::graph::node!(@first $(IntoValue::into_value($default),)? Value::None),
                check: |value| value.cast::<$type>().map(drop),
                paths: <$type as FromValue>::paths,
            }),*];
            inventory::submit!(Spec {
                signature: Signature {
                    name: stringify!($name),
                    doc: concat!($($doc, "\n"),+),
                    example: $example,
                    parameters: PARAMETERS,
                    returns: <$returns as Returns>::TYPE,
                    random: FLAGS.random,
                    constant: matches!(Runs::$runs, Runs::Constant),
                },
                module: module_path!(),
                runs: Runs::$runs,
                flags: FLAGS,
                arguments: ARGUMENTS,
                sketch: $crate::graph::node!(@first $(Some($sketch),)? None),
                run: |call, values| {
                    let mut given = PARAMETERS.iter().zip(values);
                    let result = $name(call $(, {
                        let (parameter, value) = given.next().expect("there is a value for each parameter");
                        value.cast::<$type>().map_err(|error| parameter.blame(stringify!($name), error))?
                    })*);
                    result.map(IntoValue::into_value).map_err(|error| Parameter::explain(PARAMETERS, error))
                },
            });
        };
    };
    (@first $first:expr $(, $rest:expr)?) => { $first };
}
pub(crate) use node;
