use serde::{Deserialize, Deserializer};
use toolkit_core::StrictSchema;

#[derive(Deserialize, StrictSchema)]
enum When {
    Now,
    At(u64),
}

#[derive(Deserialize, StrictSchema)]
struct FlattensAnEnum {
    #[serde(flatten)]
    when: When,
}

#[derive(Deserialize, StrictSchema)]
struct Titled {
    title: String,
}

#[derive(Deserialize, StrictSchema)]
struct RepeatsAKey {
    title: String,
    #[serde(flatten)]
    titled: Titled,
}

#[derive(StrictSchema)]
struct RenamesToTheSame {
    a: u8,
    #[serde(rename = "a")]
    b: u8,
}

#[derive(Deserialize, StrictSchema)]
struct ReadsInItsOwnWay {
    #[serde(deserialize_with = "from_text")]
    size: u8,
}

fn from_text<'de, D: Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
    String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
}

#[derive(Deserialize, StrictSchema)]
#[serde(tag = "type")]
enum TagsAScalar {
    Size(u8),
}

#[derive(Deserialize, StrictSchema)]
#[serde(tag = "title")]
enum TagIsAField {
    Book(Titled),
}

#[derive(Deserialize, StrictSchema)]
#[serde(tag = "type")]
enum BuffersWideIntegers {
    Wei { amount: u128 },
}

#[derive(Deserialize, StrictSchema)]
#[serde(untagged)]
enum StartsAlike {
    Flat { street: String, floor: u8 },
    House { street: String },
}

#[derive(Deserialize, StrictSchema)]
#[serde(untagged)]
enum Shadows {
    House { street: String },
    Flat { floor: u8, street: String },
}

#[derive(Deserialize, StrictSchema)]
enum Quotes {
    #[serde(rename = "12\"")]
    Twelve,
}

#[derive(Deserialize, StrictSchema)]
struct Size {
    width: u8,
}

#[derive(Deserialize, StrictSchema)]
struct Parcel {
    #[serde(flatten)]
    size: Size,
}

#[derive(Deserialize, StrictSchema)]
#[serde(deny_unknown_fields)]
struct FlattensTwice {
    #[serde(flatten)]
    parcel: Parcel,
}

#[derive(Deserialize, StrictSchema)]
struct Crate {
    height: u8,
    width: u8,
}

#[derive(Deserialize, StrictSchema)]
#[serde(untagged)]
enum ShadowsInAList {
    Sizes(Vec<Size>),
    Crates(Vec<Crate>),
}

#[derive(Deserialize, StrictSchema)]
#[serde(untagged)]
enum ReadsAListAsAStruct {
    One(Size),
    Widths(Vec<u8>),
}

#[derive(Deserialize, StrictSchema)]
struct Email(#[strict(format = "email")] String);

#[derive(Deserialize, StrictSchema)]
#[serde(untagged)]
enum DiffersOnlyInLimits {
    Email(Email),
    Phone(String),
}

#[derive(Deserialize, StrictSchema)]
#[serde(untagged, deny_unknown_fields)]
enum ShadowsThoughClosed {
    Between { from: Option<u8>, to: u8 },
    Until { to: u8 },
}

fn main() {}
