use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// Items as the bytes that go on the wire, each after a comma.
///
/// An item is serialised once. Sealed chunks are shared by every request and every clone, so
/// neither copies the history.
#[derive(Clone, Default)]
pub(crate) struct History {
    sealed: Vec<Bytes>,
    tail: Vec<u8>,
    /// The length of each item, with its comma. No item spans two chunks.
    lengths: Vec<usize>,
}

impl History {
    pub(crate) fn len(&self) -> usize {
        self.lengths.len()
    }

    /// The size in bytes of the items from index `first` on.
    pub(crate) fn size_from(&self, first: usize) -> usize {
        self.lengths.iter().skip(first).sum()
    }

    pub(crate) fn chunk_count(&self) -> usize {
        self.sealed.len() + usize::from(!self.tail.is_empty())
    }

    pub(crate) fn reserve(&mut self, bytes: usize) {
        self.tail.reserve_exact(bytes);
    }

    pub(crate) fn push(&mut self, item: &(impl Serialize + ?Sized)) {
        self.push_with(|buffer| crate::wire::write_json(buffer, item));
    }

    /// Adds the one JSON value that `write` appends to the buffer.
    pub(crate) fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.tail.len();
        self.tail.push(b',');
        write(&mut self.tail);
        self.lengths.push(self.tail.len() - start);
    }

    pub(crate) fn seal(&mut self) {
        if !self.tail.is_empty() {
            let chunk = std::mem::take(&mut self.tail).into_boxed_slice();
            self.sealed.push(chunk.into());
        }
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &RawValue> {
        let mut chunks = self.sealed.iter().map(AsRef::as_ref).chain([&*self.tail]);
        let mut rest: &[u8] = &[];
        self.lengths.iter().map_while(move |&length| {
            if rest.is_empty() {
                rest = chunks.next()?;
            }
            let item = rest.split_off(..length)?;
            serde_json::from_slice(&item[1..]).ok()
        })
    }

    /// The items from index `first` on, with commas between them.
    pub(crate) fn chunks_from(&mut self, first: usize) -> impl Iterator<Item = Bytes> {
        self.seal();
        let mut skip = self.lengths.iter().take(first).sum::<usize>() + ",".len();
        self.sealed.iter().filter_map(move |chunk| {
            let skipped = skip.min(chunk.len());
            skip -= skipped;
            (skipped < chunk.len()).then(|| chunk.slice(skipped..))
        })
    }
}

impl<'a> FromIterator<&'a RawValue> for History {
    fn from_iter<I: IntoIterator<Item = &'a RawValue>>(items: I) -> Self {
        let mut history = Self::default();
        for item in items {
            history.push(item);
        }
        history.seal();
        history
    }
}

impl Serialize for History {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.items())
    }
}

impl<'de> Deserialize<'de> for History {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = Vec::<Box<RawValue>>::deserialize(deserializer)?;
        Ok(items.iter().map(AsRef::as_ref).collect())
    }
}
