//! Compile-error and end-to-end tests of the toolkit crates.

/// Compiles the examples in each page of the manual.
macro_rules! pages {
    ($($page:ident),* $(,)?) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../docs/", stringify!($page), ".md"))]
        mod $page {}
    )*};
}

pages!(
    approvals,
    client,
    control,
    conversations,
    deployment,
    evals,
    observability,
    outputs,
    review,
    runs,
    streaming,
    testing,
    tools,
    types
);

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}
