//! A [`Shape`](crate::Shape) worked out once, when a registry is built: aliases resolved, rules
//! merged, patterns compiled. The schema is written from it and arguments are checked against it.

mod check;
mod expectation;
mod format;
mod lower;
mod problems;
mod schema;

use regex_lite::Regex;

pub(crate) use self::problems::{Problems, Subject};
use crate::json::Json;
use crate::shape::{Rules, Size};

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// Always an object.
    root: Node,
    /// The recursive types, which [`Type::Ref`] indexes. All others are written in place.
    definitions: Vec<Definition>,
    pub(crate) waivers: Vec<Waiver>,
}

/// A name that looks like a credential or an identity, and the declared reason why it is not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiver {
    path: String,
    reason: &'static str,
}

impl Waiver {
    /// Where the name is in the arguments, such as `transfers[].token`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The text of `#[strict(not_auth = "..")]`.
    pub fn reason(&self) -> &str {
        self.reason
    }
}

#[derive(Clone, Debug)]
struct Definition {
    name: String,
    node: Node,
}

#[derive(Clone, Debug)]
struct Node {
    description: String,
    ty: Type,
}

#[derive(Clone, Debug)]
enum Type {
    Null,
    Bool,
    Number {
        integer: bool,
        nonzero: bool,
        rules: Box<Rules>,
    },
    String {
        rules: Box<Rules>,
        regex: Option<Regex>,
    },
    Choice(Vec<&'static str>),
    List {
        item: Box<Node>,
        rules: Box<Rules>,
    },
    Object(Vec<Property>),
    Nullable(Box<Type>),
    Union(Vec<Node>),
    Ref(usize),
}

#[derive(Clone, Debug)]
struct Property {
    name: &'static str,
    node: Node,
    on_null: OnNull,
}

/// What a null or an omitted key becomes.
#[derive(Clone, Debug)]
enum OnNull {
    Nothing,
    Value(Json<'static>),
    Serde(fn() -> Option<String>),
}

impl Plan {
    fn first(&self) -> Option<&Property> {
        match &self.root.ty {
            Type::Object(properties) => properties.first(),
            _ => None,
        }
    }

    pub(crate) fn first_description(&self) -> &str {
        self.first()
            .map_or("", |property| &property.node.description)
    }
}

impl From<Type> for Node {
    fn from(ty: Type) -> Self {
        Self {
            description: String::new(),
            ty,
        }
    }
}

impl Type {
    /// The key and value that mark this object as one variant of an enum.
    fn tag(&self) -> Option<(&'static str, &'static str)> {
        let Type::Object(properties) = self else {
            return None;
        };
        let first = properties.first()?;
        match &first.node.ty {
            Type::Choice(names) if names.len() == 1 => Some((first.name, names[0])),
            _ => None,
        }
    }

    fn size(&self) -> Size {
        let sum = |mut total: Size, node: &Node| {
            total.add(&node.ty.size());
            total
        };
        let length = |name: &str| name.chars().count();
        match self {
            Type::Choice(names) => {
                Size::of(0, names.len(), names.iter().copied().map(length).sum())
            }
            Type::List { item, .. } => item.ty.size().nested(),
            Type::Object(properties) => {
                let names = properties
                    .iter()
                    .map(|property| length(property.name))
                    .sum();
                let nodes = properties.iter().map(|property| &property.node);
                nodes
                    .fold(Size::of(properties.len(), 0, names), sum)
                    .nested()
            }
            Type::Nullable(inner) => inner.size(),
            Type::Union(branches) => branches.iter().fold(Size::ZERO, sum),
            _ => Size::ZERO,
        }
    }
}
