//! Types that between them use every kind of shape, rule and serde attribute.

#![allow(dead_code, reason = "values are decoded and not read")]

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::num::{NonZeroI8, NonZeroU16};

use serde::{Deserialize, Deserializer};
use toolkit_core::StrictSchema;

macro_rules! zoo {
    ($($item:item)*) => { $(#[derive(Deserialize, StrictSchema)] $item)* };
}

zoo! {
    pub(super) struct Numbers {
        #[strict(min = -3, max = 7)] closed: i32,
        #[strict(exclusive_min = 0, exclusive_max = 1)] open: f64,
        #[strict(multiple_of = 5, max = 100)] stepped: u8,
        #[strict(multiple_of = 0.5, min = -2.5, max = 300)] halves: f32,
        #[strict(min = 0.5, max = 2.5)] fractional: i16,
        #[strict(min = -2, max = 2)] signed: NonZeroI8,
        #[strict(min = 2)] unsigned: Option<NonZeroU16>,
    }

    pub(super) struct Strings {
        #[strict(min_length = 2, max_length = 4)] sized: String,
        #[strict(pattern = "^[A-Z]{3}-[0-9]+$")] anchored: String,
        #[strict(pattern = r"[a-c]\d")] anywhere: Option<String>,
        #[strict(pattern = r"^\S+\s.$")] classes: Box<str>,
        #[strict(min_items = 1, max_items = 2, max_length = 3)] each: Vec<String>,
    }

    #[strict(format = "date")] pub(super) struct Date(String);
    #[strict(format = "time")] pub(super) struct Time(String);
    #[strict(format = "date-time")] pub(super) struct DateTime(String);
    #[strict(format = "duration")] pub(super) struct Duration(String);
    #[strict(format = "email")] pub(super) struct Email(String);
    #[strict(format = "hostname")] pub(super) struct Hostname(String);

    pub(super) struct Lists {
        grid: [[i8; 2]; 2],
        queue: VecDeque<Option<bool>>,
        sorted: BTreeSet<char>,
        hashed: HashSet<u8>,
        #[strict(min_items = 1, min = 1)] nested: Option<Vec<Vec<u32>>>,
    }

    #[derive(Default, serde::Serialize)]
    #[serde(rename_all = "SCREAMING-KEBAB-CASE")]
    pub(super) enum Colour {
        /// Documented.
        #[default] DarkRed,
        #[serde(rename = "grün", alias = "green")] Green,
        #[serde(skip)] Hidden,
        #[serde(other)] Other,
    }

    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    pub(super) struct Defaults {
        #[strict(min = 1, default = 10)] page_size: u8,
        #[strict(default = Colour::Green)] colour: Colour,
        #[strict(default = ["a"])] tags: Vec<String>,
        #[serde(default)] shade: Colour,
        #[serde(default)] point: Point,
        #[serde(default, rename(serialize = "out", deserialize = "in"))] inward: Option<i8>,
        #[serde(skip)] cache: Vec<u8>,
    }

    #[derive(Default)]
    #[serde(default)]
    pub(super) struct Point { x: i8, y: Option<f32> }
    pub(super) struct Unit;
    pub(super) struct Empty {}
    #[serde(transparent)]
    pub(super) struct Transparent { #[strict(max = 9)] inner: u8, #[serde(skip)] spare: bool }
    pub(super) struct Pair<A, B> { left: A, right: Option<B> }

    #[serde(rename_all = "snake_case", rename_all_fields = "PascalCase")]
    pub(super) enum External {
        Nothing, Also, Number(u8), Maybe(Option<Colour>), Void(()), Blank {},
        Fields { first_one: bool, #[serde(default)] second_one: u8 },
    }

    #[serde(tag = "kind", deny_unknown_fields)]
    pub(super) enum Internal {
        Nothing, Blank {}, Wrapped(Point), Boxed(Box<Defaults>),
        Fields { size: f32, letter: char, inner: External, unit: Unit },
    }

    #[serde(tag = "t", content = "c")]
    pub(super) enum Adjacent {
        Nothing, List(Vec<i8>), Maybe(Option<u8>), Fields { inner: Internal },
    }

    #[serde(untagged)]
    pub(super) enum Untagged {
        Nothing, Small(u8), Real(f64), Named(Colour), Text(#[strict(min_length = 3)] String), List(Vec<Untagged>),
        Circle { radius: u8 }, Square { side: u8, radius_hint: Option<u8> },
    }

    pub(super) enum Mixed { Auto, Fixed(u8), #[serde(untagged)] Custom(bool) }

    pub(super) struct Flat { id: u8, #[serde(flatten)] point: Point, #[serde(flatten)] more: Pair<External, Unit> }
    pub(super) struct Flatter { #[serde(flatten)] flat: Box<Flat>, colour: Option<Colour> }
    #[serde(deny_unknown_fields)]
    pub(super) struct FlatAndClosed { id: u8, #[serde(flatten)] point: Point }
    #[serde(tag = "kind")]
    pub(super) enum FlatVariant { One { id: u8, #[serde(flatten)] point: Point }, Two(Flatter) }

    pub(super) struct Tree<T> { value: T, #[strict(max_items = 2)] children: Vec<Tree<T>> }
    pub(super) struct Chain { /** Described. */ next: Option<Box<Chain>> }
    #[serde(tag = "op")]
    pub(super) enum Filter { Equals { to: i8 }, Not { inner: Box<Filter> }, Any { of: Vec<Filter> } }
    pub(super) struct Folder { #[strict(recursive)] entries: Vec<Entry> }
    pub(super) enum Entry { File(String), Folder(Folder) }

    #[serde(from = "Vec<u8>")]
    pub(super) struct Length(usize);
    #[serde(try_from = "i16")]
    #[strict(min = 0, max = 255)]
    pub(super) struct Byte(u8);
    pub(super) struct Custom {
        #[serde(deserialize_with = "length", default)] #[strict(as = String)] length: usize,
    }
}

impl From<Vec<u8>> for Length {
    fn from(items: Vec<u8>) -> Self {
        Self(items.len())
    }
}

impl TryFrom<i16> for Byte {
    type Error = std::num::TryFromIntError;

    fn try_from(wide: i16) -> Result<Self, Self::Error> {
        wide.try_into().map(Self)
    }
}

fn length<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    String::deserialize(from).map(|text| text.len())
}
