//! The rules for a tool's parameters.

use toolkit_core::Effect;

use super::names::Phrase;
use super::view::{MAX_LEVEL, Parameter, ToolView};
use super::words::{self, Action, any_among, is_among, regex};
use super::{Finding, Rule};

const QUANTITIES: &str = "age amount balance budget cost delay distance duration fee height interval latency \
                          length period price radius retention salary size speed temperature timeout ttl wait \
                          weight width";
const UNITS: &str = "ns us ms millis millisecond s sec second min minute hour day week month year cent pence \
                     dollar euro usd eur gbp jpy minor micro percent percentage pct bps bit byte kb mb gb kib mib gib \
                     char character word token line row item result px pixel mm cm m km meter metre kilometer kilometre mile \
                     inch inches feet g gram kg kilogram lb pound celsius fahrenheit kelvin degree mph kph point unit";
const DATES: &str = "date time datetime timestamp deadline at since until birthday";
/// A `size` or `length` of these is a count.
const COUNTED: &str = "page batch sample team party group";

pub(super) fn check(tool: &ToolView) -> Vec<Finding> {
    let mut found: Vec<_> = nesting(tool)
        .into_iter()
        .chain(unbounded_result(tool))
        .collect();
    for parameter in &tool.parameters {
        let rules = [
            undocumented,
            closed_set,
            unit,
            date_format,
            silent_default,
            unbounded_targets,
        ];
        found.extend(rules.iter().filter_map(|rule| rule(tool, parameter)));
    }
    found
}

fn undocumented(tool: &ToolView, parameter: &Parameter) -> Option<Finding> {
    let is_clear = parameter.explains_itself || is_limit(parameter);
    (parameter.description.is_empty() && !is_clear).then(|| {
        Finding::on_parameter(
            tool,
            parameter,
            Rule::UndocumentedParameter,
            "has no description",
            "give it a doc comment with its format or an example, and what null means",
        )
    })
}

fn closed_set(tool: &ToolView, parameter: &Parameter) -> Option<Finding> {
    let listing = regex!(
        r#"(?i)\b(one of|either|(valid|allowed|possible|supported) (values|options)( are)?)\b:?\s+['"`]?[\w-]+['"`]?(,| or )[^.]*"#,
        r#"|(^|[:(] ?|\b(use|be|is|accepts|takes) )(['"`][\w-]+['"`](,? or |, ))+['"`][\w-]+['"`]($|[.;)])"#,
        r#"|(\n\s*[-*] ['"`][\w-]+['"`].*){2,}"#,
        r"|\b[\w-]+( ?\| ?[\w-]+)+",
        r"|(^|[:(] ?)([\w-]+, )+([\w-]+,? )?or [\w-]+($|[.)])",
    );
    let description = &parameter.description;
    let is_listed = parameter.is_free_text && listing.is_match(description);
    let gives_examples = regex!(r"(?i)\b(e\.g|examples?|such as|like|etc|including)\b");
    (is_listed && !gives_examples.is_match(description)).then(|| {
        Finding::on_parameter(
            tool,
            parameter,
            Rule::ClosedSetAsText,
            "is free text, but its description lists the values",
            "make it an enum with `#[derive(Deserialize, StrictSchema)]`",
        )
    })
}

fn unit(tool: &ToolView, parameter: &Parameter) -> Option<Finding> {
    let is_unit = |word: &String| {
        is_among(word, UNITS) || word.strip_suffix('s').is_some_and(|it| is_among(it, UNITS))
    };
    let (quantity, qualifiers) = parameter.words.split_last()?;
    let is_quantity =
        parameter.is_number && is_among(quantity, QUANTITIES) && !any_among(qualifiers, COUNTED);
    // Short units are ordinary words, or pieces of them, in a sentence.
    let said = words::of_text(&parameter.description);
    let has_unit = said
        .iter()
        .any(|word| !is_among(word, "s us m g min") && is_unit(word))
        || tool
            .parameters
            .iter()
            .any(|it| any_among(&it.words, "unit units"));
    (is_quantity && !has_unit).then(|| {
        Finding::on_parameter(
            tool,
            parameter,
            Rule::MissingUnit,
            "has no unit",
            "put the unit in the name, as in `timeout_seconds` or `amount_cents`",
        )
    })
}

fn date_format(tool: &ToolView, parameter: &Parameter) -> Option<Finding> {
    let is_date = is_among(parameter.words.last()?, DATES);
    let shows_format = regex!(r"(?i)\d|yyyy|hh:mm|\b(iso|rfc|unix|epoch|cursor)");
    (parameter.is_free_text && is_date && !shows_format.is_match(&parameter.description)).then(|| {
        Finding::on_parameter(
            tool,
            parameter,
            Rule::MissingFormat,
            "is a date or time in no stated format",
            "give it a date type or `#[strict(format = \"date\")]`, or show an example in its description",
        )
    })
}

/// Any other missing value is nearly always a filter that is off, or a field that a write leaves
/// as it is.
fn silent_default(tool: &ToolView, parameter: &Parameter) -> Option<Finding> {
    let is_setting = parameter.is_flag || is_limit(parameter);
    let says_so =
        regex!(r"(?i)\b(default|null|omit|unset|otherwise|(if|when) not|le(ave|ft) (it )?out)");
    let is_stated = parameter.has_default || says_so.is_match(&parameter.description);
    let reads = tool.effect == Some(Effect::ReadOnly);
    (reads && parameter.is_optional && is_setting && !is_stated).then(|| {
        Finding::on_parameter(
            tool,
            parameter,
            Rule::SilentDefault,
            "is optional, and does not say what leaving it out means",
            "use `#[strict(default = ..)]`, which states it, or say what null means",
        )
    })
}

fn nesting(tool: &ToolView) -> Option<Finding> {
    let parameter = tool.parameters.iter().find(|it| it.level > MAX_LEVEL)?;
    Some(Finding::on_parameter(
        tool,
        parameter,
        Rule::DeepNesting,
        &format!("is {} levels deep", parameter.level),
        "lift the inner fields with `#[serde(flatten)]`, or split the tool",
    ))
}

fn unbounded_result(tool: &ToolView) -> Option<Finding> {
    let Phrase { verb, action, .. } = Phrase::of(tool)?;
    // `find_user` returns one.
    let lists = action == Action::ReadMany
        && (verb != "find" || tool.words.iter().any(|it| words::is_plural(it)));
    let states_limit = regex!(
        r"(?i)\b((at most|up to|top|first|last|latest|newest) \d+|\d+ (\w+ )?(at a time|per page|a page))\b"
    );
    let is_paged = |it: &Parameter| is_limit(it) || any_among(&it.words, "cursor page offset");
    let is_bounded =
        tool.parameters.iter().any(is_paged) || states_limit.is_match(&tool.description);
    (lists && !is_bounded).then(|| {
        Finding::on(
            tool,
            Rule::UnboundedList,
            "returns a list, and has no limit",
            "take a `limit` and a `cursor` and return a `Page`, or state the fixed limit: \"Returns at most 20.\"",
        )
    })
}

fn unbounded_targets(tool: &ToolView, parameter: &Parameter) -> Option<Finding> {
    let is_target = parameter.level == 1 && !parameter.is_optional;
    (tool.effect == Some(Effect::Destructive) && is_target && parameter.is_unbounded_list).then(
        || {
            Finding::on_parameter(
                tool,
                parameter,
                Rule::UnboundedList,
                "is a list of any length, in a destructive call",
                "bound it with `#[strict(max_items = ..)]`",
            )
        },
    )
}

fn is_limit(parameter: &Parameter) -> bool {
    let name = parameter.words.join("_");
    let limits = regex!(
        "^(limit|count|first|last|n|k|top(_[kn])?|per_page|page_size|(max|num)_(results|items|rows|count))$"
    );
    parameter.is_number && limits.is_match(&name)
}
