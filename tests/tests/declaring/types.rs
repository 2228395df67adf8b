//! The standard types, structs, generics and recursion.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;
use std::num::{NonZeroI8, NonZeroU16};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use toolkit_core::StrictSchema;

use crate::support::{assert_has, object_schema_of, read, read_object, schema_of};

#[test]
fn integers_have_their_real_range() {
    assert_eq!(
        schema_of::<i8>(),
        json!({"type": "integer", "minimum": -128, "maximum": 127})
    );
    assert_eq!(
        schema_of::<NonZeroU16>(),
        json!({"type": "integer", "minimum": 1, "maximum": 65535})
    );
    assert_eq!(schema_of::<i64>(), json!({"type": "integer"}));

    macro_rules! ends {
        ($($type:ty: $below:literal, $above:literal;)*) => {$(
            assert_eq!(read::<$type>(&<$type>::MIN.to_string()), Ok(<$type>::MIN));
            assert_eq!(read::<$type>(&<$type>::MAX.to_string()), Ok(<$type>::MAX));
            assert_has(read::<$type>($below).unwrap_err(), "expected an integer >=");
            assert_has(read::<$type>($above).unwrap_err(), "expected an integer >=");
        )*};
    }
    ends! {
        u8: "-1", "256";
        i32: "-2147483649", "2147483648";
        u64: "-1", "18446744073709551616";
        i64: "-9223372036854775809", "9223372036854775808";
        u128: "-1", "340282366920938463463374607431768211456";
        i128: "-170141183460469231731687303715884105729", "170141183460469231731687303715884105728";
    }
}

#[test]
fn a_whole_float_is_an_integer_and_loses_no_digit() {
    assert_eq!(read::<u8>("5.0"), Ok(5));
    assert_eq!(read::<u8>("-0"), Ok(0));
    assert_eq!(read::<u64>("1e19"), Ok(10_000_000_000_000_000_000));
    assert_eq!(read::<u64>("9007199254740993.0"), Ok(9_007_199_254_740_993));
    assert!(read::<u8>("5.5").is_err());
    assert!(read::<u8>("\"5\"").is_err());
}

#[test]
fn a_signed_nonzero_is_two_ranges() {
    let halves = json!({"anyOf": [
        {"type": "integer", "minimum": -128, "maximum": -1},
        {"type": "integer", "minimum": 1, "maximum": 127},
    ]});
    assert_eq!(schema_of::<NonZeroI8>(), halves);
    assert_eq!(read::<NonZeroI8>("-3").map(NonZeroI8::get), Ok(-3));
    assert_has(read::<NonZeroI8>("0").unwrap_err(), "non-zero");
}

#[test]
fn floats_never_become_infinite() {
    assert_eq!(schema_of::<f32>(), json!({"type": "number"}));
    assert_eq!(read::<f64>("100000000000000000000000"), Ok(1e23));
    assert_eq!(read::<f32>("2"), Ok(2.0));
    assert!(read::<f32>("1e39").is_err());
    assert!(read::<f64>("1e999").is_err());
}

#[test]
fn strings_lists_and_pointers() {
    assert_eq!(read::<char>("\"é\""), Ok('é'));
    assert!(read::<char>("\"ab\"").is_err());
    assert_eq!(
        schema_of::<Arc<Box<Cow<'_, str>>>>(),
        json!({"type": "string"})
    );
    assert_eq!(
        schema_of::<Option<Option<bool>>>(),
        json!({"type": ["boolean", "null"]})
    );
    assert_eq!(
        schema_of::<HashSet<bool>>(),
        json!({"type": "array", "items": {"type": "boolean"}})
    );
    assert_eq!(read::<BTreeSet<u8>>("[2,1,2]"), Ok([1, 2].into()));
    assert_eq!(read::<[bool; 2]>("[true,false]"), Ok([true, false]));
    assert_has(read::<[bool; 2]>("[true]").unwrap_err(), "exactly 2 items");
}

#[test]
fn an_ip_address_is_either_format() {
    assert_eq!(read::<IpAddr>("\"::1\""), Ok("::1".parse().unwrap()));
    assert_eq!(
        read::<IpAddr>("\"10.0.0.1\""),
        Ok("10.0.0.1".parse().unwrap())
    );
    assert_has(read::<IpAddr>("\"10.0.0\"").unwrap_err(), "192.0.2.1");
}

/// Where a thing is kept.
#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct Bin {
    aisle: bool,
    /// Counted from the floor.
    slot: Slot,
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct Slot {
    level: Level,
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct Level(#[strict(min = 1, max = 9)] u8);

#[test]
fn nested_objects_are_closed_required_and_described() {
    let expected = json!({
        "type": "object",
        "description": "Where a thing is kept.",
        "properties": {
            "aisle": {"type": "boolean"},
            "slot": {
                "type": "object",
                "description": "Counted from the floor.",
                "properties": {"level": {"type": "integer", "minimum": 1, "maximum": 9}},
                "required": ["level"],
                "additionalProperties": false,
            },
        },
        "required": ["aisle", "slot"],
        "additionalProperties": false,
    });
    assert_eq!(object_schema_of::<Bin>(), expected);
    assert_has(
        read_object::<Bin>(r#"{"aisle":true,"slot":{"level":0}}"#).unwrap_err(),
        "`slot.level`",
    );
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct Tree<T> {
    label: T,
    /// Its branches.
    #[strict(max_items = 2)]
    children: Vec<Tree<T>>,
    /// A twin.
    twin: Option<Box<Self>>,
}

#[test]
fn a_recursive_type_is_a_definition_whose_refs_have_no_siblings() {
    let schema = object_schema_of::<Tree<bool>>();
    assert_eq!(schema["type"], "object");
    let definition = &schema["$defs"]["Tree"]["properties"];
    assert_eq!(
        definition["children"]["items"],
        json!({"$ref": "#/$defs/Tree"})
    );
    assert_eq!(
        definition["twin"],
        json!({"description": "A twin.", "anyOf": [{"$ref": "#/$defs/Tree"}, {"type": "null"}]})
    );

    let tree =
        read_object::<Tree<u8>>(r#"{"label":1,"children":[{"label":2,"children":[]}]}"#).unwrap();
    assert_eq!(tree.children[0].label, 2);
    let error = read_object::<Tree<u8>>(r#"{"label":1,"children":[{"label":-2,"children":[]}]}"#);
    assert_has(error.unwrap_err(), "`children[0].label`");
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(tag = "op")]
enum Expression {
    Number { value: i8 },
    Sum(Operands),
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct Operands {
    #[strict(recursive)]
    terms: Vec<Expression>,
}

#[test]
fn mutual_recursion_needs_one_marked_field() {
    assert_eq!(
        schema_of::<Expression>(),
        json!({"$ref": "#/$defs/Expression"})
    );
    let sum = read::<Expression>(r#"{"op":"Sum","terms":[{"value":1,"op":"Number"}]}"#);
    assert_eq!(
        sum,
        Ok(Expression::Sum(Operands {
            terms: vec![Expression::Number { value: 1 }]
        }))
    );
}

#[test]
fn ambiguous_recursion_is_refused_in_bounded_time() {
    #[derive(Debug, Deserialize, StrictSchema)]
    #[serde(untagged, deny_unknown_fields)]
    #[allow(dead_code)]
    enum Knot {
        Left {
            left: Option<bool>,
            next: Option<Box<Knot>>,
            end: u8,
        },
        Right {
            right: Option<bool>,
            next: Option<Box<Knot>>,
            end: bool,
        },
    }
    // Each level is told apart only by its last key.
    let knot = |depth| {
        format!(
            "{}null{}",
            r#"{"next":"#.repeat(depth),
            r#","end":true}"#.repeat(depth)
        )
    };
    assert!(read::<Knot>(&knot(5)).is_ok());
    assert_has(read::<Knot>(&knot(60)).unwrap_err(), "expected");
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct CreateApiKey {
    label: String,
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
enum Action {
    ResetPassword { email: String },
    Batch(Vec<CreateApiKey>),
}

#[test]
fn a_command_about_a_credential_need_not_carry_one() {
    let email = "ann@example.com".into();
    let action = read(r#"{"ResetPassword":{"email":"ann@example.com"}}"#);
    assert_eq!(action, Ok(Action::ResetPassword { email }));
}
