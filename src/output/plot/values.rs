//! Which values have a figure of their own, and saving them as pictures.

use std::sync::Arc;

use super::{Figure, Run};
use crate::Result;
use crate::data::Log;
use crate::graph::Value;
use crate::lang::Type;
use crate::learn::{Score, Tracking};
use crate::output::save::Format;
use crate::signal::Signal;

const FIGURE: Type = Type::Object("figure");

inventory::submit!(Format {
    extension: "svg",
    accepts: FIGURE,
    encode: |value, _| Ok(value.cast::<Arc<Figure>>()?.svg()?.into())
});

inventory::submit!(Format { extension: "png", accepts: FIGURE, encode: |value, _| value.cast::<Arc<Figure>>()?.png() });

impl Figure {
    /// The figure of a log, a signal, a score, a tracking result or a learning run; or the value itself if it is one.
    pub fn of(value: &Value) -> Option<Result<Self>> {
        if Run::recognises(value) {
            return Some(Run::from_value(value).and_then(|run| run.figure()));
        }
        let Value::Object(_) = value else { return None };
        (value.cast().map(|figure: Arc<Self>| Ok(Arc::unwrap_or_clone(figure))))
            .or_else(|_| value.cast().map(|log: Arc<Log>| Ok(Self::of_log(&log))))
            .or_else(|_| value.cast().map(|signal: Arc<Signal>| Self::of_signal(&signal, None)))
            .or_else(|_| value.cast().map(|score: Arc<Score>| Ok(Self::of_score(&score))))
            .or_else(|_| value.cast().map(|tracking: Arc<Tracking>| Self::of_tracking(&tracking, 0)))
            .ok()
    }
}
