use regex_lite::Regex;

use super::{Definition, Node, OnNull, Plan, Property, Type, Waiver};
use crate::docs::Docs;
use crate::json::{self, Json};
use crate::shape::{Fallback, Field, Kind, Literal, Rules, Shape, Tagging, Variant};

impl Plan {
    /// Plans an object. `docs` may describe its fields in an `# Arguments` list.
    ///
    /// Fails on the few faults that the compiler cannot see: those behind a recursive field, and a
    /// default that misses a format or pattern.
    pub(crate) fn new(shape: &Shape, docs: &Docs) -> Result<Self, String> {
        let mut lowering = Lowering::default();
        let properties = lowering.properties(shape.fields().unwrap_or_default(), docs)?;
        let description = shape
            .about
            .map(|about| describe(about.docs))
            .unwrap_or_default();
        let plan = Self {
            root: Node {
                description,
                ty: Type::Object(properties),
            },
            definitions: lowering.definitions.into_iter().map(|(_, it)| it).collect(),
            waivers: lowering.waivers,
        };
        let mut size = plan.root.ty.size();
        for definition in &plan.definitions {
            size.add(&definition.node.ty.size());
            size.characters += definition.name.len();
        }
        size.excess()
            .map_or(Ok(plan), |excess| Err(excess.to_owned()))
    }

    /// Whether `value` is one of `ty`, which must not be recursive.
    fn accepts(ty: &Type, value: &Json<'static>) -> bool {
        let plan = Self {
            root: Type::Null.into(),
            definitions: Vec::new(),
            waivers: Vec::new(),
        };
        plan.passes(ty, &mut value.clone())
    }
}

#[derive(Default)]
struct Lowering {
    /// The types being lowered, outermost first.
    open: Vec<&'static str>,
    definitions: Vec<(&'static str, Definition)>,
    waivers: Vec<Waiver>,
    path: String,
}

impl Lowering {
    fn node(&mut self, shape: &Shape, outer: &Rules) -> Result<Node, String> {
        let Some(about) = shape.about else {
            return self.unnamed(shape, outer);
        };
        self.waive(about.not_auth);
        let id = about.id.map(|id| id());
        let defined = |this: &Self| this.definitions.iter().position(|(it, _)| Some(*it) == id);
        let index = match (defined(self), id) {
            (Some(index), _) => index,
            (None, Some(id)) if self.open.contains(&id) => self.define(id, about.ident),
            (None, _) => {
                let depth = self.open.len();
                self.open.extend(id);
                let node = self.unnamed(shape, outer)?.described(&describe(about.docs));
                self.open.truncate(depth);
                let Some(index) = defined(self) else {
                    return Ok(node);
                };
                self.definitions[index].1.node = node;
                index
            }
        };
        if outer.limit_anything() {
            let ident = about.ident;
            return Err(format!(
                "`{ident}` is recursive, so its limits belong on its own definition"
            ));
        }
        Ok(Type::Ref(index).into())
    }

    /// Reserves a definition, which is filled in once its type has been lowered.
    fn define(&mut self, id: &'static str, ident: &str) -> usize {
        let mut name = ident.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while self.definitions.iter().any(|(_, it)| it.name == name) {
            name.push('_');
        }
        self.definitions.push((
            id,
            Definition {
                name,
                node: Type::Null.into(),
            },
        ));
        self.definitions.len() - 1
    }

    fn unnamed(&mut self, shape: &Shape, outer: &Rules) -> Result<Node, String> {
        let rules = outer.and(shape.rules);
        let ty = match shape.kind {
            Kind::Alias(inner) => return self.node(inner, &rules),
            Kind::Lazy(inner) => return self.node(inner(), &rules),
            Kind::Nullable(inner) => return Ok(self.node(inner, &rules)?.nullable()),
            Kind::Enum(variants) => return self.enumeration(variants),
            Kind::Null | Kind::Refused => Type::Null,
            Kind::Bool => Type::Bool,
            Kind::Integer { nonzero } => Type::Number {
                integer: true,
                nonzero,
                rules: rules.into(),
            },
            Kind::Float => Type::Number {
                integer: false,
                nonzero: false,
                rules: rules.into(),
            },
            Kind::String => {
                let regex = rules.pattern.map(|pattern| Regex::new(pattern.checked));
                let regex = regex.transpose().map_err(|error| error.to_string())?;
                Type::String {
                    rules: rules.into(),
                    regex,
                }
            }
            Kind::List(item) => {
                let item = self.under("[]", |this| this.node(item, &rules.for_items()))?;
                Type::List {
                    item: item.into(),
                    rules: rules.into(),
                }
            }
            Kind::Object { fields, .. } => Type::Object(self.properties(fields, &Docs::default())?),
        };
        Ok(ty.into())
    }

    fn properties(&mut self, fields: &[Field], docs: &Docs) -> Result<Vec<Property>, String> {
        let mut properties = Vec::with_capacity(fields.len());
        for field in fields {
            if field.flattened {
                properties.extend(self.inlined(field.shape)?);
            } else {
                let step = format!(".{}", field.name);
                properties.push(self.under(&step, |this| this.property(field, docs))?);
            }
        }
        Ok(properties)
    }

    /// The properties of an object that is merged into another.
    fn inlined(&mut self, shape: &Shape) -> Result<Vec<Property>, String> {
        self.waive(shape.about.and_then(|about| about.not_auth));
        self.properties(shape.fields().unwrap_or_default(), &Docs::default())
    }

    fn property(&mut self, field: &Field, docs: &Docs) -> Result<Property, String> {
        self.waive(field.not_auth);
        let mut description = describe(field.docs);
        if description.is_empty() {
            let mut names = field.renamed_from.into_iter().chain([field.name]);
            description.extend(names.find_map(|name| docs.argument(name)));
        }
        let mut node = self
            .node(field.shape, &Rules::NONE)?
            .described(&description);
        let (on_null, stated) = match field.fallback {
            None => {
                return Ok(Property {
                    name: field.name,
                    node,
                    on_null: OnNull::Nothing,
                });
            }
            Some(Fallback::Literal(literal)) => {
                let value = to_json(literal, field.shape);
                if !Plan::accepts(&node.ty, &value) {
                    let (path, value) = (&self.path[1..], json::write(&value));
                    return Err(format!(
                        "the default of `{path}`, {value}, is not a value that it accepts"
                    ));
                }
                (OnNull::Value(value.clone()), Some(value))
            }
            Some(Fallback::Serde(default)) => {
                (OnNull::Serde(default), constant_default(default, &node.ty))
            }
        };
        node.description = match stated {
            Some(Json::Null) => node.description,
            Some(value) => join(
                &node.description,
                &format!("Default: {}.", json::write(&value)),
            ),
            None => join(&node.description, "Null for the default."),
        };
        Ok(Property {
            name: field.name,
            node: node.nullable(),
            on_null,
        })
    }

    fn enumeration(&mut self, variants: &[Variant]) -> Result<Node, String> {
        let mut branches = Vec::new();
        let (mut names, mut meanings) = (Vec::new(), Vec::new());
        for variant in variants {
            let docs = describe(variant.docs);
            if let (Tagging::External, None) = (variant.tagging, variant.payload) {
                names.push(variant.name);
                if !docs.is_empty() {
                    meanings.push(format!("{}: {docs}", variant.name));
                }
            } else {
                branches.push(self.variant(variant)?.described(&docs));
            }
        }
        if !names.is_empty() {
            branches.insert(
                0,
                Node {
                    description: meanings.join("\n"),
                    ty: Type::Choice(names),
                },
            );
        }
        Ok(match <[Node; 1]>::try_from(branches) {
            Ok([only]) => only,
            Err(branches) => Type::Union(branches).into(),
        })
    }

    fn variant(&mut self, variant: &Variant) -> Result<Node, String> {
        self.waive(variant.not_auth);
        let tag = |name| Property {
            name,
            node: Type::Choice(vec![variant.name]).into(),
            on_null: OnNull::Nothing,
        };
        let mut keyed =
            |key, shape| self.properties(&[Field::new(key, "", shape)], &Docs::default());
        let mut description = String::new();
        let properties = match (variant.tagging, variant.payload) {
            (Tagging::Untagged | Tagging::External, None) => return Ok(Type::Null.into()),
            (Tagging::Untagged, Some(payload)) => return self.node(payload, &Rules::NONE),
            (Tagging::External, Some(payload)) => keyed(variant.name, payload)?,
            (Tagging::Internal(key) | Tagging::Adjacent(key, _), None) => vec![tag(key)],
            (Tagging::Adjacent(key, content), Some(payload)) => {
                [vec![tag(key)], keyed(content, payload)?].concat()
            }
            (Tagging::Internal(key), Some(payload)) => {
                description.extend(payload.about.map(|about| describe(about.docs)));
                [vec![tag(key)], self.inlined(payload)?].concat()
            }
        };
        Ok(Node {
            description,
            ty: Type::Object(properties),
        })
    }

    fn under<T>(&mut self, step: &str, lower: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.path.len();
        self.path.push_str(step);
        let lowered = lower(self);
        self.path.truncate(length);
        lowered
    }

    fn waive(&mut self, reason: Option<&'static str>) {
        if let Some(reason) = reason {
            let path = self.path.trim_start_matches('.').to_owned();
            self.waivers.push(Waiver { path, reason });
        }
    }
}

impl Node {
    /// Puts `text` before the description that the type brings.
    fn described(self, text: &str) -> Self {
        Self {
            description: join(text, &self.description),
            ..self
        }
    }

    fn nullable(self) -> Self {
        let ty = match self.ty {
            ty @ (Type::Null | Type::Nullable(_)) => ty,
            ty => Type::Nullable(ty.into()),
        };
        Self { ty, ..self }
    }
}

fn describe(comment: &str) -> String {
    Docs::parse(comment).description
}

fn join(first: &str, second: &str) -> String {
    match (first, second) {
        ("", only) | (only, "") => only.to_owned(),
        _ if first == second => first.to_owned(),
        _ if first.ends_with(['.', '!', '?']) && !second.contains('\n') => {
            format!("{first} {second}")
        }
        _ => format!("{first}\n{second}"),
    }
}

/// A default such as the time or a fresh id must stay out of the schema, whose bytes are stable.
fn constant_default(default: fn() -> Option<String>, ty: &Type) -> Option<Json<'static>> {
    let text = default().filter(|text| default().as_ref() == Some(text))?;
    let value = json::parse(&text).ok()?.into_owned();
    let inner = if let Type::Nullable(inner) = ty {
        inner
    } else {
        ty
    };
    let dated = matches!(inner, Type::String { rules, .. } if rules.format.is_some());
    (matches!(value, Json::Null) || !dated).then_some(value)
}

fn to_json(literal: &Literal, shape: &Shape) -> Json<'static> {
    match *literal {
        Literal::Bool(value) => Json::Bool(value),
        Literal::Number(number) => Json::Number(number),
        Literal::String(text) => Json::String(text.into()),
        Literal::List(items) => {
            Json::Array(items.iter().map(|item| to_json(item, shape)).collect())
        }
        Literal::Variant(ident) => match shape.kind {
            Kind::Alias(inner) | Kind::Nullable(inner) | Kind::List(inner) => {
                to_json(literal, inner)
            }
            Kind::Enum(variants) => {
                let variant = variants.iter().find(|variant| variant.ident == ident);
                Json::String(variant.map_or(ident, |variant| variant.name).into())
            }
            _ => Json::String(ident.into()),
        },
    }
}
