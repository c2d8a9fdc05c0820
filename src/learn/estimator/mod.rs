//! Estimates of predictive uncertainty.
