//! Tests of plants.
