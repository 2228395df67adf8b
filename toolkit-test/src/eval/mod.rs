//! Measures whether a model picks the right tools, with the right arguments.
//!
//! An [`Eval`] puts each of its [`Cases`] to an agent's model, in the very request that the agent
//! would send. No handler, preview or approver runs: calls are answered from the case.
//!
//! ```
//! use serde_json::json;
//! use toolkit_core::{registry, tool};
//! use toolkit_runtime::Agent;
//! use toolkit_test::eval::{Cases, Eval, Metric};
//! use toolkit_test::{ScriptedServer, Step};
//!
//! /// Look up one invoice.
//! #[tool(read_only)]
//! async fn get_invoice(invoice_id: &str) {}
//!
//! const CASES: &str = r#"
//! {"request": "Is INV-7 paid?", "expected_tool": "get_invoice", "key_args": {"invoice_id": "INV-7"}}
//! {"request": "Good morning!", "expected_tool": null}
//! "#;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // A scripted model that makes the same call, whatever it is asked.
//! let call = || Step::call("get_invoice", json!({"invoice_id": "INV-7"}));
//! let server = ScriptedServer::start([call(), call()]).await;
//! let agent = Agent::builder(server.client(), "scripted", registry![get_invoice]?).build()?;
//!
//! let cases = Cases::parse(CASES, agent.registry())?;
//! let results = Eval::new(&agent).threshold(Metric::KeyArguments, 0.9).run(&cases).await?;
//! results.assert_passed();
//! assert_eq!(results.score(Metric::FirstTool).unwrap().to_string(), "1/2 50% (9–91%)");
//! assert_eq!(results.cases()[1].misses, ["called get_invoice, where no tool fits"]);
//! # Ok(()) }
//! ```
//!
//! Build the agent on a [`Recorder`](crate::Recorder) to run it offline.

mod case;
mod compare;
mod error;
mod grade;
mod key_args;
mod metric;
mod page;
mod results;
mod stats;
mod summary;
mod trial;

use std::collections::BTreeMap;
use std::fmt;

use futures_util::stream::{self, StreamExt as _};
use serde::de::DeserializeOwned;
use toolkit_runtime::{Agent, Client, Input};

pub use self::case::{Cases, ExpectedCall};
pub use self::compare::Comparison;
pub use self::error::{BadCase, EvalError};
pub use self::metric::Metric;
pub use self::results::{CaseResult, Ending, MadeCall, Results};
pub use self::stats::{Estimate, Gain, Score};

const DEFAULT_CONCURRENCY: usize = 4;
const DEFAULT_THRESHOLD: (Metric, f64) = (Metric::Passed, 0.95);

/// Runs [`Cases`] against an agent's model. The [module](self) has an example.
#[must_use]
pub struct Eval<T = ()> {
    agent: Agent<T>,
    client: Client,
    concurrency: usize,
    thresholds: BTreeMap<Metric, f64>,
    checks: Vec<(String, Check)>,
    adjustments: Vec<Adjustment>,
    observers: Vec<Observer>,
}

type Check = Box<dyn Fn(&str) -> Result<(), String> + Send + Sync>;
type Adjustment = Box<dyn Fn(Input) -> Input + Send + Sync>;
type Observer = Box<dyn Fn(&CaseResult) + Send + Sync>;

impl<T> Eval<T> {
    /// An eval of the agent's model, instructions, tools and settings.
    pub fn new(agent: &Agent<T>) -> Self {
        Self {
            agent: agent.clone(),
            client: agent.client().clone(),
            concurrency: DEFAULT_CONCURRENCY,
            thresholds: BTreeMap::new(),
            checks: Vec::new(),
            adjustments: Vec::new(),
            observers: Vec::new(),
        }
    }

    /// Sends the requests through this client, in place of the agent's.
    pub fn client(mut self, client: Client) -> Self {
        self.client = client;
        self
    }

    /// Limits the cases under way at once. The default is 4.
    pub fn concurrency(mut self, cases: usize) -> Self {
        self.concurrency = cases;
        self
    }

    /// Demands a rate of at least `minimum`, from 0 to 1. Without any, 95% of the cases must
    /// [pass](Metric::Passed).
    pub fn threshold(mut self, metric: Metric, minimum: f64) -> Self {
        self.thresholds.insert(metric, minimum);
        self
    }

    /// Adds a business rule for the arguments of `tool`, which have passed its schema and have
    /// their defaults filled in. A call that breaks it counts as invalid. The model is not told,
    /// so adding a rule leaves a recording fresh.
    ///
    /// ```
    /// # use toolkit_test::eval::Eval;
    /// #[derive(serde::Deserialize)]
    /// struct Refund { amount_cents: u64 }
    ///
    /// # fn set_up(eval: Eval) -> Eval {
    /// eval.check("refund_invoice", |refund: Refund| match refund.amount_cents {
    ///     ..=50_000 => Ok(()),
    ///     _ => Err("more than the desk may refund"),
    /// })
    /// # }
    /// ```
    pub fn check<A: DeserializeOwned, E: fmt::Display>(
        mut self,
        tool: impl Into<String>,
        rule: impl Fn(A) -> Result<(), E> + Send + Sync + 'static,
    ) -> Self {
        let check = move |arguments: &str| {
            let arguments = serde_json::from_str(arguments)
                .map_err(|cause| format!("the check cannot read the arguments: {cause}"))?;
            rule(arguments).map_err(|problem| problem.to_string())
        };
        self.checks.push((tool.into(), Box::new(check)));
        self
    }

    /// Changes the settings of each case's run.
    ///
    /// ```
    /// # fn set_up(eval: toolkit_test::eval::Eval) -> toolkit_test::eval::Eval {
    /// eval.input(|input| input.field("temperature", 0.0).max_output_tokens(200))
    /// # }
    /// ```
    pub fn input(mut self, adjust: impl Fn(Input) -> Input + Send + Sync + 'static) -> Self {
        self.adjustments.push(Box::new(adjust));
        self
    }

    /// Shows each case to `observer` as it finishes.
    pub fn on_case(mut self, observer: impl Fn(&CaseResult) + Send + Sync + 'static) -> Self {
        self.observers.push(Box::new(observer));
        self
    }

    /// Runs every case. One whose request fails, after the client's retries, is kept as
    /// [`Ending::Failed`] and fails the eval, while the others go on.
    ///
    /// # Errors
    ///
    /// Before any request, if a check names an unknown tool or a setting is out of range.
    pub async fn run(&self, cases: &Cases) -> Result<Results, EvalError> {
        self.check_settings()?;
        let cases: Vec<_> = cases.iter().collect();
        let trials = stream::iter(0..cases.len()).map(|index| self.run_case(cases[index]));
        let mut finished: Vec<_> = trials.buffer_unordered(self.concurrency).collect().await;
        finished.sort_by_key(|case| case.line);
        let mut thresholds = self.thresholds.clone();
        if thresholds.is_empty() {
            thresholds.extend([DEFAULT_THRESHOLD]);
        }
        Ok(Results::new(&self.agent, thresholds, finished))
    }

    async fn run_case(&self, case: &case::Case) -> CaseResult {
        let result = grade::grade(case, self.try_case(case).await, self.agent.registry());
        self.observers.iter().for_each(|observer| observer(&result));
        result
    }

    fn check_settings(&self) -> Result<(), EvalError> {
        let wrong = |problem| Err(EvalError::Setting(problem));
        if self.concurrency == 0 {
            return wrong("the concurrency must be at least 1".into());
        }
        for (metric, minimum) in &self.thresholds {
            if !(0.0..=1.0).contains(minimum) {
                return wrong(format!(
                    "the threshold for {metric} is {minimum}, but must be from 0 to 1, as in 0.9"
                ));
            }
        }
        for (tool, _) in &self.checks {
            if let Err(error) = self.agent.registry().resolve(tool) {
                return wrong(format!("a check cannot be added. {}", error.message()));
            }
        }
        let machine = self.machine(Input::new(""));
        machine.map_or_else(|error| wrong(error.to_string()), |_| Ok(()))
    }
}

impl<T> fmt::Debug for Eval<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Eval")
            .field("agent", &self.agent)
            .field("thresholds", &self.thresholds)
            .finish_non_exhaustive()
    }
}
