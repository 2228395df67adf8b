//! A value in a request with its path, and the errors that OpenAI gives for any parameter.

use serde_json::{Map, Value};

use super::{ApiError, Checked};
use crate::json::{list, text};

/// Every check but [`required`](Self::required) passes a field that is absent or null.
pub(super) struct Field<'a> {
    pub value: &'a Value,
    pub path: String,
}

impl<'a> Field<'a> {
    pub(super) fn root(value: &'a Value) -> Self {
        Self {
            value,
            path: String::new(),
        }
    }

    pub(super) fn get(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self {
            value: &self.value[key],
            path: format!("{}{dot}{key}", self.path),
        }
    }

    pub(super) fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    pub(super) fn required(&self, key: &str) -> Checked<Self> {
        let field = self.object()?.get(key);
        if field.is_set() {
            return Ok(field);
        }
        Err(field.error(
            "missing_required_parameter",
            format!("Missing required parameter: '{}'.", field.path),
        ))
    }

    pub(super) fn error(&self, code: &str, message: String) -> ApiError {
        ApiError::new(message).code(code).param(&self.path)
    }

    pub(super) fn invalid(&self, code: &str, why: &str) -> ApiError {
        self.error(code, format!("Invalid '{}': {why}", self.path))
    }

    pub(super) fn unknown(&self) -> ApiError {
        self.error(
            "unknown_parameter",
            format!("Unknown parameter: '{}'.", self.path),
        )
    }

    pub(super) fn typed(
        &self,
        expected: &str,
        is_expected: impl Fn(&Value) -> bool,
    ) -> Checked<&Self> {
        let got = match self.value {
            Value::Null => return Ok(self),
            value if is_expected(value) => return Ok(self),
            Value::Bool(_) => "a boolean",
            Value::Number(number) if number.is_f64() => "a decimal number",
            Value::Number(_) => "an integer",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "an object",
        };
        let message = format!(
            "Invalid type for '{}': expected {expected}, but got {got} instead.",
            self.path
        );
        Err(self.error("invalid_type", message))
    }

    pub(super) fn object(&self) -> Checked<&Self> {
        self.typed("an object", Value::is_object)
    }

    pub(super) fn boolean(&self) -> Checked {
        self.typed("a boolean", Value::is_boolean).map(drop)
    }

    pub(super) fn string(&self) -> Checked<&'a str> {
        self.typed("a string", Value::is_string)
            .map(|field| text(field.value))
    }

    pub(super) fn elements(&self) -> Checked<impl Iterator<Item = Self>> {
        self.typed("an array", Value::is_array)?;
        let element = |(index, value)| Self {
            value,
            path: format!("{}[{index}]", self.path),
        };
        Ok(list(self.value).iter().enumerate().map(element))
    }

    /// The elements of an array, or none for a string.
    pub(super) fn string_or_elements(&self) -> Checked<Vec<Self>> {
        if self.value.is_string() {
            return Ok(Vec::new());
        }
        Ok(self
            .typed("one of a string or array of objects", Value::is_array)?
            .elements()?
            .collect())
    }

    pub(super) fn keys(&self) -> Checked<impl Iterator<Item = &'a String> + use<'a>> {
        Ok(self
            .object()?
            .value
            .as_object()
            .into_iter()
            .flat_map(Map::keys))
    }

    pub(super) fn only(&self, known: &[&str]) -> Checked {
        match self.keys()?.find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(self.get(key).unknown()),
            None => Ok(()),
        }
    }

    pub(super) fn one_of(&self, supported: &[&str]) -> Checked<&'a str> {
        let value = self.string()?;
        if !self.is_set() || supported.contains(&value) {
            return Ok(value);
        }
        let message = format!(
            "Invalid value: '{value}'. Supported values are: '{}'.",
            supported.join("', '")
        );
        Err(self.error("invalid_value", message))
    }

    pub(super) fn at_most(&self, max: usize) -> Checked {
        let length = self.string()?.chars().count();
        if length <= max {
            return Ok(());
        }
        Err(self.invalid(
            "string_above_max_length",
            &format!(
                "string too long. Expected a string with maximum length {max}, but got a string with length {length} instead."
            ),
        ))
    }

    pub(super) fn identifier(&self, max: usize) -> Checked {
        if self.value == "" {
            return Err(self.invalid(
                "empty_string",
                "empty string. Expected a string with minimum length 1, but got an empty string instead.",
            ));
        }
        self.at_most(max)
    }

    pub(super) fn name(&self, max: usize) -> Checked<&'a str> {
        self.identifier(max)?;
        let name = self.string()?;
        if name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
        {
            return Ok(name);
        }
        Err(self.invalid(
            "invalid_value",
            "string does not match pattern. Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'.",
        ))
    }
}
