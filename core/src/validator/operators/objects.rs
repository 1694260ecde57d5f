//! Creating, changing and destroying tensors, scalars, arrays and lists.

use alloc::vec::Vec;

use super::call::TensorView;
use super::layout::Layout;
use super::problems::Problem;
use super::{Contents, Effect, Entry, Operators, Reference};
use crate::TableKind;
use crate::finding::{Object, ObjectKind, Site};
use crate::storage::Id;
use crate::validator::call::Handle;
use crate::validator::decode::Arg;
use crate::validator::descriptors::problems::Problem::WrongType;
use crate::validator::runtime::DestroyedHandle;
use crate::validator::{Check, Stop, Verdict, dispatch};

pub(super) struct Tensor {
    pub data: Arg,
    pub layout: Option<Layout>,
    /// The latest `aclSetRawTensorAddr`, and how many there were.
    pub moved: Option<Site>,
    pub moves: u64,
}

impl Tensor {
    pub fn new(view: &TensorView<'_>) -> Self {
        Self { data: view.data, layout: Layout::of(view), moved: None, moves: 0 }
    }
}

/// What a handle turns out to be.
pub(super) enum Named {
    Live(Reference),
    /// It is NULL, or has drawn a finding.
    Nothing,
    Unknown,
}

impl Operators {
    pub(super) fn name(&self, check: &mut Check, expected: ObjectKind, handle: Handle) -> Named {
        let Handle::Raw(raw) = handle else { return Named::Nothing };
        match (self.objects.look_up(raw), self.destroyed.find(raw)) {
            (Some((id, &Entry { object, .. })), _) if object.kind == expected => {
                return Named::Live(Reference { id, raw, object });
            }
            (Some((_, &Entry { object, .. })), _) => check.flag(WrongType { object, expected }),
            // Something that we do not follow may have been given the address of another kind.
            (None, Some(DestroyedHandle { object, destroyed })) if object.kind == expected => {
                check.flag(match expected {
                    ObjectKind::Executor => Problem::StaleExecutor { executor: object, destroyed },
                    _ => Problem::Stale { object, destroyed },
                });
            }
            (None, _) => return Named::Unknown,
        }
        Named::Nothing
    }

    /// Names an object that the call changes. An unknown one may be any of those that we know.
    pub(super) fn name_changed(
        &mut self,
        check: &mut Check,
        kind: ObjectKind,
        handle: Handle,
    ) -> Option<Id<Entry>> {
        match self.name(check, kind, handle) {
            Named::Live(reference) => return Some(reference.id),
            Named::Unknown => self.maybe_changed = self.created,
            Named::Nothing => {}
        }
        None
    }

    /// Where the object was destroyed, unless that is forgotten.
    pub(super) fn end_of(&self, Reference { raw, object, .. }: Reference) -> Option<Site> {
        self.destroyed.find(raw).filter(|it| it.object == object).map(|it| it.destroyed)
    }

    pub(super) fn tensor_mut(&mut self, id: Id<Entry>) -> Option<&mut Tensor> {
        let Contents::Tensor(tensor) = &mut self.objects.get_mut(id)?.contents else { return None };
        Some(tensor)
    }

    pub(super) fn create(
        &mut self,
        check: &Check,
        kind: ObjectKind,
        contents: Contents,
    ) -> Verdict {
        check.proceed()?;
        let (object, serial) = (Object { kind, created: check.site }, self.created);
        self.created += 1;
        let id = self.objects.insert(Entry { object, serial, contents, is_member: false });
        Ok(Effect(id.ok_or(TableKind::Wrappers)?).into())
    }

    pub(super) fn create_list(
        &mut self,
        check: &mut Check,
        kind: ObjectKind,
        member: ObjectKind,
        given: Option<&[Arg]>,
    ) -> Verdict {
        let (mut members, mut has_unknown) = (Vec::new(), given.is_none());
        for arg in given.unwrap_or_default() {
            let named = self.name(check, member, arg.handle());
            has_unknown |= matches!(named, Named::Unknown);
            members.push(if let Named::Live(reference) = named { Some(reference) } else { None });
        }
        check.proceed()?;
        members.iter().flatten().for_each(|member| self.objects[member.id].is_member = true);
        if has_unknown {
            self.maybe_destroyed = self.created;
        }
        self.create(check, kind, Contents::List(members))
    }

    /// The vendor's call cannot fail, so there is nothing to undo.
    pub(super) fn destroy(
        &mut self,
        check: &mut Check,
        kind: ObjectKind,
        handle: Handle,
    ) -> Verdict {
        let named = self.name(check, kind, handle);
        check.proceed()?;
        match named {
            Named::Live(list) => {
                let Some(Contents::List(members)) = self.remove(list.id, check.site) else {
                    return Ok(dispatch::Effect::None);
                };
                for member in members.into_iter().flatten() {
                    let destroyed = self.end_of(member);
                    if self.remove(member.id, check.site).is_none() {
                        let (list, member) = (list.object, member.object);
                        check.flag(Problem::StaleMember { list, member, destroyed });
                    }
                }
            }
            Named::Unknown => self.maybe_destroyed = self.created,
            Named::Nothing => {}
        }
        Ok(dispatch::Effect::None)
    }

    pub(super) fn remove(&mut self, id: Id<Entry>, site: Site) -> Option<Contents> {
        let object = self.objects.get(id)?.object;
        self.destroyed.retire(&mut self.objects, id, object, site);
        self.objects.remove(id).map(|entry| entry.contents)
    }

    pub(super) fn change_tensor(
        &mut self,
        check: &mut Check,
        tensor: Handle,
        view: Option<&TensorView<'_>>,
        data: Arg,
    ) -> Verdict {
        let id = self.name_changed(check, ObjectKind::Tensor, tensor);
        check.proceed()?;
        let tensor = id.and_then(|id| self.tensor_mut(id)).ok_or(Stop::NoEffect)?;
        tensor.data = data;
        match view {
            Some(view) => tensor.layout = Layout::of(view),
            None => (tensor.moved, tensor.moves) = (Some(check.site), tensor.moves + 1),
        }
        Ok(dispatch::Effect::None)
    }
}
