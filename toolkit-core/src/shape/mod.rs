//! The constant description of a type, from which its schema and its checks both follow.
//!
//! The constructors are for the macros, which also emit the checks in [`verify`].

mod foreign;
mod impls;
mod rules;
mod size;
pub mod verify;

pub use self::rules::{Bound, Constant, Format, Literal, Pattern, Rules};
pub(crate) use self::size::Size;

/// A type that a model can fill in under strict mode.
///
/// Derive it beside `Deserialize`; the [derive](macro@crate::StrictSchema) lists the attributes.
/// A type that reads the same JSON as another one can also borrow that type's shape:
///
/// ```
/// use toolkit_core::{Shape, StrictSchema};
///
/// struct Sku([u8; 8]); // with a hand-written `Deserialize` that reads a string
///
/// impl StrictSchema for Sku {
///     const SHAPE: &'static Shape = String::SHAPE;
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no strict schema, so a model cannot fill it in",
    label = "not a strict type",
    note = "for a type of your own, add `#[derive(Deserialize, StrictSchema)]`",
    note = "for a value that your application supplies, mark the parameter `#[inject]`",
    note = "in place of a map, take a list of pairs: a `Vec` of structs with a key and a value",
    note = "in place of a tuple or a JSON `Value`, take a struct with named fields",
    note = "for a type of `uuid`, `chrono`, `jiff`, `time`, `url` or `rust_decimal`, turn on the feature of that name in `toolkit-core`",
    note = "for another foreign type, name the type whose JSON it reads: `#[strict(as = String)]`"
)]
pub trait StrictSchema {
    /// The JSON that this type is read from.
    const SHAPE: &'static Shape;
}

/// The JSON that a [`StrictSchema`] type is read from. Every `Shape` is strict by construction.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub(crate) kind: Kind,
    pub(crate) rules: &'static Rules,
    pub(crate) about: Option<&'static About>,
    /// The type's own `Deserialize` may refuse what this shape allows.
    has_own_check: bool,
    /// Summed as the shape is built, so that checking a tool never walks its types again.
    pub(crate) size: Size,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Null,
    Bool,
    Integer {
        nonzero: bool,
    },
    Float,
    String,
    List(&'static Shape),
    Nullable(&'static Shape),
    Object {
        fields: &'static [Field],
        denies_unknown: bool,
    },
    Enum(&'static [Variant]),
    /// The same JSON as another shape, under more rules or another name.
    Alias(&'static Shape),
    /// The back edge of a recursive type, which would otherwise be a cycle of constants.
    Lazy(fn() -> &'static Shape),
    /// Has failed to compile already, so it passes every further check.
    Refused,
}

/// What is known of a type besides its JSON.
#[derive(Debug)]
pub struct About {
    /// The name without path or generics.
    pub ident: &'static str,
    /// Tells types apart, to find cycles. A type that holds no other needs none.
    pub id: Option<fn() -> &'static str>,
    /// The doc comment as written.
    pub docs: &'static str,
    /// Why the name is not a credential's.
    pub not_auth: Option<&'static str>,
}

/// A parameter, or a field of a struct or variant.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub(crate) name: &'static str,
    /// The name of a renamed parameter in Rust, and so in an `# Arguments` list.
    pub(crate) renamed_from: Option<&'static str>,
    pub(crate) docs: &'static str,
    pub(crate) shape: &'static Shape,
    pub(crate) fallback: Option<Fallback>,
    pub(crate) not_auth: Option<&'static str>,
    pub(crate) flattened: bool,
}

/// What a null stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fallback {
    Literal(&'static Literal),
    /// serde's own default, with a function that gives it as JSON if the type is `Serialize`.
    Serde(fn() -> Option<String>),
}

/// A variant of an enum.
#[derive(Debug)]
pub struct Variant {
    /// The name on the wire.
    pub name: &'static str,
    /// The name in Rust.
    pub ident: &'static str,
    /// The doc comment as written.
    pub docs: &'static str,
    /// How the JSON names the variant.
    pub tagging: Tagging,
    /// Its data, unless it is a unit variant.
    pub payload: Option<&'static Shape>,
    /// Why the name is not a credential's.
    pub not_auth: Option<&'static str>,
}

/// serde's enum representations.
#[derive(Clone, Copy, Debug)]
pub enum Tagging {
    /// `"name"` or `{"name": payload}`.
    External,
    /// `{tag: "name", ..payload}`.
    Internal(&'static str),
    /// `{tag: "name", content: payload}`.
    Adjacent(&'static str, &'static str),
    /// The payload alone.
    Untagged,
}

#[doc(hidden)]
impl Shape {
    /// Stands in for a type whose error has been reported, so that no other error follows.
    pub const REFUSED: &'static Shape = &Shape::scalar(Kind::Refused, &Rules::NONE);

    pub(crate) const fn new(kind: Kind, rules: &'static Rules, size: Size) -> Self {
        Self {
            kind,
            rules,
            about: None,
            has_own_check: false,
            size,
        }
    }

    pub(crate) const fn scalar(kind: Kind, rules: &'static Rules) -> Self {
        Self::new(kind, rules, Size::ZERO)
    }

    pub(crate) const fn list(item: &'static Shape, rules: &'static Rules) -> Self {
        Self::new(Kind::List(item), rules, item.size.nested())
    }

    const fn alias(inner: &'static Shape) -> Self {
        Self::new(Kind::Alias(inner), &Rules::NONE, inner.size)
    }

    pub const fn lazy(shape: fn() -> &'static Shape) -> Self {
        Self::scalar(Kind::Lazy(shape), &Rules::NONE)
    }

    /// For `#[strict(as = ..)]` and `#[serde(try_from = ..)]`.
    pub const fn standing_in(shape: &'static Shape) -> Self {
        Self {
            has_own_check: true,
            ..*shape
        }
    }

    pub const fn refined(inner: &'static Shape, rules: &'static Rules) -> Self {
        Self::new(Kind::Alias(inner), rules, inner.size)
    }

    /// `characters` is the length of all the names, which is slow to count in a constant.
    pub const fn object(fields: &'static [Field], characters: usize, denies_unknown: bool) -> Self {
        let size = Size::of_object(fields, characters);

        Self::new(
            Kind::Object {
                fields,
                denies_unknown,
            },
            &Rules::NONE,
            size,
        )
    }

    /// `characters` is the length of all the names and tags.
    pub const fn enumeration(variants: &'static [Variant], characters: usize) -> Self {
        Self::new(
            Kind::Enum(variants),
            &Rules::NONE,
            Size::of_enum(variants, characters),
        )
    }

    pub const fn named(shape: &'static Shape, about: &'static About) -> Self {
        // A newtype keeps what is known of the type inside it.
        let inner = if shape.about.is_some() {
            Self::alias(shape)
        } else {
            *shape
        };
        Self {
            about: Some(about),
            ..inner
        }
    }

    #[track_caller]
    pub const fn parameters(fields: &'static [Field], characters: usize) -> Self {
        Self::object(fields, characters, true).within_limits()
    }

    /// Checks the limits that hold for a whole schema.
    #[track_caller]
    pub(crate) const fn within_limits(self) -> Self {
        if let Some(excess) = self.size.excess() {
            panic!("{}", excess);
        }
        self
    }

    pub(crate) const fn unaliased(&self) -> &Shape {
        match self.kind {
            Kind::Alias(inner) => inner.unaliased(),
            _ => self,
        }
    }

    /// The fields, if this is an object.
    pub(crate) const fn fields(&self) -> Option<&'static [Field]> {
        match self.unaliased().kind {
            Kind::Object { fields, .. } => Some(fields),
            Kind::Refused => Some(&[]),
            _ => None,
        }
    }
}

#[doc(hidden)]
impl Field {
    /// A field under its name on the wire.
    pub const fn new(name: &'static str, docs: &'static str, shape: &'static Shape) -> Self {
        Self {
            name,
            renamed_from: None,
            docs,
            shape,
            fallback: None,
            not_auth: None,
            flattened: false,
        }
    }

    /// `#[serde(flatten)]`.
    pub const fn flattened(shape: &'static Shape) -> Self {
        Self {
            flattened: true,
            ..Self::new("", "", shape)
        }
    }

    /// `#[strict(rename = ..)]`.
    #[must_use]
    pub const fn renamed_from(mut self, ident: &'static str) -> Self {
        self.renamed_from = Some(ident);
        self
    }

    /// `#[strict(default = ..)]`.
    #[must_use]
    pub const fn or(mut self, default: &'static Literal) -> Self {
        self.fallback = Some(Fallback::Literal(default));
        self
    }

    /// `#[serde(default)]`.
    #[must_use]
    pub const fn or_serde(mut self, default: fn() -> Option<String>) -> Self {
        self.fallback = Some(Fallback::Serde(default));
        self
    }

    /// `#[strict(not_auth = ..)]`.
    #[must_use]
    pub const fn not_auth(mut self, reason: &'static str) -> Self {
        self.not_auth = Some(reason);
        self
    }
}

/// `for`, which constants cannot use yet.
macro_rules! each {
    ($item:ident in $slice:expr => $body:block) => {{
        let mut rest = $slice;
        while let [$item, tail @ ..] = rest {
            rest = tail;
            $body
        }
    }};
}
use each;
