use toolkit_core::{ToolError, tool};

/// Has a preview of another type.
#[tool(destructive, preview = describe)]
async fn sends(_draft_id: u32) {}

/// Has more parameters than its preview.
#[tool(destructive, preview = describe)]
async fn copies(_draft_id: String, _folders: &[u8]) {}

async fn describe(draft_id: String) -> String {
    draft_id
}

/// Has a preview that is no function.
#[tool(destructive, preview = TEXT)]
async fn prints(_draft_id: u32) {}

const TEXT: &str = "Print it";

/// Has a preview that says nothing.
#[tool(destructive, preview = check)]
async fn deletes() {}

async fn check() -> Result<(), ToolError> {
    Ok(())
}

struct Desk;

#[tool]
impl Desk {
    /// Leaves out the receiver.
    #[tool(destructive, preview = Self::describe(hour))]
    async fn closes(&self, hour: u8) -> u8 {
        hour
    }

    /// Writes a method call.
    #[tool(destructive, preview = self.describe(hour))]
    async fn opens(&self, hour: u8) -> u8 {
        hour
    }

    async fn describe(&self, hour: u8) -> String {
        hour.to_string()
    }
}

fn main() {}
