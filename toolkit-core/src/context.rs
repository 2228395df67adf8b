use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::sync::Arc;

/// What the application lends to its tools: services, the caller's identity, anything that must
/// not come from the model. Values are found by their type.
///
/// ```
/// use std::sync::Arc;
/// use toolkit_core::Context;
///
/// trait Mailer: Send + Sync {}
/// struct Smtp;
/// impl Mailer for Smtp {}
/// struct Session { tenant: String }
///
/// let ctx = Context::new()
///     .with(Session { tenant: "acme".into() })
///     .with::<Arc<dyn Mailer>>(Arc::new(Smtp))
///     .owner("acme/user-17");
///
/// assert_eq!(ctx.get::<Session>().unwrap().tenant, "acme");
/// assert!(ctx.get::<dyn Mailer>().is_some());
/// ```
#[derive(Clone, Default)]
pub struct Context(Arc<Inner>);

#[derive(Clone, Default)]
struct Inner {
    entries: Vec<Entry>,
    owner: Option<String>,
}

#[derive(Clone)]
struct Entry {
    id: TypeId,
    name: &'static str,
    /// A `Box<T>`, because only a sized type can be asked for and `T` may be a trait object.
    value: Arc<dyn Any + Send + Sync>,
}

impl Context {
    /// An empty context.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a value. An `Arc<T>` or a `Box<T>` is also found as `T`, which is how a trait object
    /// is added.
    ///
    /// A second value of a type replaces nothing: a tool that needs the type is refused, since
    /// either value could be the wrong tenant's.
    #[must_use]
    pub fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        Arc::make_mut(&mut self.0).entries.push(Entry {
            id: TypeId::of::<T>(),
            name: type_name::<T>(),
            value: Arc::new(Box::new(value)),
        });
        self
    }

    /// Names whose run this is, tenant and user both. Only the same owner can resume it.
    #[must_use]
    pub fn owner(mut self, owner: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).owner = Some(owner.into());
        self
    }

    /// The name given to [`owner`](Self::owner).
    pub fn owner_id(&self) -> Option<&str> {
        self.0.owner.as_deref()
    }

    /// The value of type `T`, if exactly one was added.
    pub fn get<T: ?Sized + 'static>(&self) -> Option<&T> {
        let mut matches = self.entries_of::<T>();
        let value = &*matches.next().filter(|_| matches.next().is_none())?.value;
        (value.downcast_ref::<Box<T>>().map(|it| &**it))
            .or_else(|| value.downcast_ref::<Box<Arc<T>>>().map(|it| &***it))
            .or_else(|| value.downcast_ref::<Box<Box<T>>>().map(|it| &***it))
    }

    pub(crate) fn count<T: ?Sized + 'static>(&self) -> usize {
        self.entries_of::<T>().count()
    }

    fn entries_of<T: ?Sized + 'static>(&self) -> impl Iterator<Item = &Entry> {
        let ids = [
            TypeId::of::<T>(),
            TypeId::of::<Arc<T>>(),
            TypeId::of::<Box<T>>(),
        ];
        self.0
            .entries
            .iter()
            .filter(move |entry| ids.contains(&entry.id))
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types: Vec<_> = self.0.entries.iter().map(|entry| entry.name).collect();
        f.debug_struct("Context")
            .field("types", &types)
            .finish_non_exhaustive()
    }
}
