//! Splines, excitation signals and their limits. Knows nothing of the language.
