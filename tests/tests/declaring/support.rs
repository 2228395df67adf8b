use serde_json::Value;
use toolkit_core::{Context, Output, Registry};

/// Calls the only tool of `registry`, with an empty context.
pub(crate) async fn call(registry: &Registry, arguments: &str) -> Output {
    registry
        .call(registry.tools()[0].name(), arguments, &Context::new())
        .await
}

/// The schema of the only tool of `registry`.
pub(crate) fn schema(registry: &Registry) -> Value {
    serde_json::from_str(registry.tools()[0].parameters().unwrap().get()).unwrap()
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
