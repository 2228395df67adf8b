use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

macro_rules! rules {
    ($($(#[$docs:meta])* $rule:ident $name:literal $why:literal)*) => {
        /// One check of a [`Review`](crate::Review). It prints and parses in snake case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $($(#[$docs])* $rule,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$rule),*];

            fn name(self) -> &'static str {
                match self { $(Self::$rule => $name,)* }
            }

            /// What goes wrong if the rule is broken.
            pub(super) fn why(self) -> &'static str {
                match self { $(Self::$rule => $why,)* }
            }
        }
    };
}

rules! {
    /// More than 20 tools are live at once.
    TooManyTools "too_many_tools"
    "each further tool costs tokens on every request, and is one more to pick by mistake"

    /// A name is not `verb_noun` or `service_verb_noun`.
    NameNotVerbNoun "name_not_verb_noun"
    "a model picks by name first, and this one does not say what is done to what"

    /// Two tools do much the same, and neither names the other.
    OverlappingTools "overlapping_tools"
    "a request that fits both goes to either"

    /// A description has over four sentences and 400 characters, or over 1,000 characters.
    LongDescription "long_description"
    "it is sent with every request, and buries the sentence that decides the choice"

    /// A description says ALWAYS, NEVER, MUST or the like.
    Shouting "shouting"
    "a model overdoes what it is ordered to do, also where it does not fit"

    /// A description does not say when to use the tool.
    MissingWhen "missing_when"
    "the model has to guess which requests the tool is for"

    /// A tool that reads or creates does not say what it returns.
    MissingReturns "missing_returns"
    "the model cannot tell whether the result holds what its next step needs"

    /// A parameter has no description, and no enum, pattern or format to speak for it.
    UndocumentedParameter "undocumented_parameter"
    "the model has only the name to go by"

    /// A free-text parameter's description lists its only values.
    ClosedSetAsText "closed_set_as_text"
    "nothing holds the model to the list, so it sends near misses"

    /// A duration, size or sum of money has no unit.
    MissingUnit "missing_unit"
    "a number in the wrong unit passes every check"

    /// A date or time is free text, and nothing gives its format.
    MissingFormat "missing_format"
    "the model has to guess among the ways to write a date"

    /// A read's optional flag or limit does not say what leaving it out means.
    SilentDefault "silent_default"
    "the model leaves it out, and takes the result of a default that it never knew of"

    /// Arguments nest more than two levels deep.
    DeepNesting "deep_nesting"
    "models misplace fields in deep objects"

    /// Nothing limits a list that a tool returns, or one that a destructive tool acts on.
    UnboundedList "unbounded_list"
    "a long list floods the model's context, or the person who has to approve it"

    /// One tool takes any request, command or query.
    CatchAll "catch_all"
    "no schema can check its input, and one declared effect cannot fit all that it does"

    /// A destructive tool selects by a filter and names no target.
    DestructiveFilter "destructive_filter"
    "whoever approves it cannot see what it will hit, and that can change before it runs"

    /// The verb of a name contradicts the declared effect.
    EffectMismatch "effect_mismatch"
    "ordering, retries and approval follow the effect, while the model follows the name"

    /// A tool reads web pages, mail or the like, and is not `open_world`.
    UnmarkedOutsideData "unmarked_outside_data"
    "a stranger's text reaches the model with nothing to tell it from instructions"

    /// A tool's timeout is over two minutes.
    LongRunning "long_running"
    "the run and its user wait on the one call, and lose the result if it is cut off"

    /// The model fills in a parameter that another tool injects.
    InjectedElsewhere "injected_elsewhere"
    "a value that the server knows can be forged once the model supplies it"

    /// A name carries `#[strict(not_auth = "..")]`.
    AuthWaiver "auth_waiver"
    "the waiver turns off the check that keeps credentials and identity away from the model"

    /// An allowance matches no finding.
    UnusedAllow "unused_allow"
    "it would hide the next finding there"
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl FromStr for Rule {
    type Err = UnknownRule;

    fn from_str(name: &str) -> Result<Self, UnknownRule> {
        let rule = Self::ALL.iter().find(|rule| rule.name() == name);
        rule.copied().ok_or_else(|| UnknownRule(name.to_owned()))
    }
}

/// No [`Rule`] has this name.
#[derive(Clone, Debug, thiserror::Error)]
#[error("there is no rule {:?}; the rules are {}", .0, names())]
pub struct UnknownRule(String);

fn names() -> String {
    let names: Vec<_> = Rule::ALL.iter().map(|rule| rule.name()).collect();
    names.join(", ")
}
