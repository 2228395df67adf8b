//! Tools in a library whose only dependency is `toolkit-core`, renamed.
//!
//! Each test is a program that links it in another way. `.ci/linking` runs them optimised.

use kit::{Context, ToolError, tool};

/// Nothing outside refers to this module, so only its registration keeps it in a program.
mod private {
    /// Count the shelves.
    #[kit::tool(read_only, group = "depot", crate = kit)]
    async fn count_shelves() -> u32 {
        12
    }

    struct Depot;

    #[kit::tool(group = "depot", crate = kit)]
    impl Depot {
        /// Empty one bin.
        #[tool(destructive, summary = "Empty bin {bin}")]
        async fn empty_bin(#[strict(min = 1)] _bin: u8) {}
    }
}

/// Say who has reserved a bin.
///
/// # Errors
///
/// If the run has no owner.
#[tool(read_only, crate = kit)]
pub async fn reserved_by(
    #[inject] ctx: &Context,
    #[strict(max = 9, default = 1)] bin: u8,
) -> Result<String, ToolError> {
    let owner = ctx
        .owner_id()
        .ok_or_else(|| ToolError::new("not_found", "Nobody has."))?;
    Ok(format!("{owner} has bin {bin}"))
}

/// A type that derives its schema without serde among the dependencies.
#[derive(Debug, kit::StrictSchema)]
#[strict(crate = kit)]
pub struct Bin {
    /// From the door.
    #[strict(max = 9)]
    pub aisle: u8,
}
