//! CSV and its kin. The head of a file settles its layout; the rest streams through in blocks, several at a time.

mod blocks;
mod body;
mod dates;
mod head;
mod header;
mod layout;
mod numbers;

use std::fs::File;

use rayon::prelude::*;

use self::blocks::Blocks;
use self::body::Body;
use self::layout::Layout;
use super::ReadOptions;
use super::table::Table;
use crate::Result;

pub fn read(file: File, options: &ReadOptions) -> Result<Table> {
    let mut blocks = Blocks::new(file, options.encoding.as_deref())?;
    let (layout, first) = Layout::new(&mut blocks, options)?;
    let body = Body::new(&layout, options);
    let mut whole = body.parse(&first)?;
    let batch_size = 2 * rayon::current_num_threads().min(16);
    loop {
        let batch = std::iter::from_fn(|| blocks.next().transpose()).take(batch_size).collect::<Result<Vec<_>>>()?;
        if batch.is_empty() {
            return body.finish(whole);
        }
        for part in batch.par_iter().map(|block| body.parse(block)).collect::<Vec<_>>() {
            whole.append(part?)?;
        }
    }
}

pub fn names(file: File, options: &ReadOptions) -> Result<Vec<String>> {
    let (layout, _) = Layout::new(&mut Blocks::new(file, options.encoding.as_deref())?, options)?;
    Ok(layout.plan.columns.into_iter().map(|(name, _)| name).chain(layout.plan.unusable.into_keys()).collect())
}
