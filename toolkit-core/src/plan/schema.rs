//! Writes a plan as a strict JSON Schema.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;

use super::{Node, Plan, Type};
use crate::json::{self, Number};
use crate::shape::{Bound, Rules};

impl Plan {
    pub(crate) fn schema(&self) -> Box<RawValue> {
        serde_json::value::to_raw_value(&self.view(true)).expect("every key is a string")
    }

    /// The schema without its descriptions.
    pub(crate) fn structure(&self) -> String {
        json::write(&self.view(false))
    }

    fn view(&self, described: bool) -> View<'_> {
        let view = View {
            plan: self,
            described,
            root: true,
            description: "",
            ty: &Type::Null,
        };
        View {
            root: true,
            ..view.of(&self.root)
        }
    }
}

#[derive(Clone, Copy)]
struct View<'a> {
    plan: &'a Plan,
    described: bool,
    root: bool,
    description: &'a str,
    ty: &'a Type,
}

impl<'a> View<'a> {
    fn of(self, node: &'a Node) -> Self {
        let description = if self.described {
            &node.description
        } else {
            ""
        };
        Self {
            description,
            ..self.bare(&node.ty)
        }
    }

    fn bare(self, ty: &'a Type) -> Self {
        Self {
            root: false,
            description: "",
            ty,
            ..self
        }
    }

    fn keywords<M: SerializeMap>(self, ty: &'a Type, map: &mut M) -> Result<(), M::Error> {
        match ty {
            Type::Number { rules, .. } => {
                for (keyword, bound) in stated_bounds(rules) {
                    map.serialize_entry(keyword, &bound.value)?;
                }
                rules
                    .multiple_of
                    .map_or(Ok(()), |step| map.serialize_entry("multipleOf", &step))
            }
            Type::String { rules, .. } => {
                counts(
                    map,
                    ("minLength", rules.min_length),
                    ("maxLength", rules.max_length),
                )?;
                if let Some(format) = rules.format {
                    map.serialize_entry("format", &format)?;
                }
                rules.pattern.map_or(Ok(()), |pattern| {
                    map.serialize_entry("pattern", pattern.advertised)
                })
            }
            Type::Choice(names) => map.serialize_entry("enum", names),
            Type::List { item, rules } => {
                map.serialize_entry("items", &self.of(item))?;
                counts(
                    map,
                    ("minItems", rules.min_items),
                    ("maxItems", rules.max_items),
                )
            }
            Type::Object(properties) => {
                let schemas = properties.iter().map(|it| (it.name, self.of(&it.node)));
                let names: Vec<_> = properties.iter().map(|it| it.name).collect();
                map.serialize_entry("properties", &Map(schemas))?;
                map.serialize_entry("required", &names)?;
                map.serialize_entry("additionalProperties", &false)
            }
            Type::Ref(index) => {
                let name = &self.plan.definitions[*index].name;
                map.serialize_entry("$ref", &format_args!("#/$defs/{name}"))
            }
            Type::Null | Type::Bool | Type::Nullable(_) | Type::Union(_) => Ok(()),
        }
    }
}

impl Serialize for View<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (ty, nullable) = match self.ty {
            Type::Nullable(inner) => (&**inner, true),
            ty => (ty, false),
        };
        let halves = around_zero(ty);
        let mut branches: Vec<_> = match (ty, &halves) {
            (_, Some(halves)) => halves.iter().map(|half| self.bare(half)).collect(),
            (Type::Union(branches), _) => branches.iter().map(|it| self.of(it)).collect(),
            // A `$ref` takes no siblings, and models mishandle a null beside an `enum`.
            (Type::Ref(_), _) if !self.description.is_empty() => vec![self.bare(ty)],
            (Type::Ref(_) | Type::Choice(_) | Type::Object(_), _) if nullable => {
                vec![self.bare(ty)]
            }
            _ => Vec::new(),
        };

        let mut map = serializer.serialize_map(None)?;
        match type_name(ty).filter(|_| branches.is_empty()) {
            Some(name) if nullable => map.serialize_entry("type", &[name, "null"])?,
            Some(name) => map.serialize_entry("type", name)?,
            None => {}
        }
        if !self.description.is_empty() {
            map.serialize_entry("description", self.description)?;
        }
        if branches.is_empty() {
            self.keywords(ty, &mut map)?;
        } else {
            if nullable && !branches.iter().any(|it| matches!(it.ty, Type::Null)) {
                branches.push(self.bare(&Type::Null));
            }
            map.serialize_entry("anyOf", &branches)?;
        }
        if self.root && !self.plan.definitions.is_empty() {
            let definitions = self.plan.definitions.iter();
            map.serialize_entry(
                "$defs",
                &Map(definitions.map(|it| (&it.name, self.of(&it.node)))),
            )?;
        }
        map.end()
    }
}

fn type_name(ty: &Type) -> Option<&'static str> {
    Some(match ty {
        Type::Null => "null",
        Type::Bool => "boolean",
        Type::Number { integer: true, .. } => "integer",
        Type::Number { .. } => "number",
        Type::String { .. } | Type::Choice(_) => "string",
        Type::List { .. } => "array",
        Type::Object(_) => "object",
        Type::Nullable(_) | Type::Union(_) | Type::Ref(_) => return None,
    })
}

/// Strict mode has no `not`, so a range that skips zero is written as its halves.
fn around_zero(ty: &Type) -> Option<Vec<Type>> {
    let Type::Number {
        nonzero: true,
        rules,
        ..
    } = ty
    else {
        return None;
    };
    let [below, above] = [-1, 1].map(|end| Some(Bound::inclusive(Number::integer(end))));
    let halves = [
        Rules {
            max: below,
            ..Rules::NONE
        },
        Rules {
            min: above,
            ..Rules::NONE
        },
    ];
    let halves = halves.iter().map(|half| rules.and(half));
    let filled = halves.filter(|half| !matches!((half.min, half.max), (Some(min), Some(max)) if max.value.is_below(min.value)));
    let types = filled.map(|half| Type::Number {
        integer: true,
        nonzero: false,
        rules: half.into(),
    });
    rules
        .allow_number(Number::Unsigned(0))
        .then(|| types.collect())
}

/// The ends of the 64-bit and wider types are enforced but not stated: they cost tokens, tell a
/// model nothing, and do not survive a gateway that reads numbers as doubles.
pub(super) fn stated_bounds(rules: &Rules) -> impl Iterator<Item = (&'static str, Bound)> {
    let ends = [
        (rules.min, "minimum", "exclusiveMinimum"),
        (rules.max, "maximum", "exclusiveMaximum"),
    ];
    ends.into_iter()
        .filter_map(|(bound, inclusive, exclusive)| {
            let bound = bound.filter(|bound| bound.value.as_f64().abs() < 2_f64.powi(63))?;
            Some((
                if bound.exclusive {
                    exclusive
                } else {
                    inclusive
                },
                bound,
            ))
        })
}

fn counts<M: SerializeMap>(
    map: &mut M,
    min: (&str, usize),
    max: (&str, usize),
) -> Result<(), M::Error> {
    if min.1 > 0 {
        map.serialize_entry(min.0, &min.1)?;
    }
    if max.1 < usize::MAX {
        map.serialize_entry(max.0, &max.1)?;
    }
    Ok(())
}

struct Map<I>(I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Map<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}
