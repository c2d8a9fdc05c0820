//! Nodes for logs.

mod arrange;
mod columns;
mod object;
mod process;
mod read;
