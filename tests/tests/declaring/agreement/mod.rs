//! The argument check accepts what the `jsonschema` crate accepts, and all of that decodes.

mod values;
mod zoo;

use std::any::type_name;
use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZero;

use jsonschema::Validator;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolkit_core::{Schema, StrictSchema};

use self::values::Values;
use crate::support::object_schema_of;

const ROUNDS: usize = 600;

fn validator(schema: &Value) -> Validator {
    let options = jsonschema::draft202012::options().should_validate_formats(true);
    options.build(schema).unwrap()
}

/// Those of `candidates` that a scalar's schema allows, remembered because that is slow.
fn fitting(schema: &Value, candidates: impl Iterator<Item = Value>) -> Vec<Value> {
    thread_local!(static KNOWN: RefCell<HashMap<Value, Vec<Value>>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        let fit = known.entry(schema.clone()).or_insert_with(|| {
            let validator = validator(schema);
            candidates.filter(|it| validator.is_valid(it)).collect()
        });
        fit.clone()
    })
}

/// Writes one stated leniency into the schema: a key that may be null may be left out.
fn allow_omissions(schema: &mut Value, root: &Value) {
    if let Some(properties) = schema["properties"].as_object() {
        let required = properties.iter().filter(|(_, it)| !takes_null(it, root));
        schema["required"] = required.map(|(key, _)| key.as_str()).collect();
    }
    match schema {
        Value::Object(entries) => entries
            .values_mut()
            .for_each(|it| allow_omissions(it, root)),
        Value::Array(items) => items.iter_mut().for_each(|it| allow_omissions(it, root)),
        _ => {}
    }
}

fn takes_null(schema: &Value, root: &Value) -> bool {
    let target = schema["$ref"]
        .as_str()
        .and_then(|it| root.pointer(&it[1..]));
    let mut inner = schema["anyOf"]
        .as_array()
        .into_iter()
        .flatten()
        .chain(target);
    schema["type"] == "null" || schema["type"][1] == "null" || inner.any(|it| takes_null(it, root))
}

/// `TOOLKIT_SEED` tries other values.
fn agree(
    name: &str,
    schema: &Value,
    decode: &dyn Fn(&str) -> Result<(), String>,
) -> Option<String> {
    let seed = std::env::var("TOOLKIT_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut values = Values {
        root: schema,
        rng: fastrand::Rng::with_seed(seed),
    };
    let mut lenient = schema.clone();
    allow_omissions(&mut lenient, schema);
    let reference = validator(&lenient);
    let mut accepted = 0;
    for round in 0..ROUNDS {
        let mut value = values.sample(schema, 0);
        for _ in 0..round % 3 {
            values.mutate(&mut value);
        }
        let (ours, theirs) = (decode(&value.to_string()), reference.is_valid(&value));
        if ours.is_ok() != theirs {
            return Some(format!(
                "{name}: jsonschema says {theirs} to {value}, and we say {ours:?}"
            ));
        }
        accepted += usize::from(theirs);
    }
    let is_balanced = (ROUNDS / 10..ROUNDS * 9 / 10).contains(&accepted);
    (!is_balanced)
        .then(|| format!("{name}: {accepted} of {ROUNDS} values were valid, which shows little"))
}

fn disagreement<T: StrictSchema + DeserializeOwned>() -> Option<String> {
    let schema = Schema::<T>::new();
    let decode = |text: &str| schema.decode(text).map(drop).map_err(|it| it.to_string());
    agree(type_name::<T>(), &object_schema_of::<T>(), &decode)
}

macro_rules! agreements {
    ($($test:ident: $($type:ty),+;)*) => {$(
        #[test]
        fn $test() {
            let found: Vec<_> = [$(disagreement::<$type>()),+].into_iter().flatten().collect();
            assert!(found.is_empty(), "{}", found.join("\n"));
        }
    )*};
}

agreements! {
    numbers: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, f32, f64, NonZero<u8>, NonZero<i32>, zoo::Numbers;
    strings: bool, (), char, String, std::path::PathBuf, zoo::Strings;
    formats: zoo::Date, zoo::Time, zoo::DateTime, zoo::Duration, zoo::Email, zoo::Hostname, IpAddr, Ipv4Addr, Ipv6Addr;
    foreign: uuid::Uuid, chrono::NaiveDate, chrono::NaiveTime, chrono::DateTime<chrono::Utc>, jiff::civil::Date,
        jiff::civil::Time, time::Date, time::Time, rust_decimal::Decimal;
    containers: Option<Option<u8>>, Vec<Option<zoo::Colour>>, Box<[zoo::Point]>, zoo::Lists;
    structs: std::time::Duration, zoo::Defaults, zoo::Point, zoo::Unit, zoo::Empty, zoo::Transparent, zoo::Pair<u8, zoo::Pair<char, zoo::Mixed>>;
    enums: zoo::Colour, zoo::External, zoo::Internal, zoo::Adjacent, zoo::Untagged, zoo::Mixed, Option<zoo::Internal>;
    flattened: zoo::Flat, zoo::Flatter, zoo::FlatAndClosed, zoo::FlatVariant;
    recursive: zoo::Tree<zoo::External>, zoo::Chain, zoo::Filter, zoo::Folder;
    converted: zoo::Length, zoo::Byte, zoo::Custom;
}
