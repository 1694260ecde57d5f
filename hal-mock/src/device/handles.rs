//! Creating, finding and destroying the objects that a program knows by a handle.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use super::unknown_handle;
use crate::prelude::*;

/// A type of handle, and where the state keeps the objects that it names.
pub(crate) trait Stored: Copy + Ord + 'static {
    type Object;
    /// What a message calls such an object.
    const KIND: &str;

    fn new(value: NonZeroUsize) -> Self;
    fn value(self) -> NonZeroUsize;
    fn table(state: &mut State) -> &mut BTreeMap<Self, Self::Object>;
}

/// Implements [`Stored`] for a handle, given its objects, their kind and their field of the state.
macro_rules! stored {
    ($handle:ty, $object:ty, $kind:literal, $($field:ident).+) => {
        impl crate::device::handles::Stored for $handle {
            type Object = $object;
            const KIND: &str = $kind;

            fn new(value: std::num::NonZeroUsize) -> Self {
                Self(value)
            }

            fn value(self) -> std::num::NonZeroUsize {
                self.0
            }

            fn table(state: &mut State) -> &mut std::collections::BTreeMap<Self, $object> {
                &mut state.$($field).+
            }
        }
    };
}
pub(crate) use stored;

impl State {
    pub fn create<H: Stored>(&mut self, object: H::Object) -> Outcome<H> {
        let handle = H::new(self.new_handle()?);
        H::table(self).insert(handle, object);
        Ok(handle)
    }

    pub fn get_mut<H: Stored>(&mut self, handle: H) -> Outcome<&mut H::Object> {
        H::table(self).get_mut(&handle).ok_or_else(|| unknown_handle(H::KIND, handle.value()))
    }

    /// Takes an object out of its table. A handle that is not live counts as an invalid release.
    pub fn remove<H: Stored>(&mut self, handle: H) -> Outcome<H::Object> {
        let removed = H::table(self).remove(&handle);
        removed.map_or_else(|| self.invalid_release(unknown_handle(H::KIND, handle.value())), Ok)
    }

    pub fn destroy(&mut self, handle: impl Stored) -> Outcome {
        self.remove(handle).map(drop)
    }
}
