//! Utilities and the choice of the next trajectory. Knows nothing of the language.

mod criterion;
mod observer;
mod points;
mod probe;
mod review;
mod safety;
mod sizing;
mod task;
mod trajectory;
mod undirected;

pub use points::{Utility, variances_given};
pub use review::{shortfalls, unstable_share};
pub use safety::{RAMP, Safe, keep_limits};
pub use task::{EPISODE, Task};
pub use trajectory::{EFFORT, TrajectorySearch};
pub use undirected::{TONES, band_count, closed_limits, gentle_reference, random_multisine, spline_through};
