//! The test suite.

mod commands;
mod common;
mod designs;
mod exports;
mod language;
mod logs;
mod lsp;
mod models;
mod networks;
mod outside;
mod plants;
mod plots;
mod project;
mod signals;
