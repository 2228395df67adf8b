/// Why a [`SqlStore`](crate::SqlStore) could not be opened or swept.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The tables could not be created or brought up to date. Nothing was changed.
    #[error("the store's tables could not be set up")]
    Migration(#[source] sqlx::Error),
    /// A later release has changed the tables.
    #[error(
        "the store's tables are at version {found}, and this release knows only up to {known}; upgrade toolkit-sql"
    )]
    NewerSchema {
        /// The version in the database.
        found: i64,
        /// The latest version that this release can use.
        known: i64,
    },
    /// Expired runs could not be deleted.
    #[error("expired runs could not be deleted from `toolkit_runs`")]
    Sweep(#[source] sqlx::Error),
}
