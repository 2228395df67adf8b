//! A lending library on sqlx, with several branches in one database.
//!
//! It was written without toolkit. Only attributes and their import have been added since.

use std::collections::BTreeMap;

use anyhow::Context as _;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, QueryBuilder, Sqlite, SqliteConnection, SqlitePool, Transaction};
use toolkit_core::{StrictSchema, tool};
use tracing::instrument;

pub(crate) const SCHEMA: &str = "
    CREATE TABLE books (
        id INTEGER PRIMARY KEY, tenant_id INTEGER NOT NULL, title TEXT NOT NULL, author TEXT,
        genre TEXT NOT NULL, copies INTEGER NOT NULL, UNIQUE (tenant_id, title)
    );
    CREATE TABLE loans (
        id INTEGER PRIMARY KEY, tenant_id INTEGER NOT NULL, book_id INTEGER NOT NULL REFERENCES books,
        reader TEXT NOT NULL, due TEXT NOT NULL, issued_by TEXT NOT NULL
    );";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("there is no book {0:?}")]
    NoSuchBook(BookId),
    #[error("every copy is on loan")]
    AllOnLoan,
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, sqlx::Type)]
#[sqlx(transparent)]
pub(crate) struct TenantId(pub(crate) i64);

pub(crate) struct Librarian {
    pub(crate) name: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, sqlx::Type, StrictSchema)]
#[serde(transparent)]
#[sqlx(transparent)]
pub(crate) struct BookId(i64);

#[derive(Clone, Copy, Debug, Deserialize, Serialize, sqlx::Type, StrictSchema)]
#[serde(rename_all = "kebab-case")]
#[sqlx(rename_all = "kebab-case")]
pub(crate) enum Genre {
    Fiction,
    /// Includes biography.
    NonFiction,
}

#[derive(Debug, FromRow, Serialize)]
pub(crate) struct Book {
    id: BookId,
    title: String,
    author: Option<String>,
    genre: Genre,
    copies: u32,
}

#[derive(Debug, Deserialize, StrictSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NewBook {
    title: String,
    author_name: Option<String>,
    genre: Genre,
    #[serde(default = "one")]
    copies: u32,
}

fn one() -> u32 {
    1
}

#[derive(Debug, Deserialize, StrictSchema)]
#[serde(default)]
pub(crate) struct Paging {
    limit: u16,
    offset: u32,
}

impl Default for Paging {
    fn default() -> Self {
        Self {
            limit: 20,
            offset: 0,
        }
    }
}

#[derive(Debug, Deserialize, StrictSchema)]
#[serde(tag = "op", content = "by", rename_all = "snake_case")]
pub(crate) enum Restock {
    Add(u16),
    Double,
}

/// Fetches one [`Book`].
///
/// # Errors
///
/// [`Error::NoSuchBook`] if this branch does not have it.
#[instrument(skip(pool), err)]
#[tool(read_only, group = "library")]
pub(crate) async fn get_book(
    #[inject] pool: &SqlitePool,
    #[inject] tenant_id: TenantId,
    id: BookId,
) -> Result<Book> {
    let query = sqlx::query_as("SELECT * FROM books WHERE tenant_id = ? AND id = ?");
    let book = query.bind(tenant_id).bind(id).fetch_optional(pool).await?;
    book.ok_or(Error::NoSuchBook(id))
}

/// Searches the catalogue.
///
/// # Arguments
///
/// * `title` - Any part of the title.
/// * `genre` - Leaves out the other genres.
#[tool(read_only, group = "library")]
pub(crate) async fn search_books(
    #[inject] pool: &SqlitePool,
    #[inject] tenant_id: TenantId,
    title: Option<&str>,
    genre: Option<Genre>,
    Paging { limit, offset }: Paging,
) -> sqlx::Result<Vec<Book>> {
    let mut query = QueryBuilder::new("SELECT * FROM books WHERE tenant_id = ");
    query.push_bind(tenant_id);
    if let Some(title) = title {
        query.push(" AND instr(title, ").push_bind(title).push(")");
    }
    if let Some(genre) = genre {
        query.push(" AND genre = ").push_bind(genre);
    }
    query.push(" ORDER BY title LIMIT ").push_bind(limit);
    query.push(" OFFSET ").push_bind(offset);
    query.build_query_as().fetch_all(pool).await
}

/// Adds a book to the catalogue.
#[instrument(skip(conn))]
#[tool(idempotent, group = "library")]
pub(crate) async fn add_book(
    #[inject] conn: &mut SqliteConnection,
    #[inject] tenant_id: TenantId,
    book: &NewBook,
) -> Result<BookId> {
    let query = sqlx::query_scalar("INSERT INTO books VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id");
    let query = query
        .bind(tenant_id)
        .bind(&book.title)
        .bind(&book.author_name);
    Ok(query
        .bind(book.genre)
        .bind(book.copies)
        .fetch_one(conn)
        .await?)
}

/// Adds all of the books, or none.
#[tool(idempotent, group = "library")]
pub(crate) async fn import_books(
    #[inject] tx: &mut Transaction<'_, Sqlite>,
    #[inject] tenant_id: TenantId,
    books: &[NewBook],
) -> anyhow::Result<Vec<BookId>> {
    let mut ids = Vec::new();
    for book in books {
        let added = add_book(tx, tenant_id, book).await;
        ids.push(added.with_context(|| format!("importing {}", book.title))?);
    }
    Ok(ids)
}

/// Corrects a title.
#[tool(idempotent, group = "library")]
pub(crate) async fn rename_book(
    #[inject] pool: SqlitePool,
    #[inject] tenant_id: TenantId,
    id: BookId,
    mut title: String,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    title.truncate(title.trim_end().len());
    let query = sqlx::query("UPDATE books SET title = ? WHERE tenant_id = ? AND id = ?");
    query
        .bind(title)
        .bind(tenant_id)
        .bind(id)
        .execute(&pool)
        .await?;
    Ok(())
}

/// Changes the number of copies, and returns the new one.
#[tool(destructive, group = "library")]
pub(crate) async fn restock(
    #[inject] conn: &mut SqliteConnection,
    #[inject] tenant_id: TenantId,
    id: BookId,
    change: Restock,
) -> Result<u32> {
    let (factor, more) = match change {
        Restock::Add(more) => (1, more),
        Restock::Double => (2, 0),
    };
    let query = sqlx::query_scalar(
        "UPDATE books SET copies = copies * ? + ? WHERE tenant_id = ? AND id = ? RETURNING copies",
    );
    let query = query.bind(factor).bind(more).bind(tenant_id).bind(id);
    query
        .fetch_optional(conn)
        .await?
        .ok_or(Error::NoSuchBook(id))
}

/// Lends one copy to a reader, and returns the number of the loan.
#[tool(destructive, group = "library")]
pub(crate) async fn lend(
    #[inject] conn: &mut SqliteConnection,
    #[inject] tenant_id: TenantId,
    #[inject(|librarian: &Librarian| &librarian.name)] issued_by: &str,
    book_id: BookId,
    reader: &str,
    due: NaiveDate,
) -> Result<i64> {
    let query = sqlx::query_scalar("INSERT INTO loans VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id");
    let query = query
        .bind(tenant_id)
        .bind(book_id)
        .bind(reader)
        .bind(due.to_string());
    let loan = query.bind(issued_by).fetch_one(&mut *conn).await?;
    let query = sqlx::query_scalar(
        "SELECT copies - (SELECT count(*) FROM loans WHERE book_id = books.id) FROM books WHERE tenant_id = ? AND id = ?",
    );
    match query
        .bind(tenant_id)
        .bind(book_id)
        .fetch_optional(conn)
        .await?
    {
        Some(0_i64..) => Ok(loan),
        Some(_) => Err(Error::AllOnLoan),
        None => Err(Error::NoSuchBook(book_id)),
    }
}

/// Takes books out of the catalogue for good.
#[tool(destructive, summary = "Withdraw the books {ids}", group = "library")]
pub(crate) async fn withdraw(
    #[inject] conn: &mut SqliteConnection,
    #[inject] tenant_id: TenantId,
    #[strict(min_items = 1)] ids: &[BookId],
) -> Result<()> {
    for &id in ids {
        let query = sqlx::query("DELETE FROM books WHERE tenant_id = ? AND id = ?");
        let deleted = query.bind(tenant_id).bind(id).execute(&mut *conn).await?;
        if deleted.rows_affected() == 0 {
            return Err(Error::NoSuchBook(id));
        }
    }
    Ok(())
}

pub(crate) struct Reports {
    pub(crate) pool: SqlitePool,
}

#[tool(group = "library")]
impl Reports {
    /// Lists the readers with a loan that was due before a day, and who lent to each.
    #[tool(read_only)]
    pub(crate) async fn overdue(
        &self,
        #[inject] tenant_id: TenantId,
        before: &NaiveDate,
    ) -> Result<Vec<(String, String)>> {
        let query =
            sqlx::query_as("SELECT reader, issued_by FROM loans WHERE tenant_id = ? AND due < ?");
        let query = query.bind(tenant_id).bind(before.to_string());
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Counts the copies of each genre.
    #[tool(read_only)]
    pub(crate) async fn stock(
        &self,
        #[inject] tenant_id: TenantId,
    ) -> Result<BTreeMap<String, i64>> {
        let query = sqlx::query_as(
            "SELECT genre, sum(copies) FROM books WHERE tenant_id = ? GROUP BY genre",
        );
        let rows = query.bind(tenant_id).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().collect())
    }
}
