//! Shapes of other crates' types, each behind the feature of its name.

#![allow(unused, reason = "what is used depends on the features")]

use super::impls::{formatted, shapes};
use super::{About, Format, Kind, Pattern, Rules, Shape, StrictSchema};

/// A string in a format that JSON Schema has no name for.
macro_rules! written {
    ($docs:literal $(, $($pattern:expr),+)?) => {
        Shape::named(
            &Shape::scalar(Kind::String, &Rules {
                $(pattern: Some(anchored(concat!("^", $($pattern,)+ "$"))),)?
                ..Rules::NONE
            }),
            &About { ident: "answer", id: None, docs: $docs, not_auth: None },
        )
    };
}

macro_rules! day {
    () => {
        "[0-9]{4}-[0-9]{2}-[0-9]{2}"
    };
}

macro_rules! clock {
    () => {
        "([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
    };
}

const fn anchored(pattern: &'static str) -> Pattern {
    Pattern {
        advertised: pattern,
        checked: pattern,
    }
}

const LOCAL_TIME: Shape = written!("Like 14:30:00.", clock!(), r"(\.[0-9]{1,9})?");
const LOCAL_DATE_TIME: Shape = written!(
    "Like 2030-01-31T14:30:00.",
    day!(),
    "T",
    clock!(),
    r"(\.[0-9]{1,9})?"
);

#[cfg(feature = "chrono")]
impl<Tz: chrono::TimeZone> StrictSchema for chrono::DateTime<Tz> {
    const SHAPE: &'static Shape = &formatted!(DateTime);
}

#[cfg(feature = "chrono")]
shapes! {
    chrono::NaiveDate => formatted!(Date);
    chrono::NaiveTime => LOCAL_TIME;
    chrono::NaiveDateTime => LOCAL_DATE_TIME;
}

#[cfg(feature = "jiff")]
shapes! {
    jiff::Timestamp => formatted!(DateTime);
    jiff::civil::Date => formatted!(Date);
    jiff::civil::Time => LOCAL_TIME;
    jiff::civil::DateTime => LOCAL_DATE_TIME;
    jiff::Span => formatted!(Duration);
    jiff::SignedDuration => written!("Like PT2H30M.", "-?PT([0-9]+H)?([0-9]+M)?([0-9]+(\\.[0-9]+)?S)?");
    jiff::ZonedDateTime => written!("Like 2030-01-31T14:30:00[Europe/Paris].");
}

#[cfg(feature = "rust_decimal")]
shapes! {
    // A string, because a JSON number would pass through a float.
    rust_decimal::Decimal => written!("", r"-?[0-9]{1,29}(\.[0-9]{1,28})?");
}

// Apart from dates, `time` reads formats of its own.
#[cfg(feature = "time")]
shapes! {
    time::Date => formatted!(Date);
    time::Time => written!("Like 14:30:00.0", clock!(), r"\.[0-9]{1,9}");
    time::PlainDateTime, time::UtcDateTime => written!("Like 2030-01-31 14:30:00.0", day!(), " ", clock!(), r"\.[0-9]{1,9}");
    time::OffsetDateTime => written!("Like 2030-01-31 14:30:00.0 +01:00:00", day!(), " ", clock!(), r"\.[0-9]{1,9} [+-]", clock!());
}

#[cfg(feature = "url")]
shapes! {
    url::Url => written!("An absolute URL.");
}

#[cfg(feature = "uuid")]
shapes! {
    uuid::Uuid => formatted!(Uuid);
}
