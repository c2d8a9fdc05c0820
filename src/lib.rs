//! Learn forward and inverse dynamics models from as few experiments as possible.
//!
//! A [`Pipeline`] runs an `.atg` file:
//!
//! ```
//! use atg::{Pipeline, Settings, Workers};
//!
//! let source = "report y = record(plant(\"std/delay_chain\"), signal(|t| 0, duration: 9)).y[-1]";
//! let pipeline = Pipeline::from_text("study.atg".as_ref(), source.into(), &[]);
//! let outcome = pipeline.run(&Settings::default(), &Workers::new(None)?, &|_| {});
//! assert_eq!(outcome.reports[0].2.cast::<f64>()?, 0.0);
//! # Ok::<(), atg::Error>(())
//! ```
//!
//! The numerical layers ([`learn`], [`plant`], [`signal`], [`data`]) are plain Rust and can be used without it. The
//! modules that these pages do not show are public only for the binary, the tests and the benchmarks.
//!
//! # Invariants
//!
//! 1. Imports point one way: `cli`, `lsp`, `nodes`, `output`, `graph`, `lang`, `design`, `learn`, `plant`, `signal`,
//!    `data`, `script`, `math`. The numerical layers see no span and no language value, and the engine no numerics.
//! 2. A node is declared once. The checker, the manual, the language server and the tests read that declaration.
//! 3. Each episode of a loop is nodes in the DAG, keyed by a hash of their inputs. The DAG grows where its shape
//!    depends on a result, and arithmetic on what is known is folded.
//! 4. A node is a pure function of its inputs, the files that it declares and its random stream. An experiment on an
//!    outside plant is the one effect: they run one at a time in a fixed order, and may suspend the run.
//! 5. A model is a structure, a learner and an estimator, chosen independently. Prediction, free run, tracking and
//!    export are each written once over that.
//! 6. Everything takes several inputs, outputs and episodes.
//! 7. The tape knows captured values, shifted columns and models only as slots and callbacks.
//! 8. A numerical failure is an error that says where and what to change, never a panic or a NaN.
//! 9. No result depends on the CPU, the number of threads, the order of a hash map or the clock.

#[doc(hidden)]
pub mod caps;
#[doc(hidden)]
pub mod cli;
pub mod data;
#[doc(hidden)]
pub mod design;
mod error;
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod graph;
#[doc(hidden)]
pub mod lang;
pub mod learn;
#[doc(hidden)]
pub mod lsp;
#[doc(hidden)]
pub mod math;
mod nodes;
#[doc(hidden)]
pub mod output;
mod pipeline;
pub mod plant;
#[doc(hidden)]
pub mod script;
pub mod signal;
#[doc(hidden)]
pub mod words;

pub use error::{Error, Excerpt, Fault, Result};
#[doc(inline)]
pub use graph::{Outcome, Settings, Value, Workers};
#[doc(inline)]
pub use output::export;
pub use pipeline::Pipeline;
