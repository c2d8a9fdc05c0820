//! Dynamics to experiment on: simulated plants and outside ones. Knows nothing of the language.
