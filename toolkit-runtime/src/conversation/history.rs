use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::wire::item::Fields;
use crate::wire::{parse_object, write_json};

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
        self.push_with(|buffer| write_json(buffer, item));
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

    fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        self.sealed.iter().map(AsRef::as_ref).chain([&*self.tail])
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &RawValue> {
        self.texts()
            .map_while(|text| serde_json::from_str(text).ok())
    }

    /// A view of each item, in one pass over it.
    pub(crate) fn fields(&self) -> impl Iterator<Item = Fields<'_>> {
        self.texts().filter_map(parse_object)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let mut chunks = self.chunks();
        let mut rest: &[u8] = &[];
        self.lengths.iter().map_while(move |&length| {
            if rest.is_empty() {
                rest = chunks.next()?;
            }
            let item = rest.split_off(..length)?;
            str::from_utf8(&item[1..]).ok()
        })
    }

    /// Puts the items into `json`, whose last value is an empty array. Serialising them would
    /// parse each again, since `serde_json` takes raw text on no other terms.
    pub(crate) fn splice_into(&self, json: &str) -> String {
        let (start, end) = json.split_at(json.rfind(']').unwrap_or(json.len()));
        let mut items = self.chunks();
        let first = items.next().and_then(|chunk| chunk.get(",".len()..));
        let pieces: Vec<_> = [start.as_bytes()]
            .into_iter()
            .chain(first)
            .chain(items)
            .chain([end.as_bytes()])
            .collect();
        String::from_utf8(pieces.concat()).expect("JSON is UTF-8")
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
