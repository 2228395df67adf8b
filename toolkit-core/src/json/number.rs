use std::fmt;

use serde::{Serialize, Serializer};

/// A JSON number that holds every Rust integer exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Zero or more.
    Unsigned(u128),
    /// Less than zero.
    Negative(i128),
    /// Written with a fraction or an exponent, or too large for 128 bits.
    Float(f64),
}

#[allow(
    clippy::cast_precision_loss,
    clippy::cast_possible_truncation,
    clippy::float_cmp
)]
impl Number {
    /// From here on, an `f64` no longer tells neighbouring integers apart.
    pub(crate) const INEXACT: f64 = 9_007_199_254_740_992.0;

    /// A constant of any numeric type, given as its two casts and its size.
    pub const fn of(integer: i128, float: f64, size: usize) -> Self {
        if integer as f64 == float {
            Self::integer(integer)
        } else if size == size_of::<f32>() {
            Self::of_f32(float as f32)
        } else {
            Self::Float(float)
        }
    }

    /// The decimal that was written for `value`. A cast would make 0.699999988 of 0.7.
    pub(crate) const fn of_f32(value: f32) -> Self {
        let (exact, mut scale) = (value as f64, 1.0);
        // Up to here, an `f64` holds a power of ten exactly.
        while scale <= 1e22 {
            let rounded = (exact * scale).round() / scale;
            if rounded as f32 == value {
                return Self::Float(rounded);
            }
            scale *= 10.0;
        }
        Self::Float(exact)
    }

    pub(crate) const fn integer(value: i128) -> Self {
        if value < 0 {
            Self::Negative(value)
        } else {
            Self::Unsigned(value.unsigned_abs())
        }
    }

    pub(crate) const fn as_f64(self) -> f64 {
        match self {
            Self::Unsigned(value) => value as f64,
            Self::Negative(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The same number as an integer, if it is one. JSON Schema counts `5.0` as an integer.
    pub(crate) const fn whole(self) -> Option<Self> {
        match self {
            Self::Float(value) if value % 1.0 == 0.0 && value.abs() < Self::INEXACT => {
                Some(Self::integer(value as i128))
            }
            Self::Float(_) => None,
            integer => Some(integer),
        }
    }

    pub(crate) const fn is_below(self, other: Self) -> bool {
        match (self, other) {
            (Self::Unsigned(a), Self::Unsigned(b)) => a < b,
            (Self::Negative(a), Self::Negative(b)) => a < b,
            _ => self.as_f64() < other.as_f64(),
        }
    }

    pub(crate) const fn is_multiple_of(self, step: Self) -> bool {
        match (self, step) {
            (Self::Unsigned(value), Self::Unsigned(step)) => value.is_multiple_of(step),
            (Self::Negative(value), Self::Unsigned(step)) => {
                value.unsigned_abs().is_multiple_of(step)
            }
            // Neither 19.99 nor 0.01 is exact in binary, so allow for their rounding.
            _ => {
                let steps = self.as_f64() / step.as_f64();
                (steps - steps.round()).abs() <= steps.abs() * 4.0 * f64::EPSILON
            }
        }
    }

    /// Reads a valid JSON number, keeping every digit of a whole one.
    pub(super) fn from_text(text: &str) -> Option<Self> {
        let float = || text.parse().ok().filter(|value: &f64| value.is_finite());
        Self::whole_from_text(text).or_else(|| float().map(Self::Float))
    }

    fn whole_from_text(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let fraction = fraction.trim_end_matches('0');
        let decimals = u32::try_from(fraction.len()).ok()?;
        let scale = 10_u128.checked_pow(exponent.parse::<u32>().ok()?.checked_sub(decimals)?)?;
        let digits = format!("{}{fraction}", integer.trim_start_matches('-'));
        let size = digits.parse::<u128>().ok()?.checked_mul(scale)?;
        if text.starts_with('-') {
            0_i128.checked_sub_unsigned(size).map(Self::integer)
        } else {
            Some(Self::Unsigned(size))
        }
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Unsigned(value) => serializer.serialize_u128(value),
            Self::Negative(value) => serializer.serialize_i128(value),
            Self::Float(value) => serializer.serialize_f64(value),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&super::write(self))
    }
}
