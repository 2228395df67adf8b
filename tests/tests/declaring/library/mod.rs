//! An ordinary sqlx service becomes ten tools. This file has all that it needs besides attributes:
//! what its errors tell a model, and where transactions come from.

mod service;

use serde_json::{Value, json};
use sqlx::sqlite::SqlitePoolOptions;
use sqlx::{Sqlite, SqlitePool, Transaction};
use toolkit_core::{Context, Provider, Registry, ToolError};

use self::service::{Error, Librarian, Reports, TenantId};

impl From<Error> for ToolError {
    fn from(error: Error) -> Self {
        match error {
            Error::NoSuchBook(_) => Self::new("not_found", "Find the id with search_books."),
            Error::AllOnLoan => Self::new("unavailable", error.to_string()),
            Error::Database(cause) => Self::internal(cause),
        }
    }
}

struct Transactions(SqlitePool);

impl Provider for Transactions {
    type Lease = Transaction<'static, Sqlite>;
    type Error = sqlx::Error;

    async fn begin(&self, _: &Context) -> sqlx::Result<Self::Lease> {
        self.0.begin().await
    }

    async fn commit(&self, transaction: Self::Lease) -> sqlx::Result<()> {
        transaction.commit().await
    }
}

struct Branch(Context);

impl Branch {
    /// Two branches on one database. The first has one copy of book 1.
    async fn pair() -> [Self; 2] {
        let pool = SqlitePoolOptions::new().max_connections(1);
        let pool = pool.connect("sqlite::memory:").await.unwrap();
        sqlx::raw_sql(service::SCHEMA).execute(&pool).await.unwrap();
        let shared = Context::new()
            .provide(Transactions(pool.clone()))
            .with(Reports { pool: pool.clone() })
            .with(Librarian { name: "Ann".into() })
            .with(pool);
        let branches = [1, 2].map(|id| Self(shared.clone().with(TenantId(id))));
        assert_eq!(
            branches[0]
                .call("add_book", json!({"book": book("Emma")}))
                .await,
            1
        );
        branches
    }

    /// Calls a tool, and approves if asked to.
    async fn call(&self, tool: &str, arguments: Value) -> Value {
        let registry = Registry::group("library").unwrap();
        let mut output = registry.call(tool, &arguments.to_string(), &self.0).await;
        if let Some(proposal) = output.proposal().cloned() {
            output = registry.call_approved(proposal.approve(), &self.0).await;
        }
        serde_json::from_str(output.text()).unwrap_or_else(|_| output.text().into())
    }
}

fn book(title: &str) -> Value {
    json!({"title": title, "authorName": null, "genre": "fiction", "copies": null})
}

#[test]
fn ten_strict_tools_show_nothing_that_is_injected() {
    let registry = Registry::group("library").unwrap();
    assert_eq!(registry.tools().len(), 10);
    for tool in registry.tools() {
        let schema: Value = serde_json::from_str(tool.parameters().unwrap().get()).unwrap();
        toolkit_test::check_strict(&schema).unwrap();
        for injected in tool.injections() {
            assert_eq!(schema["properties"].get(injected.parameter()), None);
        }
    }
    let schema = registry.get("search_books").unwrap().parameters().unwrap();
    crate::support::assert_has(schema.get(), "Any part of the title.");
}

#[tokio::test]
async fn each_tool_works_and_keeps_to_its_branch() {
    let [ours, theirs] = Branch::pair().await;
    let loan = json!({"book_id": 1, "reader": "Bob", "due": "2030-01-31"});
    let found = json!({"id": 2, "title": "Kim", "author": null, "genre": "fiction", "copies": 1});
    let search =
        json!({"title": "K", "genre": "fiction", "paging": {"limit": null, "offset": null}});
    let steps = [
        (
            "import_books",
            json!({"books": [book("Kym"), book("Nana")]}),
            json!([2, 3]),
        ),
        (
            "rename_book",
            json!({"id": 2, "title": "Kim "}),
            json!("success"),
        ),
        ("get_book", json!({"id": 2}), found.clone()),
        ("search_books", search.clone(), json!([found])),
        (
            "restock",
            json!({"id": 1, "change": {"op": "add", "by": 2}}),
            json!(3),
        ),
        ("lend", loan, json!(1)),
        (
            "overdue",
            json!({"before": "2030-02-01"}),
            json!([["Bob", "Ann"]]),
        ),
        ("withdraw", json!({"ids": [3]}), json!("success")),
        ("stock", json!({}), json!({"fiction": 4})),
    ];
    for (tool, arguments, expected) in steps {
        assert_eq!(ours.call(tool, arguments).await, expected, "{tool}");
    }
    assert_eq!(theirs.call("search_books", search).await, json!([]));
    let borrowed = theirs
        .call("get_book", json!({"id": 1, "tenant_id": 1}))
        .await;
    assert_eq!(borrowed["error"], "invalid_arguments");
}

#[tokio::test]
async fn a_failure_rolls_back_what_was_written_before_it() {
    let [branch, _] = Branch::pair().await;
    let failed = branch.call("withdraw", json!({"ids": [1, 9]})).await;
    assert_eq!(failed["error"], "not_found");
    let failed = branch
        .call(
            "import_books",
            json!({"books": [book("Kim"), book("Emma")]}),
        )
        .await;
    assert_eq!(failed["error"], "internal_error");
    assert!(!failed.to_string().contains("UNIQUE"), "{failed}");
    assert_eq!(branch.call("stock", json!({})).await, json!({"fiction": 1}));

    let loan = |reader| json!({"book_id": 1, "reader": reader, "due": "2030-01-31"});
    assert_eq!(branch.call("lend", loan("Bob")).await, 1);
    assert_eq!(
        branch.call("lend", loan("Cy")).await["message"],
        "every copy is on loan"
    );
    let loans = branch
        .call("overdue", json!({"before": "2031-01-01"}))
        .await;
    assert_eq!(loans, json!([["Bob", "Ann"]]));
}
