use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The `version` field of a stored format. Reading any other number fails.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Version<const CURRENT: u32>;

impl<const CURRENT: u32> Serialize for Version<CURRENT> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(CURRENT)
    }
}

impl<'de, const CURRENT: u32> Deserialize<'de> for Version<CURRENT> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            found if found == CURRENT => Ok(Self),
            found => Err(D::Error::custom(format_args!(
                "format version {found} is unknown to this release of toolkit, which reads version {CURRENT}"
            ))),
        }
    }
}
