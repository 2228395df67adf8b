//! The little English that the rules know.

/// What the verb of a name promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    ReadOne,
    ReadMany,
    Create,
    Update,
    /// Creates or updates.
    Save,
    Remove,
    /// Cannot be undone.
    Destroy,
    /// Reaches other people or moves money.
    Emit,
    /// Any other change.
    Change,
    /// May or may not change something.
    Neutral,
}

const VERBS: [(Action, &str); 10] = [
    (
        Action::ReadOne,
        "describe fetch get inspect load lookup read retrieve show view",
    ),
    (Action::ReadMany, "browse find list query search"),
    (Action::Create, "add create insert"),
    (Action::Update, "change edit modify patch set update"),
    (Action::Save, "put save store upsert write"),
    (Action::Remove, "remove"),
    (
        Action::Destroy,
        "delete destroy drop erase purge terminate truncate wipe",
    ),
    (
        Action::Emit,
        "buy charge deploy pay publish refund send sell transfer withdraw",
    ),
    (
        Action::Change,
        "append apply approve archive assign attach block cancel clear close disable dismiss enable \
         grant invite lock mark merge move push reject rename replace reset restart restore revoke \
         start stop submit subscribe upload",
    ),
    (
        Action::Neutral,
        "analyse analyze ask book build calculate call check choose compare compute convert copy count \
         download draft estimate evaluate execute explain export extract fork format generate import \
         make manage notify open parse post preview print record render reply request resolve run \
         schedule select sort summarise summarize sync test track translate trigger validate verify wait",
    ),
];

impl Action {
    pub(super) fn of(word: &str) -> Option<Self> {
        let known = |word| VERBS.iter().find(|(_, verbs)| is_among(word, verbs));
        let undone = || {
            word.strip_prefix("un")
                .and_then(known)
                .map(|_| Self::Change)
        };
        known(word).map(|(action, _)| *action).or_else(undone)
    }

    pub(super) fn reads(self) -> bool {
        matches!(self, Self::ReadOne | Self::ReadMany)
    }
}

/// Whether `word` is in a list that spaces separate.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub(super) fn any_among(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is_among(word, list))
}

/// The lower-case words of a name in snake, kebab or camel case.
pub(super) fn of_name(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    of_text(&spaced)
}

/// The lower-case words of a sentence.
pub(super) fn of_text(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// What a word's singular and plural have in common.
pub(super) fn stem(word: &str) -> &str {
    word.trim_end_matches(['s', 'e', 'i', 'y'])
}

pub(super) fn is_plural(word: &str) -> bool {
    word.ends_with('s') && !["ss", "us", "is"].iter().any(|end| word.ends_with(end))
}

/// A regex that is compiled on first use.
macro_rules! regex {
    ($($piece:literal),+ $(,)?) => {{
        static REGEX: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
            regex_lite::Regex::new(concat!($($piece),+)).expect("the pattern is valid")
        });
        &*REGEX
    }};
}
pub(super) use regex;
