//! Turns a doc comment into what a model should read.
//!
//! This happens when a registry is built, because a macro cannot see through `include_str!`.

/// A doc comment without examples, code blocks, link syntax or hard wrapping.
#[derive(Debug, Default)]
pub(crate) struct Docs {
    pub(crate) description: String,
    /// The items of the `# Arguments` list, such as ``"`limit` - How many."``.
    arguments: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Prose,
    Arguments,
    ForProgrammers,
}

impl Docs {
    pub(crate) fn parse(comment: &str) -> Self {
        let mut docs = Self::default();
        let mut section = Section::Prose;
        for block in blocks(comment) {
            let text = match (block, section) {
                (Block::Heading(title), _) => {
                    let title = title.trim_end_matches(':');
                    section = Section::under(title);
                    if section != Section::Prose {
                        continue;
                    }
                    format!("{title}:")
                }
                (Block::Item(text), Section::Arguments) => {
                    let item = text.split_once(' ').map_or("", |(_marker, item)| item);
                    docs.arguments.push(unlink(item));
                    continue;
                }
                (Block::Item(text) | Block::Paragraph(text), Section::Prose) => text,
                _ => continue,
            };
            if !docs.description.is_empty() {
                docs.description.push('\n');
            }
            docs.description.push_str(&unlink(&text));
        }
        docs
    }

    /// What the `# Arguments` list says of a parameter.
    pub(crate) fn argument(&self, name: &str) -> Option<&str> {
        self.arguments.iter().find_map(|item| {
            let rest = item
                .trim_start_matches(['`', '*', '_', ' '])
                .trim_start_matches("r#");
            let rest = rest.strip_prefix(name.trim_start_matches('_'))?;
            let rest = rest
                .strip_prefix(['`', '*', ':', ' '])?
                .trim_start_matches(['`', '*', ' ']);
            Some(
                rest.strip_prefix([':', '-', '–', '—'])
                    .unwrap_or(rest)
                    .trim_start(),
            )
        })
    }
}

impl Section {
    fn under(title: &str) -> Self {
        match title.to_lowercase().as_str() {
            "arguments" | "args" | "parameters" | "params" => Self::Arguments,
            "errors" | "panics" | "safety" | "cancel safety" => Self::ForProgrammers,
            title if title.starts_with("example") => Self::ForProgrammers,
            _ => Self::Prose,
        }
    }
}

enum Block<'a> {
    Heading(&'a str),
    Paragraph(String),
    /// With its marker.
    Item(String),
}

fn blocks(comment: &str) -> Vec<Block<'_>> {
    let comment = comment.trim_start_matches('\u{feff}');
    let indent_of = |line: &str| line.len() - line.trim_start().len();
    let filled = comment.lines().filter(|line| !line.trim().is_empty());
    let margin = filled.map(indent_of).min().unwrap_or(0);

    let mut blocks = Vec::new();
    let mut fence = None;
    let mut continues = false;
    for line in comment.lines() {
        let text = line.trim();
        let follows_text = std::mem::take(&mut continues);
        if let Some(opening) = fence {
            fence = fence.filter(|_| !text.starts_with(opening));
        } else if let Some(opening) = fence_of(text) {
            fence = Some(opening);
        } else if let Some(title) = heading(text) {
            blocks.push(Block::Heading(title));
        } else if !text.is_empty() && !is_link_definition(text) {
            let indented = indent_of(line) >= margin + 4;
            match blocks.last_mut() {
                None | Some(Block::Heading(_) | Block::Paragraph(_))
                    if indented && !follows_text =>
                {
                    continue;
                }
                _ if is_item(text) => blocks.push(Block::Item(text.to_owned())),
                Some(Block::Paragraph(open) | Block::Item(open)) if follows_text => {
                    open.extend([" ", text]);
                }
                _ => blocks.push(Block::Paragraph(text.to_owned())),
            }
            continues = true;
        }
    }
    blocks
}

fn fence_of(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(['`', '~']);
    let fence = &line[..line.len() - rest.len()];
    (fence.len() >= 3 && !rest.contains('`')).then_some(fence)
}

fn heading(line: &str) -> Option<&str> {
    let title = line.strip_prefix('#')?.trim_start_matches('#');
    title.starts_with(' ').then(|| title.trim())
}

fn is_item(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    ["- ", "* ", "+ "]
        .iter()
        .any(|marker| line.starts_with(marker))
        || (matches!(line.len() - after_number.len(), 1 | 2) && after_number.starts_with(". "))
}

fn is_link_definition(line: &str) -> bool {
    let definition = line
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("]:"));
    definition.is_some_and(|(_, target)| target.split_whitespace().count() == 1)
}

/// Replaces each link by its text, leaving code spans and brackets such as `[0, 1]` alone.
fn unlink(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some(start) = text.find(['[', '`', '\\', '<']) {
        let (before, rest) = text.split_at(start);
        plain.push_str(before);
        let (kept, after) = match rest.as_bytes() {
            [b'`', ..] => rest.split_at(rest[1..].find('`').map_or(1, |end| end + 2)),
            [b'\\', b'[' | b']' | b'_' | b'*', ..] => rest[1..].split_at(1),
            [b'<', ..] if rest.starts_with("<http") => {
                rest[1..].split_once('>').unwrap_or(rest.split_at(1))
            }
            [b'[', ..] if !plain.ends_with(|c: char| c.is_alphanumeric() || c == ']') => {
                link(rest).unwrap_or(rest.split_at(1))
            }
            _ => rest.split_at(1),
        };
        plain.push_str(kept);
        text = after;
    }
    plain + text
}

/// The text of the link at the start, and what follows the link.
fn link(text: &str) -> Option<(&str, &str)> {
    let (label, rest) = text[1..].split_once(']')?;
    let is_name = |name: &str| {
        name.starts_with('`')
            || name.len() > 1
                && name.starts_with(char::is_alphabetic)
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_:()!@ ".contains(c))
    };
    if rest.starts_with('(') {
        let mut open = 0;
        let end = rest.find(|c| {
            open += i32::from(c == '(') - i32::from(c == ')');
            open == 0
        })?;
        return Some((label, &rest[end + 1..]));
    }
    let reference = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    is_name(label).then_some((label, reference.map_or(rest, |(_, rest)| rest)))
}
