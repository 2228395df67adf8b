//! Checks a value against a plan, and leaves it canonical: every key present and in declared
//! order, defaults filled in, `5.0` turned into `5` where an integer is wanted.

use std::fmt;

use super::{Node, OnNull, Plan, Problems, Property, Subject, Type};
use crate::json::{self, Entry, Json, Number};
use crate::text::{self, QUOTED, safe};
use crate::{MAX_ARGUMENT_BYTES, MAX_ARGUMENT_DEPTH, ToolError};

/// How many times over the arguments may be copied to try the branches of ambiguous unions.
const TRIALS: usize = 32;

impl Plan {
    /// Parses and checks `text`. Blank text is an empty object, which some servers send for `{}`.
    pub(crate) fn read<'a>(&self, text: &'a str, subject: Subject) -> Result<Json<'a>, ToolError> {
        within_size(text, subject)?;
        let value = match json::parse(text) {
            Ok(Json::String(_)) => {
                return Err(subject.error("Expected a JSON object, got a string. Send the object itself, not encoded a second time."));
            }
            Ok(value) => value,
            Err(_) if text.trim().is_empty() => Json::Object(Vec::new()),
            Err(error) => {
                return Err(subject.error(format_args!("Not one valid JSON object: {error}.")));
            }
        };
        self.check(value, subject, text.len())
    }

    /// Checks the input of a text tool, as the value of its only parameter.
    pub(crate) fn read_text<'a>(&self, text: &'a str) -> Result<Json<'a>, ToolError> {
        within_size(text, Subject::Arguments)?;
        let name = self.first().map_or("", |only| only.name);
        let value = Json::Object(vec![(name.into(), Json::String(text.into()))]);
        self.check(value, Subject::Arguments, text.len())
    }

    fn check<'a>(
        &self,
        mut value: Json<'a>,
        subject: Subject,
        size: usize,
    ) -> Result<Json<'a>, ToolError> {
        let mut checker = Checker::new(self, Problems::default(), size);
        checker.value(&self.root.ty, &mut value, &Path::Root);
        if checker.room == 0 {
            Err(subject.error(format_args!(
                "The omitted keys, once filled in, are over the limit of {MAX_ARGUMENT_BYTES} bytes."
            )))
        } else if checker.problems.is_empty() {
            Ok(value)
        } else {
            Err(checker.problems.into_error(subject))
        }
    }

    pub(super) fn passes(&self, ty: &Type, value: &mut Json<'_>) -> bool {
        Checker::new(self, Problems::muted(), value.weight()).passes(ty, value)
    }

    /// Whether a glance at the outermost level leaves `ty` possible.
    fn resembles(&self, ty: &Type, value: &Json<'_>) -> bool {
        match (self.resolve(ty), value) {
            (ty @ Type::Object(_), Json::Object(_)) => ty.tag().is_none_or(
                |(key, name)| matches!(value.get(key), Some(Json::String(it)) if it == name),
            ),
            (Type::Null, Json::Null)
            | (Type::Bool, Json::Bool(_))
            | (Type::Number { .. }, Json::Number(_))
            | (Type::String { .. } | Type::Choice(_), Json::String(_))
            | (Type::List { .. }, Json::Array(_))
            | (Type::Nullable(_) | Type::Union(_) | Type::Ref(_), _) => true,
            _ => false,
        }
    }

    fn knows_keys(&self, ty: &Type, value: &Json<'_>) -> bool {
        let Type::Object(properties) = self.resolve(ty) else {
            return true;
        };
        value
            .entries()
            .iter()
            .all(|(key, _)| properties.iter().any(|it| it.name == key))
    }

    fn resolve<'a>(&'a self, ty: &'a Type) -> &'a Type {
        match ty {
            Type::Ref(index) => self.definitions.get(*index).map_or(ty, |it| &it.node.ty),
            _ => ty,
        }
    }
}

fn within_size(text: &str, subject: Subject) -> Result<(), ToolError> {
    match text.len() {
        ..=MAX_ARGUMENT_BYTES => Ok(()),
        size => Err(subject.error(format_args!(
            "{size} bytes is over the limit of {MAX_ARGUMENT_BYTES}."
        ))),
    }
}

enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Path::Root => Ok(()),
            Path::Key(parent, key) => write!(f, "{parent}.{}", safe(key, QUOTED)),
            Path::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

struct Checker<'p> {
    plan: &'p Plan,
    problems: Problems,
    /// The references being followed. A type such as `struct A(Box<A>)` would never end.
    references: usize,
    /// The weight that may still be copied for trials.
    fuel: usize,
    /// The bytes that filling in omitted keys may still add. A list of `{}` could take gigabytes.
    room: usize,
}

impl<'p> Checker<'p> {
    fn new(plan: &'p Plan, problems: Problems, size: usize) -> Self {
        Self {
            plan,
            problems,
            references: 0,
            fuel: TRIALS * (size + 4096),
            room: MAX_ARGUMENT_BYTES,
        }
    }

    fn value(&mut self, ty: &Type, value: &mut Json<'_>, path: &Path<'_>) {
        if !self.matches(ty, value, path) {
            self.problems.add(path, || self.plan.mismatch(ty, value));
        }
    }

    /// Whether the value itself is right. Problems inside it are reported on the way.
    fn matches(&mut self, ty: &Type, value: &mut Json<'_>, path: &Path<'_>) -> bool {
        match (ty, value) {
            (Type::Null | Type::Nullable(_), Json::Null) | (Type::Bool, Json::Bool(_)) => true,
            (Type::Nullable(inner), value) => self.matches(inner, value, path),
            (
                Type::Number {
                    integer,
                    nonzero,
                    rules,
                },
                Json::Number(number),
            ) => {
                match (integer, number.whole()) {
                    (true, Some(whole)) => *number = whole,
                    (true, None) => return false,
                    // serde reads no float from an integer of more than 64 bits.
                    (false, _) if number.as_f64().abs() >= Number::INEXACT => {
                        *number = Number::Float(number.as_f64());
                    }
                    (false, _) => {}
                }
                rules.allow_number(*number) && !(*nonzero && *number == Number::Unsigned(0))
            }
            (Type::String { rules, regex }, Json::String(text)) => {
                (!rules.limit_length() || rules.allow_length(text.chars().count()))
                    && rules.format.is_none_or(|format| format.allows(text))
                    && regex.as_ref().is_none_or(|regex| regex.is_match(text))
            }
            (Type::Choice(names), Json::String(text)) => names.contains(&&**text),
            (Type::List { item, rules }, Json::Array(items)) => {
                for (index, value) in items.iter_mut().enumerate() {
                    self.value(&item.ty, value, &Path::Index(path, index));
                }
                rules.allow_items(items.len())
            }
            (Type::Object(properties), Json::Object(entries)) => {
                self.object(properties, entries, path);
                true
            }
            (Type::Union(branches), value) => self.union(branches, value, path),
            (Type::Ref(_), value) if self.references < 2 * MAX_ARGUMENT_DEPTH => {
                self.references += 1;
                let matches = self.matches(self.plan.resolve(ty), value, path);
                self.references -= 1;
                matches
            }
            _ => false,
        }
    }

    fn object(&mut self, properties: &[Property], entries: &mut Vec<Entry<'_>>, path: &Path<'_>) {
        if self.room == 0 {
            return;
        }
        let mut omitted = Vec::new();
        for (index, property) in properties.iter().enumerate() {
            let path = Path::Key(path, property.name);
            let given = entries[index..]
                .iter()
                .position(|(key, _)| key == property.name);
            let offset = given.unwrap_or_else(|| {
                entries.push((property.name.into(), Json::Null));
                omitted.push(property.name);
                self.room = self
                    .room
                    .saturating_sub(property.name.len() + r#""":null,"#.len());
                entries.len() - 1 - index
            });
            if offset > 0 {
                entries.swap(index, index + offset);
            }

            let (ty, value) = (&property.node.ty, &mut entries[index].1);
            let is_null = matches!(value, Json::Null);
            match &property.on_null {
                OnNull::Value(default) if is_null => *value = default.clone(),
                OnNull::Serde(default) if is_null => *value = self.serde_default(ty, *default),
                _ if given.is_some() => self.value(ty, value, &path),
                _ if self.matches(ty, value, &path) => {}
                _ => self.problems.add(&path, || {
                    format!("missing; expected {}", self.plan.expectation(ty, None))
                }),
            }
        }
        for (key, _) in &entries[properties.len()..] {
            self.problems.add(&Path::Key(path, key), || {
                let names = properties.iter().map(|it| it.name);
                if names.clone().any(|name| name == key) {
                    return "given more than once".to_owned();
                }
                match text::nearest(key, omitted.iter().copied())
                    .or_else(|| text::nearest(key, names.clone()))
                {
                    Some(near) => format!("unknown key. Did you mean `{near}`?"),
                    None if properties.is_empty() => "unknown key; there are none".to_owned(),
                    None => format!("unknown key; the keys are {}", text::list(names, '`')),
                }
            });
        }
    }

    /// The default as a value, so that an approver sees it. Failing that, serde applies it later.
    fn serde_default(&mut self, ty: &Type, default: fn() -> Option<String>) -> Json<'static> {
        let text = default().unwrap_or_default();
        let mut value = json::parse(&text).map_or(Json::Absent, Json::into_owned);
        let is_faithful = match (&value, ty) {
            // `Serialize` may name an object's keys in its own way, and writes infinity as null.
            (Json::Object(_), _) => false,
            (Json::Null, Type::Nullable(inner)) => {
                !matches!(**inner, Type::Number { integer: false, .. })
            }
            _ => true,
        };
        if is_faithful && self.passes(ty, &mut value) {
            value
        } else {
            Json::Absent
        }
    }

    fn union(&mut self, branches: &[Node], value: &mut Json<'_>, path: &Path<'_>) -> bool {
        let plan = self.plan;
        let types = branches.iter().map(|branch| &branch.ty);
        let mut candidates: Vec<_> = types
            .clone()
            .filter(|ty| plan.resembles(ty, value))
            .collect();
        if candidates.len() > 1 {
            candidates.retain(|ty| plan.knows_keys(ty, value));
        }
        match candidates[..] {
            [only] => self.matches(only, value, path),
            [] => self.wrong_tag(types, value, path),
            _ => self.try_each(&candidates, value),
        }
    }

    /// Reports an object whose tag names no variant, if that is what `value` is.
    fn wrong_tag<'a>(
        &mut self,
        types: impl Iterator<Item = &'a Type>,
        value: &Json<'_>,
        path: &Path<'_>,
    ) -> bool {
        let tags: Vec<_> = types.filter_map(Type::tag).collect();
        let Some((key, given)) = tags
            .first()
            .and_then(|(key, _)| Some((key, value.get(key)?)))
        else {
            return false;
        };
        let names = Type::Choice(tags.iter().map(|(_, name)| *name).collect());
        self.problems
            .add(&Path::Key(path, key), || self.plan.mismatch(&names, given));
        true
    }

    /// Takes the first branch that fits. Once the fuel is spent, none does: unions within unions
    /// would otherwise take exponential time.
    fn try_each(&mut self, candidates: &[&Type], value: &mut Json<'_>) -> bool {
        let weight = value.weight();
        let fitted = candidates.iter().find_map(|ty| {
            self.fuel = self.fuel.checked_sub(weight)?;
            let mut trial = value.clone();
            self.passes(ty, &mut trial).then_some(trial)
        });
        fitted.map(|fitted| *value = fitted).is_some()
    }

    fn passes(&mut self, ty: &Type, value: &mut Json<'_>) -> bool {
        let reported = std::mem::replace(&mut self.problems, Problems::muted());
        self.value(ty, value, &Path::Root);
        std::mem::replace(&mut self.problems, reported).count() == Problems::muted().count()
    }
}
