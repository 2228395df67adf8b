//! The types behind features.

use serde::de::DeserializeOwned;
use toolkit_core::StrictSchema;

use crate::support::{read, schema_of};

/// `good` decodes, and so does the example in the type's description. `bad` does not.
#[track_caller]
fn reads<T: StrictSchema + DeserializeOwned>(good: &str, bad: &str) {
    let schema = schema_of::<T>();
    let example = schema["description"]
        .as_str()
        .and_then(|it| it.strip_prefix("Like "));
    for text in [good]
        .into_iter()
        .chain(example.map(|it| it.trim_end_matches('.')))
    {
        assert_eq!(read::<T>(&format!("{text:?}")).err(), None);
    }
    assert!(
        read::<T>(&format!("{bad:?}")).is_err(),
        "{bad} was accepted"
    );
}

#[test]
fn chrono() {
    reads::<chrono::DateTime<chrono::Utc>>("2028-02-29T10:00:00.5+01:00", "2027-02-29T10:00:00Z");
    reads::<chrono::NaiveDate>("2027-01-31", "2027-1-31");
    reads::<chrono::NaiveTime>("23:59:59.25", "24:00:00");
    reads::<chrono::NaiveDateTime>("2027-01-31T00:00:00", "2027-13-31T00:00:00");
}

#[test]
fn jiff() {
    reads::<jiff::Timestamp>("2027-01-31t10:00:00z", "2027-01-31T10:00:00");
    reads::<jiff::civil::Date>("2027-01-31", "20270131");
    reads::<jiff::civil::Time>("08:00:00", "8:00");
    reads::<jiff::civil::DateTime>("2027-01-31T08:00:00", "2027-01-31");
    reads::<jiff::Span>("P1Y0M2DT3H", "PT");
    reads::<jiff::SignedDuration>("PT90S", "P1D");
}

#[test]
fn time() {
    reads::<time::Date>("2027-01-31", "2027-02-31");
    reads::<time::Time>("08:00:00.5", "08:00");
    reads::<time::PlainDateTime>("2027-01-31 08:00:00.0", "2027-01-31");
    reads::<time::UtcDateTime>("2027-01-31 08:00:00.0", "2027-01-31");
    reads::<time::OffsetDateTime>("2027-01-31 08:00:00.0 -05:00:00", "2027-01-31");
}

#[test]
fn identifiers_addresses_and_money() {
    reads::<uuid::Uuid>(
        "67e55044-10b1-426f-9247-bb680e5fe0c8",
        "67e5504410b1426f9247bb680e5fe0c8",
    );
    reads::<url::Url>("https://example.com/a?b", "/a");
    reads::<rust_decimal::Decimal>("-19.99", "1e3");
    assert!(schema_of::<url::Url>().get("format").is_none());
}
