//! A result that is escaped while it is serialised must read like any other.

use fastrand::Rng;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolkit_core::{Context, Invocation, registry, tool};

#[derive(Serialize)]
struct Sample {
    value: Value,
    raw: Box<RawValue>,
}

/// Return the sample.
#[tool(read_only, group = "escaping")]
async fn get_sample(#[inject] sample: &Sample) -> &Sample {
    sample
}

fn text(rng: &mut Rng) -> String {
    let alphabet = ['a', '"', '\\', '\n', '\t', '\0', 'ü', '€', '😀', 'u'];
    let length = if rng.u8(..20) == 0 { 3000 } else { 12 };
    let length = rng.usize(..length);
    (0..length).filter_map(|_| rng.choice(alphabet)).collect()
}

fn value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 2 } else { 4 }) {
        0 => json!(rng.i32(..)),
        1 => text(rng).into(),
        2 => (0..rng.u8(..5)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..5))
            .map(|_| (text(rng), value(rng, depth - 1)))
            .collect(),
    }
}

#[tokio::test]
async fn an_output_for_a_request_is_the_same_output_under_any_cap() {
    let registry = registry![get_sample].unwrap();
    let tool = &registry.tools()[0];
    let mut truncated = 0;
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let pretty = format!("{:#}", value(rng, 2));
        let ctx = Context::new().with(Sample {
            value: value(rng, 3),
            raw: RawValue::from_string(pretty).unwrap(),
        });
        let cap = rng.usize(..1 << rng.clone().u8(4..14));
        let invocation = || Invocation::new().max_output(cap);
        let plain = tool.call("{}", &ctx, invocation()).await;
        let escaped = tool.call("{}", &ctx, invocation().for_request()).await;

        let mut written = Vec::new();
        escaped.write_json(&mut written);
        assert_eq!(written, serde_json::to_vec(&plain).unwrap(), "seed {seed}");
        assert_eq!(escaped.text(), plain.text(), "seed {seed}");
        truncated += usize::from(plain.text().contains('…'));
    }
    assert!((300..1200).contains(&truncated), "{truncated} were cut");
}
