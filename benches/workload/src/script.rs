//! What the scripted model says, and what it expects back.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use template::AGENT_TOOLS;

use crate::results::{self, Page, SLOW_QUERY};

pub const MODEL: &str = "gpt-5.5";
pub const INSTRUCTIONS: &str = "You answer questions about invoices. Look things up; never guess.";
pub const PROMPT: &str = "Which invoices are still open?";
pub const CALLS_PER_STEP: usize = 4;

/// The gap between the items of a [`Delivery::Paced`] step.
pub const PACE: Duration = Duration::from_millis(100);

/// The doc comments of a tool and its four parameters, as every `tools.rs` has them.
pub const DESCRIPTIONS: [&str; 5] = [
    "Search the invoices of one ledger, newest first. Returns amounts, customers and notes.",
    "Words to look for in the customer's name and the note.",
    "Only invoices in this state.",
    "A sales region such as emea, or null for all.",
    "The most invoices to return.",
];

const STATUSES: [&str; 3] = ["open", "paid", "void"];

/// A run: `steps` replies of a reasoning item and four calls each, then the answer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Script {
    pub steps: usize,
    pub result_bytes: usize,
    pub answer: Answer,
    pub delivery: Delivery,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Answer {
    /// Prose, streamed as one delta a word.
    Words(usize),
    /// A [`Page`] of so many bytes.
    Json(usize),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Delivery {
    Whole,
    /// Whole, with the tool list repeated in each reply.
    Echoed,
    Streamed,
    /// Streamed, with [`PACE`] before each call and before the end. Each read takes as long as the
    /// rest of the stream, so a client that starts it at once is done when the stream is.
    Paced,
}

pub(crate) struct Call {
    pub(crate) name: String,
    pub(crate) arguments: String,
    pub(crate) variant: usize,
}

impl Script {
    pub const SHORT: Self = Self {
        steps: 8,
        result_bytes: 2048,
        answer: Answer::Words(40),
        delivery: Delivery::Whole,
    };

    pub fn streams(&self) -> bool {
        matches!(self.delivery, Delivery::Streamed | Delivery::Paced)
    }

    pub fn answer(&self) -> String {
        match self.answer {
            Answer::Words(count) => {
                let words = ["Three ", "invoices ", "are ", "still ", "open. "];
                words.into_iter().cycle().take(count).collect()
            }
            Answer::Json(bytes) => Page::new(bytes, 0).to_json(),
        }
    }

    /// The output items of the reply to request number `step`, counted from zero.
    pub fn items(&self, step: usize) -> Vec<Value> {
        let mut items = vec![json!({
            "type": "reasoning",
            "id": format!("rs_{step:048}"),
            "summary": [],
            "encrypted_content": format!("gAAAAAB{step:09}").repeat(64),
        })];
        if step < self.steps {
            items.extend(Self::calls_of(step).map(|index| {
                let call = self.call(index);
                json!({
                    "type": "function_call",
                    "id": format!("fc_{index:048}"),
                    "call_id": Self::call_id(index),
                    "name": call.name,
                    "arguments": call.arguments,
                    "status": "completed",
                })
            }));
        } else {
            items.push(json!({
                "type": "message",
                "id": format!("msg_{step:048}"),
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": self.answer(), "annotations": [], "logprobs": []}],
            }));
        }
        items
    }

    /// The items that must answer the calls of `step`.
    pub fn outputs(&self, step: usize) -> Vec<Value> {
        let output = |index| {
            json!({
                "type": "function_call_output",
                "call_id": Self::call_id(index),
                "output": Page::new(self.result_bytes, self.call(index).variant).to_json(),
            })
        };
        Self::calls_of(step).map(output).collect()
    }

    pub(crate) fn call(&self, index: usize) -> Call {
        let tool = index % AGENT_TOOLS;
        let status = index % STATUSES.len();
        let region = index.is_multiple_of(2).then_some("emea");
        let (query, limit) = if self.delivery == Delivery::Paced {
            let gaps_left = (CALLS_PER_STEP - index % CALLS_PER_STEP) as u128;
            let millis = i64::try_from(gaps_left * PACE.as_millis()).unwrap_or(i64::MAX);
            (SLOW_QUERY.to_owned(), millis)
        } else {
            (format!("overdue since week {index}"), 20)
        };
        Call {
            name: tool_name(tool),
            variant: results::variant(tool, &query, status, region, limit),
            // By hand, because a model writes the keys in the schema's order.
            arguments: format!(
                r#"{{"query":"{query}","status":"{}","region":{},"limit":{limit}}}"#,
                STATUSES[status],
                json!(region),
            ),
        }
    }

    fn calls_of(step: usize) -> std::ops::Range<usize> {
        step * CALLS_PER_STEP..(step + 1) * CALLS_PER_STEP
    }

    fn call_id(index: usize) -> String {
        format!("call_{index:024}")
    }
}

fn tool_name(tool: usize) -> String {
    format!("tool_{}", template::number(tool))
}

/// The `tools` array that the floor sends and that the mock echoes to everyone.
pub fn tool_definitions() -> Value {
    let [description, query, status, region, limit] = DESCRIPTIONS;
    let definition = |tool| {
        json!({
            "type": "function",
            "name": tool_name(tool),
            "description": description,
            "strict": true,
            "parameters": {
                "type": "object",
                "properties": {
                    "query": {"type": "string", "description": query},
                    "status": {"type": "string", "enum": STATUSES, "description": status},
                    "region": {"type": ["string", "null"], "description": region},
                    "limit": {"type": "integer", "description": limit},
                },
                "required": ["query", "status", "region", "limit"],
                "additionalProperties": false,
            },
        })
    };
    (0..AGENT_TOOLS).map(definition).collect()
}
