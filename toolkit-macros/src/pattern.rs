//! Checks regular expressions, and rewrites them for the engine that enforces them.
//!
//! A schema's `pattern` is ECMA-262 and is enforced with `regex-lite`. What only one of the two
//! knows is refused. Where they read the same syntax differently, it is spelled out.

const SPACE: &str = r"\t-\r \xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";
const NOT_SPACE: &str = r"\x00-\x08\x0E-\x1F!-\x9F\xA1-\u167F\u1681-\u1FFF\u200B-\u2027\u202A-\u202E\u2030-\u205E\u2060-\u2FFF\u3001-\uFEFE\uFF00-\U0010FFFF";

/// The `regex-lite` equivalent of a schema's pattern.
pub(crate) fn from_ecma(pattern: &str) -> Result<String, String> {
    let mut checked = String::new();
    let mut in_class = false;
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        match (character, in_class) {
            ('\\', _) => escape(
                characters.next(),
                characters.as_str(),
                in_class,
                &mut checked,
            )?,
            ('.', false) => checked.push_str(r"[^\n\r\u2028\u2029]"),
            ('(', false)
                if ["?=", "?!", "?<=", "?<!"]
                    .iter()
                    .any(|it| rest.starts_with(it)) =>
            {
                return Err(
                    "the API does not support lookaround; check that part in the function".into(),
                );
            }
            ('(', false)
                if rest.starts_with('?') && !rest.starts_with("?:") && !rest.starts_with("?<") =>
            {
                return Err(
                    "JSON Schema has no inline flags or `(?P<..>)`; for either case, write `[Aa]`"
                        .into(),
                );
            }
            ('[', false) if rest.starts_with(']') || rest.starts_with("^]") => {
                return Err(r"engines disagree on a class that starts with `]`; write `\]`".into());
            }
            ('[', true) if rest.starts_with(':') && rest.contains(":]") => {
                return Err(
                    "JSON Schema has no POSIX classes; write the range, such as `[A-Za-z]`".into(),
                );
            }
            ('[' | '&' | '~', true) => checked.extend(['\\', character]),
            // After a class such as `\w`, a dash cannot start a range.
            ('-', true) if [r"\w", r"\d", SPACE].iter().any(|it| checked.ends_with(it)) => {
                checked.push_str(r"\-");
            }
            ('[', false) | (']', true) => {
                in_class = !in_class;
                checked.push(character);
            }
            _ => checked.push(character),
        }
    }
    compiles(checked)
}

fn escape(
    escaped: Option<char>,
    rest: &str,
    in_class: bool,
    checked: &mut String,
) -> Result<(), String> {
    let (open, close) = if in_class { ("", "") } else { ("[", "]") };
    match escaped.ok_or("the pattern ends in a backslash")? {
        's' => checked.extend([open, SPACE, close]),
        'S' => checked.extend([open, NOT_SPACE, close]),
        'p' | 'P' => return Err("Unicode classes are not supported; list the ranges".into()),
        '1'..='9' | 'k' => {
            return Err("backreferences are not supported; check that part in the function".into());
        }
        'A' | 'z' | 'Z' => return Err("JSON Schema's only anchors are `^` and `$`".into()),
        'x' | 'u' if rest.starts_with('{') => {
            return Err(r"write a code point as `\uXXXX`, or as itself".into());
        }
        letter @ ('a' | 'U') => return Err(format!(r"JSON Schema has no `\{letter}`")),
        literal @ ('<' | '>') => checked.push(literal),
        other => checked.extend(['\\', other]),
    }
    Ok(())
}

/// The `regex-lite` equivalent of a text tool's grammar, which is in Rust's syntax and must match
/// the whole input.
pub(crate) fn from_grammar(grammar: &str) -> Result<String, String> {
    if grammar.contains('\n') {
        return Err(r"the API takes a regex on one line; write `\n` for a line break".into());
    }
    compiles(grammar.to_owned())?;
    let (mut in_class, mut repeated) = (false, false);
    let mut characters = grammar.chars();
    while let Some(character) = characters.next() {
        if character == '?' && repeated {
            return Err("the API does not support lazy quantifiers; remove the `?`".into());
        }
        repeated = !in_class && "*+?}".contains(character);
        in_class = character == '[' || in_class && character != ']';
        if character == '\\' {
            characters.next();
        }
    }
    compiles(format!(r"\A(?:{grammar})\z"))
}

fn compiles(pattern: String) -> Result<String, String> {
    match regex_lite::Regex::new(&pattern) {
        Ok(_) => Ok(pattern),
        Err(error) => Err(error.to_string()),
    }
}
