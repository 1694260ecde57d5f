//! Lists and maps, for both languages.

use super::heap::List;
use crate::prelude::*;

impl<'a> Heap<'a> {
    pub fn list(&self, id: ObjectId) -> Option<&List<'a>> {
        if let Kind::List(list) = &self[id].kind { Some(list) } else { None }
    }

    pub fn list_mut(&mut self, id: ObjectId) -> Option<&mut List<'a>> {
        if let Kind::List(list) = &mut self[id].kind { Some(list) } else { None }
    }

    pub fn is_map(&self, id: ObjectId) -> bool {
        matches!(self[id].kind, Kind::Map(_))
    }

    pub fn new_list(&mut self, length: Value, element: Option<ResolvedType<'a>>) -> ObjectId {
        let (length, fill) = (self.cell(length, Location::Nowhere), None);
        self.object(Kind::List(List { items: Vec::new(), length, fill, element, is_braces: false }))
    }

    pub fn list_of(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        let id = self.new_list(Value::Int(0), None);
        values.into_iter().for_each(|value| self.push(id, value));
        Value::Object(id)
    }

    /// The length of a text, a list or a map. For anything else it is unknown, but always the same
    /// unknown.
    pub fn length(&mut self, of: &Value) -> Value {
        match (of, self.kind(of)) {
            (Value::Text(text), _) => Value::Int(text.len() as i64),
            (_, Some(Kind::List(list))) => self.get(list.length),
            (&Value::Object(id), Some(Kind::Map(_))) if self.is_certain(id) => {
                Value::Int(self[id].parts.len() as i64)
            }
            _ => self.guesses.derived(Operator::Other, of, &Value::Text("length".into())),
        }
    }

    pub fn set_length(&mut self, id: ObjectId, length: Value) {
        let Some(list) = self.list_mut(id) else { return };
        let cell = list.length;
        list.items.truncate(length.int().map_or(usize::MAX, |length| length.max(0) as usize));
        self.set(cell, length);
    }

    /// Sets what the items that the program has not touched hold.
    pub fn set_fill(&mut self, id: ObjectId, fill: Option<Value>) {
        if let Some(list) = self.list_mut(id) {
            list.fill = fill;
        }
    }

    /// How many items to go over.
    pub fn rounds(&mut self, of: &Value) -> i64 {
        let seen = of.object().and_then(|id| self.list(id)).map_or(0, |list| list.items.len());
        let length = self.length(of);
        let usual = if seen > 0 { seen as i64 } else { self.guesses.rounds_for(&length) };
        self.guesses.count(&length, usual).max(0)
    }

    fn grow(&mut self, id: ObjectId, count: usize) {
        while let Some(List { items, fill, element, .. }) = self.list(id)
            && items.len() < count
        {
            let location = Location::Part(id, Key::Item(Value::Int(items.len() as i64)));
            let layout = element.map_or(Layout::default(), ResolvedType::layout);
            let value = fill.clone().unwrap_or_else(|| self.unknown());
            let cell = self.typed_cell(value, location, layout);
            self.list_mut(id).into_iter().for_each(|list| list.items.push(cell));
        }
    }

    pub fn item(&mut self, id: ObjectId, index: &Value) -> Cell {
        let index = self.guesses.assumed(index).unwrap_or_else(|| index.clone());
        if let (Value::Int(at @ 0..), Some(list)) = (&index, self.list(id)) {
            let is_inside = self.get(list.length).int().is_none_or(|length| *at < length);
            if is_inside && (*at as u64) < MOST_ITEMS as u64 {
                self.grow(id, *at as usize + 1);
                if let Some(&cell) = self.list(id).and_then(|list| list.items.get(*at as usize)) {
                    return cell;
                }
            }
        }
        self.part(id, Key::Item(index))
    }

    /// The cells of a list, as far as it is followed.
    pub fn items(&mut self, id: ObjectId) -> Vec<Cell> {
        let count = self.rounds(&Value::Object(id)).min(MOST_ITEMS as i64) as usize;
        self.grow(id, count);
        self.extra_steps += count;
        self.list(id).map(|list| list.items[..count].to_vec()).unwrap_or_default()
    }

    /// What a loop over it gives: a list's items, or a map's keys.
    pub fn values(&mut self, of: &Value) -> Vec<Value> {
        match of.object() {
            Some(id) if self.is_map(id) => self.entries(id).into_iter().map(|it| it.0).collect(),
            Some(id) if self.list(id).is_some() => {
                self.items(id).into_iter().map(|cell| self.get(cell)).collect()
            }
            _ => {
                let (id, count) = (self.pointee(of), self.rounds(of).min(MOST_ITEMS as i64));
                let cells: Vec<_> = (0..count).map(|at| self.item(id, &Value::Int(at))).collect();
                cells.into_iter().map(|cell| self.get(cell)).collect()
            }
        }
    }

    pub fn push(&mut self, id: ObjectId, value: Value) {
        let Some(list) = self.list(id) else { return };
        let (length, seen) = (self.get(list.length), list.items.len());
        let at = length.int().map_or(seen, |length| length.max(0) as usize);
        let longer = match length {
            Value::Int(length) => Value::Int(length.saturating_add(1)),
            _ => self.unknown(),
        };
        self.set_length(id, longer);
        let cell = self.item(id, &Value::Int(at as i64));
        self.set(cell, value);
    }

    pub fn insert(&mut self, id: ObjectId, at: usize, value: Value) {
        self.push(id, value);
        if let Some(moved) = self.list_mut(id).and_then(|list| list.items.get_mut(at..))
            && !moved.is_empty()
        {
            moved.rotate_right(1);
        }
    }

    pub fn remove(&mut self, id: ObjectId, at: i64) -> Option<Value> {
        let length = self.length(&Value::Object(id));
        let at = usize::try_from(at).ok().filter(|&at| at < self.items(id).len())?;
        let cell = self.list_mut(id)?.items.remove(at);
        let shorter = self.guesses.combine(Operator::Subtract, &length, &Value::Int(1));
        self.set_length(id, shorter);
        Some(self.get(cell))
    }

    /// A map's keys and cells, in the order in which they were added.
    pub fn entries(&mut self, id: ObjectId) -> Vec<(Value, Cell)> {
        let entry = |(key, cell): (&Key, &Cell)| match key {
            Key::Item(key) => Some((key.clone(), *cell)),
            Key::Field(_) => None,
        };
        let mut entries: Vec<_> = self[id].parts.iter().filter_map(entry).collect();
        entries.sort_by_key(|(_, cell)| *cell);
        self.extra_steps += entries.len();
        entries
    }

    /// Whether a key that the map does not seem to have is surely not in it.
    fn is_certain(&self, id: ObjectId) -> bool {
        // Keys are ordered by kind, and the plain kinds come first.
        let last = self[id].parts.keys().next_back();
        !self[id].is_open && !matches!(last, Some(Key::Item(key)) if !is_comparable(key))
    }

    /// Whether the map has the key, or the list the value.
    pub fn contains(&mut self, id: ObjectId, wanted: &Value) -> Option<bool> {
        if self.is_map(id) {
            let is_found = self[id].parts.contains_key(&Key::Item(wanted.clone()));
            let can_tell = self[id].parts.is_empty() || is_comparable(wanted);
            return (is_found || (can_tell && self.is_certain(id))).then_some(is_found);
        }
        let is_whole = self.get(self.list(id)?.length).int().is_some();
        let values = self.values(&Value::Object(id));
        let can_tell = values.iter().chain([wanted]).all(|value| !value.is_unknown());
        let is_found = values.contains(wanted);
        (is_found || (is_whole && (can_tell || values.is_empty()))).then_some(is_found)
    }
}

fn is_comparable(key: &Value) -> bool {
    matches!(key, Value::None | Value::Int(_) | Value::Text(_) | Value::Address(_))
}
