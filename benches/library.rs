//! Times the library.

fn main() {}
