//! Each of serde's attributes gives a schema that serde really decodes.

use serde::{Deserialize, Deserializer};
use serde_json::json;
use toolkit_core::{StrictSchema, registry, tool};

use crate::support::{assert_has, call, object_schema_of, read, read_object, schema_of};

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(rename_all = "snake_case")]
enum Ship {
    /// From the shop.
    Pickup,
    /// To the door.
    Courier {
        zone: bool,
    },
    Locker(String),
    #[serde(skip)]
    #[allow(dead_code)]
    Internal(std::fs::Permissions),
}

#[test]
fn an_externally_tagged_enum_is_any_of_its_variants() {
    let branches = schema_of::<Ship>()["anyOf"].take();
    assert_eq!(
        branches[0],
        json!({"type": "string", "description": "pickup: From the shop.", "enum": ["pickup"]})
    );
    assert_eq!(branches[1]["description"], "To the door.");
    assert_eq!(branches.as_array().unwrap().len(), 3);

    assert_eq!(read(r#""pickup""#), Ok(Ship::Pickup));
    assert_eq!(
        read(r#"{"courier":{"zone":true}}"#),
        Ok(Ship::Courier { zone: true })
    );
    assert_eq!(read(r#"{"locker":"A"}"#), Ok(Ship::Locker("A".into())));
    assert_has(
        read::<Ship>(r#"{"courier":{"zone":1}}"#).unwrap_err(),
        "`value.courier.zone`",
    );
    assert!(read::<Ship>(r#"{"locker":"A","courier":{"zone":true}}"#).is_err());
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(
    tag = "kind",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
enum Event {
    SignedUp {
        plan_name: String,
    },
    Left,
    Paged(Paging),
    #[serde(untagged)]
    Code(u8),
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Empty,
    Size(u8),
}

#[test]
fn tagged_enums_put_their_tag_first() {
    assert_eq!(
        schema_of::<Event>()["anyOf"][0]["required"],
        json!(["kind", "planName"])
    );
    assert_eq!(
        read(r#"{"planName":"pro","kind":"signed-up"}"#),
        Ok(Event::SignedUp {
            plan_name: "pro".into()
        })
    );
    assert_eq!(read(r#"{"kind":"left"}"#), Ok(Event::Left));
    assert_eq!(
        read(r#"{"kind":"paged","size":null}"#),
        Ok(Event::Paged(Paging { size: 20 }))
    );
    assert_eq!(read("7"), Ok(Event::Code(7)));
    assert_has(
        read::<Event>(r#"{"kind":"signed_up"}"#).unwrap_err(),
        r#"Did you mean "signed-up"?"#,
    );

    assert_eq!(read(r#"{"t":"Empty"}"#), Ok(Adjacent::Empty));
    assert_eq!(read(r#"{"c":3,"t":"Size"}"#), Ok(Adjacent::Size(3)));
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(untagged)]
enum Lookup {
    Nothing,
    Number(u8),
    Email { email: String },
    Phone { phone: String },
}

#[test]
fn an_untagged_enum_is_told_by_its_data() {
    assert_eq!(read("null"), Ok(Lookup::Nothing));
    assert_eq!(read("4"), Ok(Lookup::Number(4)));
    assert_eq!(
        read(r#"{"phone":"1"}"#),
        Ok(Lookup::Phone { phone: "1".into() })
    );
    assert!(read::<Lookup>(r#"{"email":"a","phone":"1"}"#).is_err());
}

fn twenty() -> u32 {
    20
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct Paging {
    #[serde(default = "twenty")]
    size: u32,
}

#[derive(Debug, Default, PartialEq, Deserialize, StrictSchema)]
enum Order {
    #[default]
    Newest,
    Oldest,
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(rename_all = "camelCase")]
struct Query {
    #[serde(rename(deserialize = "q", serialize = "text"))]
    words: String,
    #[serde(flatten)]
    paging: Paging,
    #[serde(default)]
    sort_order: Order,
    #[serde(skip)]
    cache: Vec<(u8, u8)>,
}

#[test]
fn a_serde_default_moves_into_the_description_and_applies_on_null() {
    let schema = object_schema_of::<Query>();
    assert_eq!(schema["required"], json!(["q", "size", "sortOrder"]));
    assert_eq!(schema["properties"]["size"]["description"], "Default: 20.");
    assert!(!schema.to_string().contains(r#""default""#));

    let query = Query {
        words: "a".into(),
        paging: Paging { size: 20 },
        sort_order: Order::Newest,
        cache: Vec::new(),
    };
    assert_eq!(
        read_object(r#"{"q":"a","size":null,"sortOrder":null}"#),
        Ok(query)
    );
    assert!(read_object::<Query>(r#"{"q":"a","cache":[]}"#).is_err());
}

#[test]
fn a_container_default_fills_each_field() {
    #[derive(Debug, PartialEq, Deserialize, StrictSchema)]
    #[serde(default)]
    struct Window {
        width: u8,
        title: Option<String>,
    }
    impl Default for Window {
        fn default() -> Self {
            Self {
                width: 80,
                title: Some("main".into()),
            }
        }
    }
    assert_eq!(
        read_object(r#"{"width":null,"title":null}"#),
        Ok(Window::default())
    );
}

#[test]
fn a_default_that_changes_stays_out_of_the_schema_and_is_fixed_by_the_check() {
    use std::sync::atomic::{AtomicU32, Ordering};

    fn next() -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        NEXT.fetch_add(1, Ordering::Relaxed)
    }
    #[derive(Deserialize, StrictSchema)]
    struct Ticket {
        #[serde(default = "next")]
        number: u32,
    }
    /// Opens a ticket.
    #[tool(read_only)]
    async fn open_ticket(ticket: Ticket) -> u32 {
        ticket.number
    }

    assert_eq!(
        object_schema_of::<Ticket>()["properties"]["number"]["description"],
        "Null for the default."
    );
    let registry = registry![open_ticket].unwrap();
    let checked = registry.tools()[0].check(r#"{"ticket":{}}"#).unwrap();
    assert!(!checked.contains("null"));
    assert_eq!(registry.tools()[0].check(&checked).unwrap(), checked);
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(try_from = "u8")]
#[strict(max = 100)]
struct Even(u8);

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        if number.is_multiple_of(2) {
            Ok(Self(number))
        } else {
            Err("must be even")
        }
    }
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(transparent)]
struct Named {
    name: String,
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct Custom {
    #[serde(deserialize_with = "from_text")]
    #[strict(as = String, pattern = "^[0-9]{1,2}$")]
    size: u8,
}

fn from_text<'de, D: Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
    String::deserialize(from)?
        .parse()
        .map_err(serde::de::Error::custom)
}

#[test]
fn conversions_take_the_shape_of_their_source() {
    assert_eq!(
        schema_of::<Even>(),
        json!({"type": "integer", "minimum": 0, "maximum": 100})
    );
    assert_has(
        read::<Vec<Even>>("[2,3]").unwrap_err(),
        "`value[1]`: must be even.",
    );
    assert_eq!(read(r#""a""#), Ok(Named { name: "a".into() }));
    assert_eq!(read_object(r#"{"size":"12"}"#), Ok(Custom { size: 12 }));
}

#[test]
fn a_remote_definition_covers_a_foreign_struct() {
    #[derive(Deserialize, StrictSchema)]
    #[serde(remote = "std::ops::Range<u8>")]
    struct Span {
        start: u8,
        end: u8,
    }
    #[derive(Debug, PartialEq, Deserialize, StrictSchema)]
    struct Excerpt {
        #[serde(with = "Span")]
        #[strict(as = Span)]
        lines: std::ops::Range<u8>,
    }
    assert_eq!(
        read_object(r#"{"lines":{"start":1,"end":3}}"#),
        Ok(Excerpt { lines: 1..3 })
    );
}

#[test]
fn every_parameter_reports_its_own_conversion() {
    /// Adds even numbers.
    #[tool(read_only)]
    async fn add_evens(a: Even, b: Even) -> u8 {
        a.0 + b.0
    }
    let error = registry![add_evens].unwrap().tools()[0]
        .check(r#"{"a":1,"b":3}"#)
        .unwrap_err();
    assert_has(error.message(), "`a`: must be even. `b`: must be even.");
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(untagged)]
enum Reference {
    Local { id: u8 },
    Remote { host: String, id: String },
}

#[test]
fn untagged_variants_may_differ_in_the_type_of_a_field() {
    let (host, id) = ("h".into(), "7".into());
    assert_eq!(read(r#"{"id":7}"#), Ok(Reference::Local { id: 7 }));
    assert_eq!(
        read(r#"{"host":"h","id":"7"}"#),
        Ok(Reference::Remote { host, id })
    );
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
struct Line {
    sku: String,
}

#[derive(Debug, PartialEq, Deserialize, StrictSchema)]
#[serde(untagged)]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

#[test]
fn one_struct_is_told_from_a_list_of_them() {
    let line = || Line { sku: "a".into() };
    assert_eq!(read(r#"{"sku":"a"}"#), Ok(OneOrMany::One(line())));
    assert_eq!(read(r#"[{"sku":"a"}]"#), Ok(OneOrMany::Many(vec![line()])));
}

mod hex {
    use serde::de::{Deserialize, Deserializer, Error};

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
        u32::from_str_radix(&String::deserialize(from)?, 16).map_err(Error::custom)
    }
}

#[derive(Deserialize, StrictSchema)]
struct Swatch<'a> {
    #[serde(borrow)]
    name: std::borrow::Cow<'a, str>,
    #[serde(with = "hex")]
    #[strict(as = String)]
    colour: u32,
}

/// Names a colour.
#[tool(read_only)]
async fn name_colour(swatch: Swatch<'_>) -> String {
    format!("{} {}", swatch.name, swatch.colour)
}

#[tokio::test]
async fn a_field_may_borrow_or_be_read_by_a_module() {
    let arguments = r#"{"swatch":{"name":"blue","colour":"ff"}}"#;
    let output = call(&registry![name_colour].unwrap(), arguments).await;
    assert_eq!(output.text(), "blue 255");
}

#[test]
fn a_default_that_json_cannot_write_is_left_to_serde() {
    #[derive(Debug, PartialEq, Deserialize, StrictSchema)]
    struct Budget {
        #[serde(default = "unlimited")]
        most: f64,
    }

    fn unlimited() -> f64 {
        f64::INFINITY
    }

    let most = unlimited();
    assert_eq!(read_object(r#"{"most":null}"#), Ok(Budget { most }));
}

#[test]
fn items_that_a_type_leaves_unread_are_an_error() {
    #[derive(Debug, PartialEq, Deserialize, StrictSchema)]
    struct Route {
        #[strict(as = Vec<u8>)]
        stops: (u8, u8),
    }

    assert_eq!(
        read_object(r#"{"stops":[1,2]}"#),
        Ok(Route { stops: (1, 2) })
    );
    assert_has(
        read_object::<Route>(r#"{"stops":[1,2,3]}"#).unwrap_err(),
        "`stops`: expected 2 items, got 3.",
    );
}

#[test]
fn an_untagged_variant_with_its_own_deserialiser_may_have_limits() {
    #[derive(Debug, PartialEq, Deserialize, StrictSchema)]
    #[serde(untagged)]
    enum Peer {
        Address(#[strict(as = String, pattern = ":")] std::net::SocketAddr),
        Name(String),
    }

    assert_eq!(read(r#""ann""#), Ok(Peer::Name("ann".into())));
}
