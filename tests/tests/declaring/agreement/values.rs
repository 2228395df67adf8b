//! Random values that fit a schema, and small changes that may break them.

use fastrand::Rng;
use serde_json::{Value, json};

/// Between them these fit every string in the zoo.
const TEXTS: &str = "|a|é|😀|ab|b7|日本語|ABC-12|ab c|green|Hidden|2028-02-29|1999-12-31|23:59:60Z|08:30:00.25+05:30|\
    2030-01-31T14:30:00Z|2016-12-31t10:09:59.5-08:00|P1Y2M3DT4H5M6S|P2W|PT36H|a.b+c@example.com|x-1.example.org|\
    192.0.2.10|2001:db8::1|::ffff:192.0.2.1|123e4567-e89b-42d3-a456-426614174000|14:30:00|14:30:00.5|-19.99";
const CHARACTERS: &str = "012369-+:.@_ TZzPWMDaAé\n\u{a0}😀";
const NUMBERS: [f64; 16] = [
    0.0,
    1.0,
    -1.0,
    2.0,
    5.0,
    0.5,
    -2.5,
    0.25,
    100.0,
    127.0,
    128.0,
    -129.0,
    256.0,
    65_536.0,
    4_294_967_296.0,
    -1e15,
];

pub(super) struct Values<'a> {
    pub(super) root: &'a Value,
    pub(super) rng: Rng,
}

impl<'a> Values<'a> {
    /// A value of the right structure, whose scalars are each likely to be valid.
    pub(super) fn sample(&mut self, schema: &'a Value, depth: usize) -> Value {
        if let Some(pointer) = schema["$ref"].as_str() {
            return self.sample(self.root.pointer(&pointer[1..]).unwrap(), depth);
        }
        if depth > 12 {
            return Value::Null;
        }
        if let Some(branches) = schema["anyOf"].as_array() {
            let branch = self.pick(branches);
            return self.sample(branch, depth);
        }
        if let Some(values) = schema["enum"].as_array() {
            return self.pick(values).clone();
        }
        let ty = schema["type"]
            .as_array()
            .map_or(&schema["type"], |types| self.pick(types));
        match ty.as_str().unwrap() {
            "null" => Value::Null,
            "boolean" => self.rng.bool().into(),
            "object" => {
                let properties = schema["properties"].as_object().unwrap().iter();
                properties
                    .map(|(key, it)| (key, self.sample(it, depth + 1)))
                    .collect()
            }
            "array" => {
                let fewest = schema["minItems"].as_u64().unwrap_or(0);
                let most =
                    schema["maxItems"]
                        .as_u64()
                        .unwrap_or(if depth < 5 { 3 } else { fewest });
                let length = self.rng.u64(fewest..=most);
                (0..length)
                    .map(|_| self.sample(&schema["items"], depth + 1))
                    .collect()
            }
            "string" => self
                .pick(&super::fitting(schema, TEXTS.split('|').map(Value::from)))
                .clone(),
            _ => {
                let bounds = ["minimum", "maximum"]
                    .iter()
                    .filter_map(|end| schema.get(end).cloned());
                let numbers = NUMBERS.iter().flat_map(|it| [json!(it), whole(*it)]);
                self.pick(&super::fitting(schema, numbers.chain(bounds)))
                    .clone()
            }
        }
    }

    /// Changes one place in `value`.
    pub(super) fn mutate(&mut self, value: &mut Value) {
        let choice = self.rng.u8(..10);
        match value {
            Value::Object(entries) if !entries.is_empty() && choice < 9 => {
                let key = self.rng.choice(entries.keys()).unwrap().clone();
                match choice {
                    0 => drop(entries.remove(&key)),
                    1 => drop(entries.insert(
                        self.pick(&["x", "kind", "cache", "side"]).to_string(),
                        self.any(),
                    )),
                    _ => self.mutate(&mut entries[&key]),
                }
            }
            Value::Array(items) if !items.is_empty() && choice < 9 => {
                let index = self.rng.usize(..items.len());
                match choice {
                    0 | 1 => drop(items.remove(index)),
                    2 | 3 => items.push(items[index].clone()),
                    _ => self.mutate(&mut items[index]),
                }
            }
            Value::String(text) if choice < 8 => {
                let mut characters: Vec<_> = text.chars().collect();
                let start = self.rng.usize(..=characters.len());
                let end = characters.len().min(start + self.rng.usize(..3));
                let new = *self.pick(&CHARACTERS.chars().collect::<Vec<_>>());
                characters.splice(start..end, (choice > 1).then_some(new));
                *text = characters.into_iter().collect();
            }
            Value::Number(number) if choice < 7 => {
                *value = whole(number.as_f64().unwrap() + self.pick(&[1.0, -1.0, 0.5, -0.25]));
            }
            _ => *value = self.any(),
        }
    }

    fn any(&mut self) -> Value {
        match self.rng.u8(..3) {
            0 => whole(*self.pick(&NUMBERS)),
            1 => json!(self.pick(&TEXTS.split('|').collect::<Vec<_>>())),
            _ => self
                .pick(&[
                    json!(null),
                    json!(true),
                    json!([]),
                    json!([1]),
                    json!({}),
                    json!("1"),
                ])
                .clone(),
        }
    }

    fn pick<'t, T>(&mut self, among: &'t [T]) -> &'t T {
        &among[self.rng.usize(..among.len())]
    }
}

/// The number, written without a fraction if it has none.
fn whole(number: f64) -> Value {
    serde_json::from_str(&number.to_string()).unwrap()
}
