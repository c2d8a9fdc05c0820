//! The stated limits on the size of a job. Each is far above ordinary use, and is checked before memory is taken.

use crate::{Error, Result, words};

/// The most that a job may ask of one resource.
#[derive(Debug, Clone, Copy)]
pub struct Cap {
    /// What is counted, in the plural.
    pub what: &'static str,
    /// The largest count that is accepted.
    pub most: usize,
    /// What to do about a larger one.
    pub remedy: &'static str,
}

/// Numbers in one generated signal or simulated log: rows times columns.
pub const SAMPLES: Cap = Cap {
    what: "numbers in a sampled signal or a simulated log",
    most: 100_000_000,
    remedy: "shorten the duration or lengthen the sample time",
};
inventory::submit!(SAMPLES);

inventory::collect!(Cap);

impl Cap {
    /// Every cap that has been submitted to the inventory, for the manual.
    pub fn all() -> Vec<Self> {
        let mut all: Vec<Self> = inventory::iter::<Self>.into_iter().copied().collect();
        all.sort_by_key(|cap| cap.what);
        all
    }

    /// Accepts a count up to the cap. It is a float, so that a product of sizes cannot overflow on the way here.
    pub fn check(self, count: f64) -> Result<usize> {
        if count <= self.most as f64 {
            return Ok(count as usize);
        }
        Err(Error::invalid(format!(
            "too many {}: {}, where the limit is {}",
            self.what,
            words::number(count),
            self.most
        ))
        .hint(self.remedy))
    }
}
