use std::error::Error;
use std::fmt;
use std::ops::DerefMut;
use std::sync::Arc;

use crate::{BoxFuture, Context, ToolError};

/// Opens something for one call, such as a transaction, and commits it if the call succeeds.
///
/// A tool takes the lease, or what it dereferences to, as `#[inject] conn: &mut PgConnection`.
/// After an error, a panic or a preview the lease is dropped instead, which must roll it back, as
/// it does for the transactions of sqlx and tokio-postgres.
///
/// ```
/// use toolkit_core::{Context, Provider};
/// # struct Pool; struct Connection; struct Transaction(Connection);
/// # impl Pool { async fn begin(&self) -> std::io::Result<Transaction> { Ok(Transaction(Connection)) } }
/// # impl Transaction { async fn commit(self) -> std::io::Result<()> { Ok(()) } }
/// # impl std::ops::Deref for Transaction { type Target = Connection; fn deref(&self) -> &Connection { &self.0 } }
/// # impl std::ops::DerefMut for Transaction { fn deref_mut(&mut self) -> &mut Connection { &mut self.0 } }
///
/// struct Transactions(Pool);
///
/// impl Provider for Transactions {
///     type Lease = Transaction;
///     type Error = std::io::Error;
///
///     async fn begin(&self, _: &Context) -> Result<Transaction, Self::Error> {
///         self.0.begin().await
///     }
///
///     async fn commit(&self, transaction: Transaction) -> Result<(), Self::Error> {
///         transaction.commit().await
///     }
/// }
///
/// let ctx = Context::new().provide(Transactions(Pool));
/// ```
pub trait Provider: Send + Sync + 'static {
    /// What one call holds. Use a `Box` around a type that dereferences to nothing.
    type Lease: DerefMut + Send + 'static;
    /// Hidden from the model, unless it is a [`ToolError`].
    type Error: Into<Box<dyn Error + Send + Sync>>;

    /// Runs once per call, after the arguments have passed their checks.
    fn begin(
        &self,
        context: &Context,
    ) -> impl Future<Output = Result<Self::Lease, Self::Error>> + Send;

    /// Runs after the tool has succeeded. If this fails, the call fails.
    fn commit(&self, lease: Self::Lease) -> impl Future<Output = Result<(), Self::Error>> + Send;
}

impl Context {
    /// Adds a [`Provider`], for the tools that inject its lease by `&mut`.
    #[must_use]
    pub fn provide<P: Provider>(self, provider: P) -> Self {
        let provider = Arc::new(provider);
        self.with(Source::new(Arc::clone(&provider), |lease| lease))
            .with(Source::new(provider, |lease| &mut **lease))
    }
}

/// A provider, under the type that tools ask for.
pub(crate) struct Source<T: ?Sized>(Box<Begin<T>>);

type Begin<T> = dyn Fn(&Context) -> BoxFuture<'_, Result<Lease<T>, ToolError>> + Send + Sync;

impl<T: ?Sized + 'static> Source<T> {
    fn new<P: Provider>(provider: Arc<P>, view: fn(&mut P::Lease) -> &mut T) -> Self {
        Self(Box::new(move |context| {
            let provider = Arc::clone(&provider);
            Box::pin(async move {
                let lease = provider.begin(context).await.map_err(shown)?;
                Ok(Lease(Box::new(Open {
                    provider,
                    lease,
                    view,
                })))
            })
        }))
    }

    pub(crate) async fn begin(&self, context: &Context) -> Result<Lease<T>, ToolError> {
        self.0(context).await
    }
}

fn shown(error: impl Into<Box<dyn Error + Send + Sync>>) -> ToolError {
    ToolError::find_in(&*error.into())
}

/// What a provider has opened for one call.
pub struct Lease<T: ?Sized>(Box<dyn Held<T>>);

impl<T: ?Sized> Lease<T> {
    /// What the tool is lent.
    pub fn get(&mut self) -> &mut T {
        self.0.get()
    }

    pub(crate) fn commit(self) -> BoxFuture<'static, Result<(), ToolError>> {
        self.0.commit()
    }
}

impl<T: ?Sized> fmt::Debug for Lease<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease").finish_non_exhaustive()
    }
}

trait Held<T: ?Sized>: Send {
    fn get(&mut self) -> &mut T;
    fn commit(self: Box<Self>) -> BoxFuture<'static, Result<(), ToolError>>;
}

struct Open<P: Provider, T: ?Sized> {
    provider: Arc<P>,
    lease: P::Lease,
    view: fn(&mut P::Lease) -> &mut T,
}

impl<P: Provider, T: ?Sized> Held<T> for Open<P, T> {
    fn get(&mut self) -> &mut T {
        (self.view)(&mut self.lease)
    }

    fn commit(self: Box<Self>) -> BoxFuture<'static, Result<(), ToolError>> {
        let Self {
            provider, lease, ..
        } = *self;
        Box::pin(async move { provider.commit(lease).await.map_err(shown) })
    }
}
