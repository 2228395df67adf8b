//! Real processes that share one database. The model is scripted.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;
use toolkit_test::{Request, ScriptedServer, Step};

use crate::database::Database;
use crate::eventually;
use crate::replica::{Command, Replica, Reply, Settings};

crate::on_both_databases!(
    one_pauses_and_another_resumes,
    two_racing_over_1000_pauses_run_each_once,
    one_killed_in_a_call_leaves_its_outcome_unknown,
);

struct Cluster<'a> {
    db: &'a Database,
    settings: Settings,
    _model: ScriptedServer,
}

impl<'a> Cluster<'a> {
    async fn new(db: &'a Database) -> Self {
        let model = ScriptedServer::respond_with(pay_and_repeat_the_result).await;
        let settings = Settings {
            name: String::new(),
            database_url: db.url.clone(),
            model_url: model.url().into(),
            ledger: db.folder.path().join("ledger"),
            lease: Duration::from_secs(30),
            hangs: false,
        };
        fs::write(&settings.ledger, "").unwrap();
        Self {
            db,
            settings,
            _model: model,
        }
    }

    fn start(&mut self, name: &str) -> Replica {
        self.settings.name = name.into();
        Replica::start(self.db, &self.settings)
    }

    fn ledger(&self) -> String {
        fs::read_to_string(&self.settings.ledger).unwrap()
    }
}

fn pay_and_repeat_the_result(request: &Request) -> Step {
    if let Some((_, output)) = request.outputs().pop() {
        return Step::answer(output);
    }
    let order: u32 = request.input()[0]["content"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    Step::call("pay", json!({"order": order}))
}

#[track_caller]
fn approval(reply: Reply) -> Command {
    match reply {
        Reply::Paused(ticket) => Command::Approve(ticket),
        other => panic!("expected a pause, and got {other:?}"),
    }
}

async fn one_pauses_and_another_resumes(db: &Database) {
    let mut cluster = Cluster::new(db).await;
    let mut first = cluster.start("first");
    let approve = approval(first.ask(&Command::Pay(7)).await);
    first.kill().await;
    assert_eq!(cluster.ledger(), "");

    for name in ["second", "third"] {
        let reply = cluster.start(name).ask(&approve).await;
        assert_eq!(reply, Reply::Answered("paid 7".into()));
        assert_eq!(cluster.ledger(), "7 second\n");
    }
}

async fn two_racing_over_1000_pauses_run_each_once(db: &Database) {
    const PAUSES: usize = 1000;
    const AT_ONCE: usize = 10;
    if db.url.starts_with("sqlite:") {
        // As the manual advises. The other tests keep the default journal, which syncs more often.
        db.execute("PRAGMA journal_mode = WAL").await;
    }
    let mut cluster = Cluster::new(db).await;
    let mut replicas = ["a", "b"].map(|name| cluster.start(name));

    let mut approvals = Vec::new();
    for first in (0..PAUSES).step_by(AT_ONCE) {
        for order in first..first + AT_ONCE {
            replicas[order % 2].send(&Command::Pay(order)).await;
        }
        for order in first..first + AT_ONCE {
            approvals.push(approval(replicas[order % 2].reply().await));
        }
    }
    assert_eq!(cluster.ledger(), "");

    // Both get each approval at the same moment, taking turns to get it first.
    let (mut answers, mut refusals) = (Vec::<usize>::new(), 0);
    for batch in approvals.chunks(AT_ONCE) {
        for approve in batch {
            replicas.reverse();
            for replica in &mut replicas {
                replica.send(approve).await;
            }
        }
        for index in 0..2 * AT_ONCE {
            match replicas[index % 2].reply().await {
                Reply::Answered(text) => answers.push(text["paid ".len()..].parse().unwrap()),
                Reply::Busy => refusals += 1,
                other => panic!("{other:?}"),
            }
        }
    }

    let ledger = cluster.ledger();
    let payments = ledger.lines().map(|line| line.split_once(' ').unwrap());
    let mut paid: Vec<usize> = payments.map(|(order, _)| order.parse().unwrap()).collect();
    paid.sort_unstable();
    assert_eq!(paid, (0..PAUSES).collect::<Vec<_>>());
    // A replica that comes late is given the winner's answer.
    answers.sort_unstable();
    answers.dedup();
    assert_eq!(paid, answers);

    let wins = ["a", "b"].map(|name| ledger.matches(name).count());
    println!("the replicas won {wins:?}, and were refused as busy {refusals} times");
    assert!(refusals > 0 && !wins.contains(&0), "there was no race");
}

async fn one_killed_in_a_call_leaves_its_outcome_unknown(db: &Database) {
    let mut cluster = Cluster::new(db).await;
    let mut survivor = cluster.start("survivor");
    cluster.settings.hangs = true;
    cluster.settings.lease = Duration::from_secs(3);
    let mut victim = cluster.start("victim");

    let approve = approval(survivor.ask(&Command::Pay(7)).await);
    victim.send(&approve).await;
    eventually("the call began", async || !cluster.ledger().is_empty()).await;
    assert_eq!(survivor.ask(&approve).await, Reply::Busy);
    victim.kill().await;

    let mut reply = Reply::Busy;
    for _ in 0..600 {
        reply = survivor.ask(&approve).await;
        if reply != Reply::Busy {
            break;
        }
        sleep(Duration::from_millis(100)).await;
    }
    let Reply::Answered(output) = &reply else {
        panic!("{reply:?}");
    };
    let output: Value = serde_json::from_str(output).unwrap();
    assert_eq!(output["error"], "outcome_unknown");
    assert_eq!(output["retryable"], false);

    assert_eq!(cluster.start("restarted").ask(&approve).await, reply);
    assert_eq!(cluster.ledger(), "7 victim\n");
}
