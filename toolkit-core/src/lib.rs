//! Turn async functions into strict, effect-classed tools for a language model.
