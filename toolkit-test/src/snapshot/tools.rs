//! Pairs the tools of two snapshots, and compares all but their schemas.

use std::collections::BTreeMap;

use toolkit_core::Effect;

use super::change::{Change, Difference};
use super::{Entry, schema};

type Tools = BTreeMap<String, Entry>;

pub(super) fn compare(old: &Tools, new: &Tools) -> Vec<Change> {
    let answering = |name: &str| {
        let aliased = || new.iter().find(|(_, entry)| entry.aliases.contains(name));
        new.get_key_value(name).or_else(aliased)
    };
    let mut added: Vec<_> = new.iter().collect();
    added.retain(|(name, entry)| {
        !old.contains_key(*name) && !entry.aliases.iter().any(|it| old.contains_key(it))
    });

    let mut changes = Vec::new();
    for (name, before) in old {
        let mut found = Vec::new();
        let mut successor = answering(name);
        match successor {
            Some((now, _)) if now == name => {}
            Some((now, _)) => found.push(Difference::harmless(
                "",
                format!("is now `{now}`, with the old name as an alias"),
            )),
            None => {
                let renamed = added
                    .iter()
                    .position(|(_, after)| is_same_tool(before, after));
                successor = renamed.map(|index| added.remove(index));
                found.push(Difference::breaking(
                    "",
                    match successor {
                        Some((now, _)) => format!(
                            "was renamed to `{now}` without an alias; add `alias = \"{name}\"`"
                        ),
                        None => "was removed".to_owned(),
                    },
                ));
            }
        }
        if let Some((now, after)) = successor {
            let lost = before
                .aliases
                .iter()
                .filter(|it| *it != now && !after.aliases.contains(*it));
            let gained = after
                .aliases
                .difference(&before.aliases)
                .filter(|it| *it != name);
            found.extend(
                lost.map(|it| Difference::breaking("", format!("no longer answers to `{it}`"))),
            );
            found.extend(
                gained.map(|it| Difference::harmless("", format!("also answers to `{it}`"))),
            );
            found.extend(handling(before, after).into_iter().flatten());
            found.extend(input(before, after));
        }
        changes.extend(found.into_iter().map(|difference| Change {
            tool: name.clone(),
            difference,
        }));
    }
    changes.extend(added.into_iter().map(|(name, _)| Change {
        tool: name.clone(),
        difference: Difference::harmless("", "was added"),
    }));
    changes
}

/// A guess, which only words the message: a lost name is breaking either way.
fn is_same_tool(old: &Entry, new: &Entry) -> bool {
    let has_parameters = old
        .parameters
        .iter()
        .flat_map(crate::alternatives::properties)
        .next()
        .is_some();
    old.description == new.description
        || (has_parameters && old.effect == new.effect && old.parameters == new.parameters)
}

fn handling(old: &Entry, new: &Entry) -> [Option<Difference>; 3] {
    let effect = (old.effect != new.effect).then(|| {
        let is_weaker = old.effect == Effect::Destructive || new.effect == Effect::ReadOnly;
        let way = if is_weaker {
            "weakened"
        } else {
            "strengthened"
        };
        Difference::new(
            is_weaker,
            "",
            format!(
                "had its effect {way} from `{}` to `{}`",
                old.effect, new.effect
            ),
        )
    });
    let trust = match (old.open_world, new.open_world) {
        (true, false) => Some(Difference::breaking(
            "",
            "no longer marks its output as untrusted",
        )),
        (false, true) => Some(Difference::harmless(
            "",
            "now marks its output as untrusted",
        )),
        _ => None,
    };
    let description = (old.description != new.description)
        .then(|| Difference::harmless("", "has a new description"));
    [effect, trust, description]
}

fn input(old: &Entry, new: &Entry) -> Vec<Difference> {
    vec![match (&old.parameters, &new.parameters) {
        (Some(old), Some(new)) => return schema::compare(old, new),
        (Some(_), None) => Difference::breaking("", "takes text in place of JSON"),
        (None, Some(_)) => Difference::breaking("", "takes JSON in place of text"),
        (None, None) if old.grammar == new.grammar => return Vec::new(),
        (None, None) if new.grammar.is_none() => {
            Difference::harmless("", "no longer has a grammar")
        }
        (None, None) => Difference::breaking("", "has a new grammar"),
    }]
}
