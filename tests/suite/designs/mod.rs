//! Tests of designs.
