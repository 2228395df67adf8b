//! The string formats, as JSON Schema defines them.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use crate::shape::Format;

impl Format {
    pub(super) fn allows(self, text: &str) -> bool {
        match self {
            Self::Date => date(text).is_some(),
            Self::Time => time(text).is_some(),
            Self::DateTime => text
                .split_once(['T', 't'])
                .and_then(|(day, clock)| date(day).and(time(clock)))
                .is_some(),
            Self::Duration => duration(text).is_some(),
            Self::Email => is_email(text),
            Self::Hostname => is_hostname(text),
            Self::Ipv4 => text.parse::<Ipv4Addr>().is_ok(),
            Self::Ipv6 => text.parse::<Ipv6Addr>().is_ok(),
            Self::Uuid => {
                text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
                    && text
                        .bytes()
                        .all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
            }
        }
    }

    pub(super) fn example(self) -> &'static str {
        match self {
            Self::Date => "2030-01-31",
            Self::Time => "14:30:00Z",
            Self::DateTime => "2030-01-31T14:30:00Z",
            Self::Duration => "P1DT2H0M30S",
            Self::Email => "name@example.com",
            Self::Hostname => "example.com",
            Self::Ipv4 => "192.0.2.1",
            Self::Ipv6 => "2001:db8::1",
            Self::Uuid => "123e4567-e89b-42d3-a456-426614174000",
        }
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn digits(text: &str, width: usize, range: RangeInclusive<i32>) -> Option<i32> {
    let value = text.parse().ok()?;
    (text.len() == width && is_digits(text) && range.contains(&value)).then_some(value)
}

fn date(text: &str) -> Option<()> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    let year = digits(year, 4, 0..=9999)?;
    let days = match digits(month, 2, 1..=12)? {
        2 => 28 + i32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    digits(day, 2, 1..=days).map(drop)
}

fn minutes(text: &str) -> Option<i32> {
    let (hour, minute) = text.split_once(':')?;
    Some(digits(hour, 2, 0..=23)? * 60 + digits(minute, 2, 0..=59)?)
}

fn time(text: &str) -> Option<()> {
    let (clock, zone) = text.split_at(text.find(['Z', 'z', '+', '-'])?);
    let offset = match zone.split_at(1) {
        ("Z" | "z", "") => 0,
        ("+", offset) => minutes(offset)?,
        ("-", offset) => -minutes(offset)?,
        _ => return None,
    };
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let (clock, second) = clock.rsplit_once(':')?;
    // A leap second can only end a day in UTC.
    let ends_day = (minutes(clock)? - offset + 1) % (24 * 60) == 0;
    digits(second, 2, 0..=59 + i32::from(ends_day))?;
    is_digits(fraction).then_some(())
}

/// RFC 3339 skips no unit between two others: `PT1H0M5S`, not `PT1H5S`.
fn duration(text: &str) -> Option<()> {
    let amounts = |text: &str, units: &str| {
        let mut used = String::new();
        for part in text.split_inclusive(|c: char| !c.is_ascii_digit()) {
            let unit = part.chars().next_back()?;
            is_digits(part.strip_suffix(unit)?).then(|| used.push(unit))?;
        }
        units.contains(&used).then_some(())
    };
    let rest = text.strip_prefix('P').filter(|rest| !rest.is_empty())?;
    match rest.split_once('T') {
        Some((_, "")) => None,
        Some((days, clock)) => amounts(days, "YMD").and(amounts(clock, "HMS")),
        None => amounts(rest, "YMD").or(amounts(rest, "W")),
    }
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label
                .bytes()
                .all(|byte| byte == b'-' || byte.is_ascii_alphanumeric())
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

/// Quoted local parts and address literals are left out: no service hands them out.
fn is_email(text: &str) -> bool {
    let is_atom = |atom: &str| {
        !atom.is_empty()
            && atom
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c))
    };
    text.split_once('@').is_some_and(|(local, domain)| {
        local.len() <= 64 && local.split('.').all(is_atom) && is_hostname(domain)
    })
}
