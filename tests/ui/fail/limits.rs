use serde::Deserialize;
use toolkit_core::{StrictSchema, tool};

#[derive(Deserialize, StrictSchema)]
struct In<T> {
    inner: T,
}

#[derive(Deserialize, StrictSchema)]
struct Ten<T> {
    a: T, b: T, c: T, d: T, e: T, f: T, g: T, h: T, i: T, j: T,
}

#[derive(Deserialize, StrictSchema)]
enum Five { A, B, C, D, E }

#[derive(Deserialize, StrictSchema)]
struct Wordy {
    a_name_of_over_a_hundred_and_twenty_characters_which_a_thousand_objects_repeat_until_the_whole_schema_is_too_long_to_send: u8,
}

type Nine = In<In<In<In<In<In<In<In<In<u8>>>>>>>>>;

/// Is just within the limits.
#[tool(read_only)]
async fn fits(_deep: Nine, _a: Ten<Ten<Five>>, _b: Ten<Ten<Five>>) {}

/// Nests too deep.
#[tool(read_only)]
async fn deep(_deep: In<Nine>) {}

/// Has too many enum values, though no parameter does.
#[tool(read_only)]
async fn choosy(_a: Ten<Ten<Five>>, _b: Ten<Ten<Five>>, _c: Five) {}

/// Has too many properties.
#[tool(read_only)]
async fn wide(_all: Ten<Ten<Ten<Ten<u8>>>>) {}

/// Has too many characters.
#[tool(read_only)]
async fn wordy(_all: Ten<Ten<Ten<Wordy>>>) {}

fn main() {}
