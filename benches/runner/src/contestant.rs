//! Who takes part.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Contestant {
    Toolkit,
    AsyncOpenai,
    Rig,
    Rmcp,
    Floor,
}

impl Contestant {
    pub const ALL: [Self; 5] = [
        Self::Toolkit,
        Self::AsyncOpenai,
        Self::Rig,
        Self::Rmcp,
        Self::Floor,
    ];

    /// Also its folder under `contestants`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Toolkit => "toolkit",
            Self::AsyncOpenai => "async-openai",
            Self::Rig => "rig",
            Self::Rmcp => "rmcp",
            Self::Floor => "floor",
        }
    }

    pub fn package(self) -> String {
        format!("bench-{}", self.name())
    }
}
