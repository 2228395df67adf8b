//! The function and custom tools that a request declares, wherever it declares them.

use serde_json::Value;

use super::Request;
use crate::json::{list, text};

pub(super) struct Catalog<'a>(Vec<Declared<'a>>);

#[derive(Clone, Copy)]
pub(super) struct Declared<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    /// The namespace that lists the tool.
    pub member_of: Option<&'a str>,
    pub deferred: bool,
    pub is_async: bool,
}

impl<'a> Declared<'a> {
    /// The `namespace` on a call. A deferred top-level tool is its own.
    pub(super) fn namespace(&self) -> Option<&'a str> {
        self.member_of.or(self.deferred.then_some(self.name))
    }

    /// Whether `name` is this tool's full name: `namespace.name` for a member.
    pub(super) fn is_named(&self, name: &str) -> bool {
        match self.member_of {
            Some(namespace) => name.split_once('.') == Some((namespace, self.name)),
            None => name == self.name,
        }
    }
}

impl<'a> Catalog<'a> {
    pub(super) fn of(request: &'a Request) -> Self {
        let added = request
            .input()
            .iter()
            .filter(|item| item["type"] == "additional_tools");
        let mut catalog = Self(Vec::new());
        for holder in std::iter::once(request.json()).chain(added) {
            catalog.add(&holder["tools"], None);
        }
        catalog
    }

    fn add(&mut self, tools: &'a Value, member_of: Option<&'a str>) {
        for tool in list(tools) {
            let name = text(&tool["name"]);
            match text(&tool["type"]) {
                "namespace" => self.add(&tool["tools"], Some(name)),
                kind @ ("function" | "custom") => self.0.push(Declared {
                    kind,
                    name,
                    member_of,
                    deferred: tool["defer_loading"] == true,
                    is_async: tool["async"] == true,
                }),
                _ => {}
            }
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Declared<'a>> {
        self.0.iter().copied()
    }

    /// The tool with this full name, or else the first member with this bare name.
    pub(super) fn find(&self, name: &str) -> Option<Declared<'a>> {
        self.iter()
            .find(|tool| tool.is_named(name))
            .or_else(|| self.iter().find(|tool| tool.name == name))
    }
}
