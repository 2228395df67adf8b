//! Schemas of typed answers.

use serde::Deserialize;
use toolkit_core::{Schema, StrictSchema};

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct Größe<T> {
    value: T,
}

#[test]
fn an_object_is_the_root_and_anything_else_is_wrapped() {
    let object = Schema::<Größe<bool>>::new();
    let wrapped = Schema::<bool>::new();
    assert_eq!(object.json().get(), wrapped.json().get());
    assert_eq!((object.name(), wrapped.name()), ("Gr__e", "answer"));
    assert_eq!(
        object.decode(r#"{"value":true}"#),
        Ok(Größe { value: true })
    );
    assert_eq!(wrapped.decode(r#"{"value":true}"#), Ok(true));
    assert_eq!(
        Schema::<Option<Größe<bool>>>::new().decode(r#"{"value":null}"#),
        Ok(None)
    );
    assert_eq!(wrapped.decode("true").unwrap_err().code(), "invalid_answer");
}
