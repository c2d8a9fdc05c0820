//! Builds a program's DAG and runs it. Knows nothing of what any node computes.
//!
//! The evaluator walks the syntax tree once. Whatever is cheap and has its inputs is folded on the spot; the rest
//! becomes a node, and the walk goes on with a [`Value::Pending`] in its place. Where the walk cannot go on without a
//! result (a branch, a length, a field), it leaves a node that resumes it later, which is how the graph grows. The same
//! walk with symbolic numbers compiles a formula to a tape, and the same walk with nothing run is `atg check`.

mod access;
mod apply;
mod cache;
mod call;
mod cast;
mod dag;
mod draw;
mod eval;
mod job;
mod key;
mod loops;
mod object;
mod operators;
mod outcome;
mod place;
mod schedule;
mod spec;
mod statements;
mod trace;
mod value;

pub use cache::Cache;
pub use call::{Call, Preview};
pub(crate) use cast::choice;
pub use cast::{FromValue, IntoValue, Returns};
pub use key::{Key, digest};
pub(crate) use object::object;
pub use object::{Field, Held, Kind, Object};
pub use outcome::{Assertion, Outcome, Progress, Save, Settings, Step};
pub use schedule::{Workers, check, run};
pub(crate) use spec::node;
pub use spec::{Argument, Flags, Runs, Spec};
pub use trace::Shape;
pub use value::{Function, ITEMS, List, Record, Value};
