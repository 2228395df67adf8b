use crate::json::Number;

/// The limits of `#[strict(..)]`, and those that a type brings with it.
///
/// Item counts hold for the outermost list. The others pass through options and lists to the
/// number or string inside.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "named after the attribute's options")]
pub struct Rules {
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    pub multiple_of: Option<Number>,
    pub min_length: usize,
    pub max_length: usize,
    pub min_items: usize,
    pub max_items: usize,
    pub pattern: Option<Pattern>,
    pub format: Option<Format>,
}

/// One end of a range.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    /// Where the range ends.
    pub value: Number,
    /// Whether `value` itself is outside it.
    pub exclusive: bool,
}

/// One regular expression in two dialects.
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    /// What the API is sent.
    pub advertised: &'static str,
    /// What matches the same strings in `regex-lite`.
    pub checked: &'static str,
}

/// The string formats that strict mode knows.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "named by JSON Schema")]
pub enum Format {
    DateTime,
    Time,
    Date,
    Duration,
    Email,
    Hostname,
    Ipv4,
    Ipv6,
    Uuid,
}

/// The value of `#[strict(default = ..)]`.
#[derive(Clone, Copy, Debug)]
pub enum Literal {
    /// `true`.
    Bool(bool),
    /// `10`.
    Number(Number),
    /// `"open"`.
    String(&'static str),
    /// `State::Open`, by its last segment.
    Variant(&'static str),
    /// `["a", "b"]`.
    List(&'static [Literal]),
}

/// Turns a named constant of any scalar type into a [`Literal`].
#[derive(Debug)]
pub struct Constant<T>(pub T);

macro_rules! constants {
    ($($($type:ty),* => |$value:ident| $literal:expr;)*) => {$($(
        impl Constant<$type> {
            /// The constant's value.
            #[allow(clippy::cast_lossless)]
            pub const fn literal(self) -> Literal {
                let $value = self.0;
                $literal
            }
        }
    )*)*};
}

constants! {
    bool => |value| Literal::Bool(value);
    &'static str => |value| Literal::String(value);
    u8, u16, u32, u64, u128, usize => |value| Literal::Number(Number::Unsigned(value as u128));
    i8, i16, i32, i64, i128, isize => |value| Literal::Number(Number::integer(value as i128));
    f32 => |value| Literal::Number(Number::of_f32(value));
    f64 => |value| Literal::Number(Number::Float(value));
}

impl Bound {
    pub(crate) const fn inclusive(value: Number) -> Self {
        Self {
            value,
            exclusive: false,
        }
    }

    const fn is_floor_of(self, number: Number) -> bool {
        if self.exclusive {
            self.value.is_below(number)
        } else {
            !number.is_below(self.value)
        }
    }

    const fn is_ceiling_of(self, number: Number) -> bool {
        if self.exclusive {
            number.is_below(self.value)
        } else {
            !self.value.is_below(number)
        }
    }
}

impl Rules {
    /// Allows everything.
    pub const NONE: Self = Self {
        min: None,
        max: None,
        multiple_of: None,
        min_length: 0,
        max_length: usize::MAX,
        min_items: 0,
        max_items: usize::MAX,
        pattern: None,
        format: None,
    };

    /// Both sets of rules at once.
    pub(crate) const fn and(mut self, other: &Self) -> Self {
        self.min = match (self.min, other.min) {
            (Some(ours), Some(theirs)) if theirs.is_floor_of(ours.value) => self.min,
            (_, None) => self.min,
            _ => other.min,
        };
        self.max = match (self.max, other.max) {
            (Some(ours), Some(theirs)) if theirs.is_ceiling_of(ours.value) => self.max,
            (_, None) => self.max,
            _ => other.max,
        };
        macro_rules! take {
            ($($field:ident if $tighter:expr),*) => { $(if $tighter { self.$field = other.$field; })* };
        }
        take!(
            min_length if other.min_length > self.min_length,
            max_length if other.max_length < self.max_length,
            min_items if other.min_items > self.min_items,
            max_items if other.max_items < self.max_items,
            multiple_of if other.multiple_of.is_some(),
            pattern if other.pattern.is_some(),
            format if other.format.is_some()
        );
        self
    }

    /// The rules that a list passes on to its items.
    pub(crate) const fn for_items(self) -> Self {
        Self {
            min_items: 0,
            max_items: usize::MAX,
            ..self
        }
    }

    pub(crate) const fn limit_numbers(&self) -> bool {
        self.min.is_some() || self.max.is_some() || self.multiple_of.is_some()
    }

    pub(crate) const fn limit_length(&self) -> bool {
        self.min_length > 0 || self.max_length < usize::MAX
    }

    pub(crate) const fn limit_strings(&self) -> bool {
        self.limit_length() || self.pattern.is_some() || self.format.is_some()
    }

    pub(crate) const fn limit_lists(&self) -> bool {
        self.min_items > 0 || self.max_items < usize::MAX
    }

    pub(crate) const fn limit_anything(&self) -> bool {
        self.limit_numbers() || self.limit_strings() || self.limit_lists()
    }

    pub(crate) const fn allow_number(&self, number: Number) -> bool {
        !(matches!(self.min, Some(min) if !min.is_floor_of(number))
            || matches!(self.max, Some(max) if !max.is_ceiling_of(number))
            || matches!(self.multiple_of, Some(step) if !number.is_multiple_of(step)))
    }

    pub(crate) const fn allow_length(&self, characters: usize) -> bool {
        self.min_length <= characters && characters <= self.max_length
    }

    pub(crate) const fn allow_items(&self, items: usize) -> bool {
        self.min_items <= items && items <= self.max_items
    }
}
