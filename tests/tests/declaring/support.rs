use serde::de::DeserializeOwned;
use serde_json::Value;
use toolkit_core::{Context, Output, Registry, Schema, StrictSchema};

/// Calls the only tool of `registry`, with an empty context.
pub(crate) async fn call(registry: &Registry, arguments: &str) -> Output {
    registry
        .call(registry.tools()[0].name(), arguments, &Context::new())
        .await
}

/// The schema of the only tool of `registry`.
pub(crate) fn schema(registry: &Registry) -> Value {
    strict(registry.tools()[0].parameters().unwrap().get())
}

pub(crate) fn json(output: &Output) -> Value {
    serde_json::from_str(output.text()).unwrap()
}

#[track_caller]
pub(crate) fn code(output: &Output) -> &str {
    output
        .error()
        .unwrap_or_else(|| panic!("succeeded: {output}"))
        .code()
}

/// The schema of a `T` that is not an object.
pub(crate) fn schema_of<T: StrictSchema>() -> Value {
    object_schema_of::<T>()["properties"]["value"].take()
}

/// The whole schema of `T`.
pub(crate) fn object_schema_of<T: StrictSchema>() -> Value {
    strict(Schema::<T>::new().json().get())
}

/// Parses a schema, which must pass the scripted server's separately written rules.
fn strict(schema: &str) -> Value {
    let schema = serde_json::from_str(schema).unwrap();
    toolkit_test::check_strict(&schema).unwrap();
    schema
}

/// Checks and decodes a `T` that is not an object.
pub(crate) fn read<T: StrictSchema + DeserializeOwned>(json: &str) -> Result<T, String> {
    read_object(&format!(r#"{{"value":{json}}}"#))
}

pub(crate) fn read_object<T: StrictSchema + DeserializeOwned>(json: &str) -> Result<T, String> {
    Schema::<T>::new()
        .decode(json)
        .map_err(|error| error.message().to_owned())
}

#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
