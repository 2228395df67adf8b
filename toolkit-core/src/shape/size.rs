use super::{Field, Tagging, Variant, each};

/// What a schema uses of the API's limits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    /// Levels of objects and arrays. The API does not say whether arrays count, so they do.
    pub(crate) depth: usize,
    pub(crate) properties: usize,
    pub(crate) enum_values: usize,
    /// Of property names and enum values.
    pub(crate) characters: usize,
    /// Holds a 128-bit integer, which serde cannot buffer.
    pub(super) wide: bool,
    /// Holds a flattened field.
    pub(super) flattens: bool,
}

impl Size {
    pub(crate) const ZERO: Self = Self::of(0, 0, 0);

    pub(crate) const fn of(properties: usize, enum_values: usize, characters: usize) -> Self {
        Self {
            depth: 0,
            properties,
            enum_values,
            characters,
            wide: false,
            flattens: false,
        }
    }

    pub(crate) const fn add(&mut self, other: &Self) {
        if other.depth > self.depth {
            self.depth = other.depth;
        }
        self.properties += other.properties;
        self.enum_values += other.enum_values;
        self.characters += other.characters;
        self.wide |= other.wide;
    }

    pub(crate) const fn nested(mut self) -> Self {
        self.depth += 1;
        self
    }

    /// The size of an object's fields once they are merged into another object.
    const fn merged(mut self) -> Self {
        self.depth = self.depth.saturating_sub(1);
        self
    }

    pub(super) const fn of_object(fields: &[Field], characters: usize) -> Self {
        let mut size = Self::of(fields.len(), 0, characters);
        each!(field in fields => {
            if field.flattened {
                size.add(&field.shape.size.merged());
                size.properties -= 1;
                size.flattens = true;
            } else {
                size.add(&field.shape.size);
            }
        });
        size.nested()
    }

    pub(super) const fn of_enum(variants: &[Variant], characters: usize) -> Self {
        let mut size = Self::of(0, 0, characters);
        each!(variant in variants => {
            let (properties, enum_values, payload) = match (variant.tagging, variant.payload) {
                (Tagging::External, None) => {
                    size.enum_values += 1;
                    continue;
                }
                (Tagging::Untagged, None) => continue,
                (Tagging::Untagged, Some(payload)) => (0, 0, payload.size),
                (Tagging::External, Some(payload)) => (1, 0, payload.size.nested()),
                (Tagging::Internal(_), Some(payload)) => (1, 1, payload.size.merged().nested()),
                (Tagging::Adjacent(..), Some(payload)) => (2, 1, payload.size.nested()),
                (_, None) => (1, 1, Self::ZERO.nested()),
            };
            size.add(&payload);
            size.add(&Self::of(properties, enum_values, 0));
        });
        size
    }

    /// The first limit that a whole schema of this size breaks.
    pub(crate) const fn excess(&self) -> Option<&'static str> {
        if self.depth > 10 {
            Some(
                "the schema nests objects and lists more than 10 levels deep, which the API refuses; take flatter types",
            )
        } else if self.properties > 5000 {
            Some(
                "the schema has more than 5000 properties in all, which the API refuses; split it up",
            )
        } else if self.enum_values > 1000 {
            Some(
                "the schema has more than 1000 enum values in all, which the API refuses; take the largest enum as a string and check it yourself",
            )
        } else if self.characters > 120_000 {
            Some(
                "the schema's property names and enum values have more than 120000 characters in all, which the API refuses; shorten them",
            )
        } else {
            None
        }
    }
}
