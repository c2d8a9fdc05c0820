//! The test suite.

mod common;
mod designs;
mod exports;
mod logs;
mod models;
mod networks;
mod outside;
mod plants;
mod plots;
mod signals;
