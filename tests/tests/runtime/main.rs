//! The loop, end to end: real tools and real HTTP against a scripted model.

mod approval;
mod approver;
mod both_ways;
mod calling;
mod client;
mod control;
mod depot;
mod formats;
mod gate;
mod interruption;
mod machine;
mod races;
mod recordings;
mod repeats;
mod replay;
mod state;
mod stores;
mod streaming;
mod telemetry;
mod traits;
mod typed;
mod undecided;
