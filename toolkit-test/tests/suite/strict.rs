use serde_json::{Map, Value, json};
use toolkit_test::check_strict;

fn object(properties: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Value {
    let (mut map, mut required) = (Map::new(), Vec::new());
    for (name, schema) in properties {
        let name = name.into();
        required.push(name.clone());
        map.insert(name, schema);
    }
    json!({"type": "object", "properties": map, "required": required, "additionalProperties": false})
}

fn holding(property: Value) -> Value {
    object([("x", property)])
}

fn string() -> Value {
    json!({"type": "string"})
}

#[track_caller]
fn assert_refused(schema: &Value, because: &str) {
    let error = check_strict(schema).expect_err(because).to_string();
    assert!(error.contains(because), "wanted {because:?}, got {error:?}");
}

#[test]
fn accepts_the_documented_subset() {
    let tagged = |tag| {
        object([
            ("kind", json!({"type": "string", "enum": [tag]})),
            ("a", string()),
        ])
    };
    for property in [
        json!({"type": ["string", "null"], "enum": ["a", null], "description": "d"}),
        json!({"anyOf": [{"type": "string", "enum": ["a"]}, {"type": "null"}]}),
        json!({"anyOf": [tagged("left"), tagged("right"), holding(string())]}),
        json!({"type": "string", "format": "uuid", "pattern": r"^\(?=[(?!]$", "maxLength": 3}),
        json!({"type": "array", "items": {"type": "integer", "minimum": 0}, "maxItems": 3}),
        json!({"description": "d", "anyOf": [{"$ref": "#"}, {"type": "null"}]}),
        object([("not", string()), ("oneOf", string()), ("$ref", string())]),
    ] {
        assert_eq!(check_strict(&holding(property)), Ok(()));
    }
    assert_eq!(check_strict(&object(Vec::<(String, _)>::new())), Ok(()));
}

#[test]
fn refuses_each_kind_of_node() {
    for (property, because) in [
        (json!(true), "must have a 'type' key"),
        (json!({"enum": ["a"]}), "must have a 'type' key"),
        (json!({"type": "float"}), "not a valid type"),
        (
            json!({"type": "object", "properties": {}}),
            "'additionalProperties' is required",
        ),
        (
            json!({"type": "object", "additionalProperties": false}),
            "object schema missing properties",
        ),
        (json!({"type": "array"}), "array schema missing items"),
        (
            json!({"type": "array", "items": [string()]}),
            "items is not an object",
        ),
        (
            json!({"type": "array", "items": {}}),
            "In context=('properties', 'x', 'items'), ",
        ),
        (
            json!({"type": "array", "items": string(), "uniqueItems": true}),
            "'uniqueItems' is not permitted",
        ),
        (json!({"oneOf": [string()]}), "'oneOf' is not permitted"),
        (json!({"anyOf": []}), "non-empty"),
        (
            json!({"anyOf": [string(), {}]}),
            "('properties', 'x', 'anyOf', '1')",
        ),
        (
            json!({"anyOf": [holding(string()), holding(json!({"type": "integer"}))]}),
            "identical first keys",
        ),
        (
            json!({"type": "string", "format": "uri"}),
            "'uri' is not a valid format",
        ),
        (json!({"type": "string", "pattern": "^(?!a)"}), "lookaround"),
        (
            json!({"type": "string", "$id": "x"}),
            "'$id' is not permitted",
        ),
        (
            json!({"$ref": "#", "description": "d"}),
            "$ref cannot have keywords {'description'}.",
        ),
        (json!({"$ref": "#/$defs/gone"}), "not found"),
        (
            json!({"type": "string", "enum": ["a\"b"]}),
            "\" is not allowed in string literals",
        ),
        (
            json!({"type": "string", "const": "a\nb"}),
            "\\n is not allowed in string literals",
        ),
        (
            json!({"type": "string", "enum": ["a", null]}),
            "enum value null does not validate",
        ),
        (
            json!({"type": "integer", "enum": [9], "maximum": 5}),
            "enum value 9 does not validate",
        ),
        (
            json!({"type": "string", "enum": ["b"], "pattern": "^a$"}),
            "does not validate",
        ),
    ] {
        assert_refused(&holding(property), because);
    }
}

#[test]
fn refuses_a_wrong_root() {
    assert_refused(&string(), r#"got 'type: "string"'"#);
    assert_refused(
        &json!({"type": ["object", "null"]}),
        "must be a JSON Schema of",
    );
    for (key, value, because) in [
        ("anyOf", json!([string()]), "at the top level"),
        ("required", json!([]), "Missing 'x'."),
        ("required", json!(["x", "y"]), "Extra required key 'y'"),
        ("$defs", json!({"unused": {}}), "('$defs', 'unused')"),
    ] {
        let mut schema = holding(string());
        schema[key] = value;
        assert_refused(&schema, because);
    }
}

#[test]
fn each_limit_is_exact() {
    let choice = |values: Vec<String>| holding(json!({"type": "string", "enum": values}));
    let check = |build: &dyn Fn(usize) -> Value, limit: usize, because| {
        assert_eq!(check_strict(&build(limit)), Ok(()));
        assert_refused(&build(limit + 1), because);
    };
    check(
        &|n| (0..n).fold(string(), |inner, _| holding(inner)),
        10,
        "11 levels of nesting exceeds limit of 10.",
    );
    check(
        &|n| object((0..n).map(|i| (i.to_string(), string()))),
        5000,
        "5001 parameters",
    );
    check(
        &|n| choice((0..n).map(|i| i.to_string()).collect()),
        1000,
        "1001 enum values",
    );
    check(
        &|n| object([("é".repeat(n), string())]),
        120_000,
        "120001 characters",
    );
    check(
        &|n| choice((0..n).map(|i| format!("{i:070}")).collect()),
        250,
        "limit of 15000",
    );
}

#[test]
fn nesting_is_counted_through_references() {
    let chain = |length: usize| {
        let mut schema = holding(json!({"$ref": "#/$defs/0"}));
        for i in 0..length {
            schema["$defs"][i.to_string()] =
                holding(json!({"$ref": format!("#/$defs/{}", (i + 1) % length)}));
        }
        schema
    };
    assert_eq!(check_strict(&chain(9)), Ok(()));
    assert_refused(&chain(10), "11 levels");
}
