//! Utilities, and the choice of the next trajectory. Knows nothing of the language.
