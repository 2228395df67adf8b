use std::fmt;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::docs::Docs;
use crate::plan::{Plan, Problems, Subject};
use crate::shape::{Field, Shape};
use crate::{MAX_NAME, StrictSchema, ToolError, unwind};

/// The key that holds a `T` which is not an object, as the root of a schema must be.
const WRAPPER: &str = "value";

/// The strict schema of a type on its own, for a typed answer.
///
/// ```
/// use serde::Deserialize;
/// use toolkit_core::{Schema, StrictSchema};
///
/// #[derive(Deserialize, StrictSchema)]
/// struct Verdict {
///     #[strict(max = 5)]
///     stars: u8,
/// }
///
/// let schema = Schema::<Verdict>::new();
/// assert_eq!(schema.name(), "Verdict");
/// assert_eq!(schema.decode(r#"{"stars": 4}"#).unwrap().stars, 4);
/// assert!(schema.decode(r#"{"stars": 6}"#).is_err());
/// ```
pub struct Schema<T> {
    name: String,
    json: Box<RawValue>,
    plan: Plan,
    answer: PhantomData<fn() -> T>,
}

impl<T: StrictSchema> Schema<T> {
    const WRAPPED: bool = T::SHAPE.fields().is_none();
    const WRAPPING: &'static Shape =
        &Shape::object(&[Field::new(WRAPPER, "", T::SHAPE)], WRAPPER.len(), true);
    const ROOT: Shape = if Self::WRAPPED {
        Self::WRAPPING
    } else {
        T::SHAPE
    }
    .within_limits();

    /// Builds the schema. A `T` that is not an object is wrapped in one, and unwrapped again by
    /// [`decode`](Self::decode). A `T` beyond the API's limits does not compile.
    ///
    /// # Panics
    ///
    /// On the two mistakes in a type that the compiler cannot see: a default that misses its
    /// format or pattern, and a limit that is broken behind a recursive field.
    pub fn new() -> Self {
        let ident = T::SHAPE.about.map_or("answer", |about| about.ident);
        let plan = Plan::new(&Self::ROOT, &Docs::default());
        let plan = plan.unwrap_or_else(|fault| panic!("`{ident}` has no strict schema: {fault}"));
        let ascii = ident.chars().map(|c| if c.is_ascii() { c } else { '_' });
        Self {
            name: ascii.take(MAX_NAME).collect(),
            json: plan.schema(),
            plan,
            answer: PhantomData,
        }
    }

    /// Checks `text` as a tool's arguments are checked, and decodes it.
    ///
    /// # Errors
    ///
    /// `invalid_answer`, with every problem worded for the model.
    pub fn decode(&self, text: &str) -> Result<T, ToolError>
    where
        T: DeserializeOwned,
    {
        let decoded = unwind::catch(|| {
            let root = self.plan.read(text, Subject::Answer)?;
            let value = root.get(WRAPPER).filter(|_| Self::WRAPPED).unwrap_or(&root);
            T::deserialize(value).map_err(|error| {
                let mut problems = Problems::default();
                problems.add_decoding(&if Self::WRAPPED {
                    error.under_key(WRAPPER)
                } else {
                    error
                });
                problems.into_error(Subject::Answer)
            })
        });
        decoded.flatten().map_err(|mut error| {
            error.log_cause(None);
            error
        })
    }
}

impl<T> Schema<T> {
    /// The type's name, valid as `text.format.name`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The schema, for `text.format.schema`.
    pub fn json(&self) -> &RawValue {
        &self.json
    }
}

impl<T: StrictSchema> Default for Schema<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Schema<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schema")
            .field("name", &self.name)
            .field("json", &self.json)
            .finish_non_exhaustive()
    }
}
