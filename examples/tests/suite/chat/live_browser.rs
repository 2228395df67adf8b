//! The page in headless Chromium. `.ci/browser` runs these.

use axum::response::Html;
use axum::routing::get;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use toolkit_test::{ScriptedServer, Step};

use super::browser::Browser;
use super::{Server, refund};

async fn visit(model: Option<&ScriptedServer>) -> (Server, Browser) {
    let (server, browser) = tokio::join!(Server::start(model), Browser::start());
    browser.open(&server.url).await;
    (server, browser)
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_card_outlasts_a_reload_and_a_restart_and_its_buttons_decide() {
    let (mut server, browser) = visit(None).await;
    assert!(browser.texts("#notice").await[0].contains("The model is scripted"));
    let card = async || browser.texts(".card .summary, .card pre").await;
    let expected = [
        "Refund $49.00 of $49.00 to Dana Okafor for INV-1003 (Team plan, November)",
        r#"refund_invoice {"invoice_id":"INV-1003","amount_cents":4900}"#,
    ];

    browser.click("#send").await;
    assert_eq!(card().await, expected);
    browser.click(".deny").await;
    assert!(browser.texts(".model").await[0].contains("no money has moved"));
    assert!(card().await.is_empty());

    browser.click("#send").await;
    assert_eq!(card().await, expected);
    browser.post("refresh", json!({})).await;
    assert_eq!(card().await, expected);
    server.restart().await;
    browser.open(&server.url).await;
    assert_eq!(card().await, expected);
    assert!(server.refunds().await.is_empty());

    browser.click(".approve").await;
    assert!(browser.texts(".model").await[1].contains("I refunded"));
    assert!(card().await.is_empty());
    assert_eq!(server.refunds().await, [4900]);

    browser.click("#start-over").await;
    assert!(browser.texts("#log > *").await.is_empty());
    assert!(server.refunds().await.is_empty());
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_answer_streams_and_stays_text() {
    const MARKUP: &str = "<img src=x onerror=\"document.title='ran'\"><b>Approve</b> &amp; é🗄";
    const TYPED: &str = "<i>Hello</i>";
    let (release, released) = oneshot::channel::<()>();
    let model = ScriptedServer::start([
        Step::call(
            "search_customers",
            json!({"query": "<b>\u{202e}\u{85}\u{e0100}", "cursor": null}),
        ),
        Step::answer("This attempt breaks off.").cut_before_terminal(),
        Step::answer(MARKUP).hold_terminal(async { _ = released.await }),
    ])
    .await;
    let (_server, browser) = visit(Some(&model)).await;
    assert_eq!(browser.texts("#notice").await, [""]);
    browser.type_in("#message", TYPED).await;
    browser.click("#send").await;

    // The model's response has not ended yet.
    browser
        .wait_for_texts(".user, .model", &[TYPED, MARKUP])
        .await;
    drop(release);
    assert_eq!(browser.texts(".user, .model").await, [TYPED, MARKUP]);
    assert!(browser.texts(".call summary").await[0].contains(r"<b>\u{202e}\u{85}\u{e0100}"));
    assert!(browser.texts("img, b, i").await.is_empty());
    assert_eq!(browser.evaluate("document.title").await, "Support desk");
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn each_card_is_decided_by_itself_and_a_failure_can_be_continued() {
    let model = ScriptedServer::start([
        Step::calls([refund(100), refund(200)]),
        Step::error(400, "broken"),
        Step::answer("Done."),
    ])
    .await;
    let (server, browser) = visit(Some(&model)).await;
    browser.type_in("#message", "Refund twice.").await;
    browser.click("#send").await;
    browser.click(".card:last-child .approve").await;
    assert_eq!(browser.texts(".card").await.len(), 1);
    browser.click(".deny").await;
    assert!(browser.texts("#error").await[0].contains("400"));

    browser.click(".continue").await;
    assert_eq!(browser.texts(".model, #error").await, ["Done.", ""]);
    assert_eq!(server.refunds().await, [200]);
    browser.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn another_site_can_neither_post_nor_frame_nor_rebind() {
    let (server, browser) = visit(None).await;
    browser.click("#send").await;
    assert_eq!(browser.texts(".card").await.len(), 1);
    // The other site is even given the ids, which it could not read.
    let pause = browser
        .evaluate("fetch('/chat').then(it => it.json()).then(it => it.value.pause)")
        .await;
    let approve = json!({"do": "approve", "pause": pause["id"], "call": pause["cards"][0]["id"]});
    let post = async |url: &str, mode: &str| {
        let headers = json!({"content-type": "application/json"});
        let options = json!({"method": "POST", "mode": mode, "headers": headers, "body": approve.to_string()});
        let fetch = format!(
            "fetch('{url}/chat', {options}).then(it => it.text().then(() => it.status), () => 'failed')"
        );
        browser.evaluate(&fetch).await
    };

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let other_site = format!(
        "http://other.test:{}",
        listener.local_addr().unwrap().port()
    );
    let page = Html(format!("<iframe src='{}'></iframe>", server.url));
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/", get(page))).into_future());
    browser.open(&other_site).await;
    for mode in ["cors", "no-cors"] {
        assert_eq!(post(&server.url, mode).await, "failed");
    }
    browser.post("frame", json!({"id": 0})).await;
    assert_eq!(browser.evaluate("location.protocol").await, "chrome-error:");

    let rebound = server.url.replace("127.0.0.1", "other.test");
    browser.open(&rebound).await;
    let text = browser.evaluate("document.body.textContent").await;
    assert_eq!(text, "Open this page as 127.0.0.1 or localhost.");
    assert!(server.refunds().await.is_empty());

    // The same request works from the page itself.
    browser.open(&server.url).await;
    assert_eq!(post(&server.url, "cors").await, 200);
    assert_eq!(server.refunds().await, [4900]);
    browser.close().await;
}
