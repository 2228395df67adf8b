//! Shapes of the standard library's types.

use std::borrow::Cow;
use std::collections::{BTreeSet, BinaryHeap, HashSet, LinkedList, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::{Bound, Field, Format, Kind, Rules, Shape, Size, StrictSchema, Tagging, Variant};
use crate::json::Number;

// `do_not_recommend` keeps a list of unrelated types out of the error for a type that is not
// strict. Containers go without, so that the error names the type inside them.
macro_rules! shapes {
    ($($($type:ty),+ => $shape:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl $crate::StrictSchema for $type {
            const SHAPE: &'static $crate::Shape = &$shape;
        }
    )+)*};
}
pub(super) use shapes;

macro_rules! formatted {
    ($format:ident) => {
        Shape::scalar(
            Kind::String,
            &Rules {
                format: Some(Format::$format),
                ..Rules::NONE
            },
        )
    };
}
pub(super) use formatted;

const fn between(min: Number, max: Number) -> Rules {
    Rules {
        min: Some(Bound::inclusive(min)),
        max: Some(Bound::inclusive(max)),
        ..Rules::NONE
    }
}

const fn integer(bits: u32, nonzero: bool, range: &'static Rules) -> Shape {
    Shape::new(
        Kind::Integer { nonzero },
        range,
        Size {
            wide: bits > 64,
            ..Size::ZERO
        },
    )
}

macro_rules! integers {
    ($($type:ty),*) => {
        integers!($($type: $type, false, <$type>::MIN;)*);
        integers!($(NonZero<$type>: $type, true, NonZero::<$type>::MIN.get();)*);
    };
    ($($type:ty: $raw:ty, $nonzero:literal, $min:expr;)*) => {
        shapes!($($type => integer(
            <$raw>::BITS,
            $nonzero,
            &between(
                super::Constant($min).literal().number(),
                super::Constant(<$raw>::MAX).literal().number(),
            ),
        );)*);
    };
}

integers!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);

impl super::Literal {
    const fn number(self) -> Number {
        match self {
            Self::Number(number) => number,
            _ => panic!("not a number"),
        }
    }
}

const fn untagged(shape: &'static Shape) -> Variant {
    Variant {
        name: "",
        ident: "",
        docs: "",
        tagging: Tagging::Untagged,
        payload: Some(shape),
        not_auth: None,
    }
}

const NANOS: &Shape = &integer(
    32,
    false,
    &between(Number::Unsigned(0), Number::Unsigned(999_999_999)),
);
const ZERO: super::Literal = super::Literal::Number(Number::Unsigned(0));

shapes! {
    () => Shape::scalar(Kind::Null, &Rules::NONE);
    bool => Shape::scalar(Kind::Bool, &Rules::NONE);
    f64 => Shape::scalar(Kind::Float, &Rules::NONE);
    f32 => Shape::scalar(Kind::Float, &between(Number::Float(f32::MIN as f64), Number::Float(f32::MAX as f64)));
    char => Shape::scalar(Kind::String, &Rules { min_length: 1, max_length: 1, ..Rules::NONE });
    // serde lends nothing else from JSON: a `&[u8]` would be offered as a list and never decode.
    str, &str, String, Path, &Path, PathBuf => Shape::scalar(Kind::String, &Rules::NONE);
    Ipv4Addr => formatted!(Ipv4);
    Ipv6Addr => formatted!(Ipv6);
    IpAddr => Shape::enumeration(&[untagged(Ipv4Addr::SHAPE), untagged(Ipv6Addr::SHAPE)], 0);
    Duration => Shape::object(&[Field::new("secs", "", u64::SHAPE), Field::new("nanos", "", NANOS).or(&ZERO)], "secsnanos".len(), true);
}

impl<T: StrictSchema> StrictSchema for Option<T> {
    const SHAPE: &'static Shape =
        &Shape::new(Kind::Nullable(T::SHAPE), &Rules::NONE, T::SHAPE.size);
}

macro_rules! lists {
    ($($list:ty $(: $hasher:ident)?),*) => {$(
        impl<T: StrictSchema $(, $hasher)?> StrictSchema for $list {
            const SHAPE: &'static Shape = &Shape::list(T::SHAPE, &Rules::NONE);
        }
    )*};
}

lists!([T], Vec<T>, VecDeque<T>, LinkedList<T>, BinaryHeap<T>, BTreeSet<T>, HashSet<T, S>: S);

impl<T: StrictSchema, const N: usize> StrictSchema for [T; N] {
    const SHAPE: &'static Shape = &Shape::list(
        T::SHAPE,
        &Rules {
            min_items: N,
            max_items: N,
            ..Rules::NONE
        },
    );
}

macro_rules! pointers {
    ($($pointer:ty $(: $bound:ident)?),*) => {$(
        impl<T: StrictSchema + ?Sized $(+ $bound)?> StrictSchema for $pointer {
            const SHAPE: &'static Shape = T::SHAPE;
        }
    )*};
}

pointers!(Box<T>, Rc<T>, Arc<T>, Cow<'_, T>: ToOwned);
