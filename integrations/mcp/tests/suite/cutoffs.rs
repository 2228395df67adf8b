use std::time::Duration;

use serde_json::json;

use crate::client::{Setup, code, text};
use crate::tools::server;

crate::on_every_setup!(
    a_read_is_dropped,
    a_cancelled_write_runs_to_its_end,
    a_write_in_doubt_keeps_its_key,
    a_destructive_call_that_times_out_has_an_unknown_outcome,
);

async fn a_read_is_dropped(setup: Setup) {
    let (mut client, world) = setup.start(server()).await;
    client.begin("tools/call", json!({"name": "hang"})).await;
    world.wait_for(1).await;
    client.cancel().await;
    assert_eq!(world.wait_for(2).await, ["began", "dropped"]);

    let (mut client, world) = setup
        .start(server().call_timeout(Duration::from_millis(20)))
        .await;
    assert_eq!(code(&client.call("hang", json!({})).await), "timeout");
    assert_eq!(world.wait_for(2).await, ["began", "dropped"]);
}

async fn a_cancelled_write_runs_to_its_end(setup: Setup) {
    let (mut client, world) = setup.start(server()).await;
    client.begin("tools/call", json!({"name": "save"})).await;
    world.wait_for(1).await;
    client.cancel().await;
    world.wait_for(2).await;
    assert_eq!(text(&client.call("add", json!({"a": 1})).await), "2");
    world.gate.notify_one();
    assert_eq!(world.wait_for(3).await[1..], ["signalled", "finished"]);
}

async fn a_write_in_doubt_keeps_its_key(setup: Setup) {
    let (mut client, world) = setup
        .start(server().call_timeout(Duration::from_millis(20)))
        .await;
    for attempt in 1..=2 {
        assert_eq!(code(&client.call("save", json!({})).await), "timeout");
        world.gate.notify_one();
        world.wait_for(3 * attempt).await;
    }
    let events = world.events();
    assert_eq!(events[..3], events[3..]);

    let first = client.call("label", json!({})).await;
    assert_ne!(text(&first), text(&client.call("label", json!({})).await));
}

async fn a_destructive_call_that_times_out_has_an_unknown_outcome(setup: Setup) {
    let (mut client, world) = setup.start(server()).await;
    assert_eq!(
        code(&client.approve("ship", json!({})).await),
        "outcome_unknown"
    );
    world.gate.notify_one();
    assert_eq!(world.wait_for(3).await[1..], ["signalled", "finished"]);
}
