//! Descriptions and configs: the host objects that only store what the program sets in them.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::num::NonZeroUsize;

use crate::prelude::*;

/// What the program passes as the handle of a `T`. It may be stale, or of another type.
#[derive(Debug)]
#[repr(transparent)]
pub struct Handle<T>(pub NonZeroUsize, PhantomData<T>);

impl<T> Handle<T> {
    pub fn new(value: NonZeroUsize) -> Self {
        Self(value, PhantomData)
    }

    fn not_live(self) -> Failure {
        Failure::invalid(format!("{:#x} is not a live description or config of this type", self.0))
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

#[derive(Default)]
pub(crate) struct Descriptors(BTreeMap<NonZeroUsize, Descriptor>);

struct Descriptor {
    value: Box<dyn Any + Send>,
    /// The last argument that each setter was given.
    settings: HashMap<Key, u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Setter(Function),
    /// For a setter that takes the number of what it sets.
    Number(i64),
}

impl Descriptors {
    pub(super) fn insert<T: Any + Send>(&mut self, handle: NonZeroUsize, value: T) -> Handle<T> {
        self.0.insert(handle, Descriptor { value: Box::new(value), settings: HashMap::new() });
        Handle::new(handle)
    }

    pub(super) fn remove<T: Any>(&mut self, handle: Handle<T>) -> Outcome {
        self.get(handle)?;
        self.0.remove(&handle.0);
        Ok(())
    }

    pub(super) fn get<T: Any>(&mut self, handle: Handle<T>) -> Outcome<&mut T> {
        let value = self.0.get_mut(&handle.0).and_then(|it| it.value.downcast_mut());
        value.ok_or_else(|| handle.not_live())
    }
}

#[doc(hidden)]
impl MockNpu {
    pub fn create_descriptor<T: Any + Send>(&self, value: T) -> Outcome<Handle<T>> {
        self.shared.with(|state| {
            let handle = state.new_handle()?;
            Ok(state.descriptors.insert(handle, value))
        })
    }

    /// Destroying NULL does nothing.
    pub fn destroy_descriptor<T: Any>(&self, handle: Option<Handle<T>>) -> Outcome {
        let Some(handle) = handle else { return Ok(()) };
        self.shared.with(|state| state.descriptors.remove(handle))
    }

    /// Stores a setter's argument if one is given, and returns the stored one, which is 0 at first.
    pub fn setting(&self, handle: Handle<()>, setter: Function, new: Option<u64>) -> Outcome<u64> {
        self.keyed_setting(handle, Key::Setter(setter), new)
    }

    /// The same for a value that is set and read by its number.
    pub fn numbered_setting(
        &self,
        handle: Handle<()>,
        number: i64,
        new: Option<u64>,
    ) -> Outcome<u64> {
        self.keyed_setting(handle, Key::Number(number), new)
    }

    fn keyed_setting(&self, handle: Handle<()>, key: Key, new: Option<u64>) -> Outcome<u64> {
        self.shared.with(|state| {
            let found = state.descriptors.0.get_mut(&handle.0).ok_or_else(|| handle.not_live())?;
            found.settings.extend(new.map(|new| (key, new)));
            Ok(found.settings.get(&key).copied().unwrap_or(0))
        })
    }

    /// Reads or changes a descriptor. `access` runs under the lock, so it must not call the NPU.
    pub fn descriptor<T: Any, R>(
        &self,
        handle: Handle<T>,
        access: impl FnOnce(&mut T) -> R,
    ) -> Outcome<R> {
        self.shared.with(|state| state.descriptors.get(handle).map(access))
    }
}
