//! The lifetimes of the small objects, and the calls that do little else with them.

use aclguard_hal::table::{Role, known};

use super::arguments::{ACL, RT, Subject};
use super::{Effect, conditions};
use crate::chip::{Product, Products};
use crate::validator::descriptors::problems::Problem;
use crate::validator::prelude::*;

/// The bytes that a shared buffer keeps for its user.
const USER_BYTES: i64 = 96;

pub(in crate::validator) struct Entry {
    pub(super) object: Object,
    pub(super) may_leak: bool,
}

fn is_followed(kind: ObjectKind) -> bool {
    use ObjectKind::*;
    is_validated(kind)
        || matches!(kind, PhysicalMemory | MemoryPool | SharedBuffer | LabelList | StreamConfig)
}

/// Whether the runtime answers a stale handle with a code. It takes the others on trust.
fn is_validated(kind: ObjectKind) -> bool {
    matches!(kind, ObjectKind::Label | ObjectKind::CountingNotify | ObjectKind::Binary)
}

impl Subject<'_, '_, '_, '_> {
    fn find(&self, arg: Arg, kind: ObjectKind) -> Option<Id<Entry>> {
        let Handle::Raw(raw) = arg.handle() else { return None };
        self.area.objects.find(raw).filter(|&id| self.area.objects[id].object.kind == kind)
    }

    /// Each object that the call names must be live, and of its kind.
    pub(super) fn objects(&mut self) -> Step {
        for (parameter, arg) in self.call.function.signature().parameters.iter().zip(self.call.args)
        {
            let Some(expected) = parameter.role.kind().filter(|&it| is_followed(it)) else {
                continue;
            };
            match arg.handle() {
                Handle::Null => {}
                _ if self.find(arg, expected).is_some() => {}
                Handle::Raw(raw) if let Some(id) = self.area.objects.find(raw) => {
                    self.check.flag(Problem::WrongType {
                        object: self.area.objects[id].object,
                        expected,
                    });
                }
                handle if is_validated(expected) => {
                    self.base.check_stray_handle(self.check, handle, expected)?
                }
                handle => _ = self.base.name_descriptor(self.check, handle, expected),
            }
        }
        Ok(())
    }

    pub(super) fn create(&mut self, kind: ObjectKind) -> Verdict {
        if !is_followed(kind) {
            return Ok(Effect::Lend.into());
        }
        // Programs keep a binary for as long as they run, and labels go with their context.
        let may_leak =
            !matches!(kind, ObjectKind::Binary | ObjectKind::Label | ObjectKind::LabelList);
        let entry = Entry { object: Object { kind, created: self.check.site }, may_leak };
        Ok(Effect::Create(self.area.objects.insert(entry).ok_or(TableKind::Wrappers)?).into())
    }

    /// Starts the release of the first argument, if the row has one.
    pub(super) fn release(&mut self) -> Step<Option<dispatch::Effect>> {
        let role = self.call.function.signature().parameters.first().map(|it| it.role);
        let Some(Role::Releases(kind)) = role else { return Ok(None) };
        let id = self.find(self.call.args[0], kind).ok_or(Stop::NoEffect)?;
        let object = self.area.objects[id].object;
        let raw = self.base.destroyed.retire(&mut self.area.objects, id, object, self.check.site);
        Ok(Some(Effect::Destroy { object: id, raw }.into()))
    }

    /// It gives the handle of whatever lies at the address, which then needs one release more.
    pub(super) fn retain(&mut self) -> Verdict {
        self.check.proceed()?;
        let objects = &mut self.area.objects;
        let is_physical = |&id: &Id<Entry>| objects[id].object.kind == ObjectKind::PhysicalMemory;
        for id in alloc::vec::Vec::from_iter(objects.ids().filter(is_physical)) {
            objects.remove(id);
        }
        Ok(Effect::Lend.into())
    }

    /// The head of a chain releases its members.
    fn chain(&mut self) -> Verdict {
        let effect = self.by_row()?;
        if let Some(member) = self.find(self.arg("buf"), ObjectKind::SharedBuffer) {
            self.area.objects[member].may_leak = false;
        }
        Ok(effect)
    }

    fn within_user_data(&mut self) -> Step {
        let offset = self.arg("offset").int().unwrap_or(0);
        let fits = |size: i64| (0..=USER_BYTES).contains(&size.wrapping_add(offset));
        self.fits("size", fits, "a size that ends within 96 bytes, counted from `offset`", ACL)
    }

    fn allocate_in_order(&mut self) -> Verdict {
        self.objects()?;
        self.base.allocate_in_order(
            self.check,
            self.arg("size").size(),
            self.arg("stream").handle(),
        )
    }
}

const LOADS_BY_DESCRIPTION: Products =
    Products::RECENT.and(Product::Training).and(Product::Inference);
const LAST_STREAM_OPTION: i64 = known("ACL_RT_STREAM_PRIORITY");

conditions! {
    aclrtMemPoolCreate | aclrtMemPoolDestroy | aclrtMemPoolGetAttr | aclrtMemPoolSetAttr | aclrtMemPoolTrimTo: ;
    aclrtMemPoolMallocAsync: => allocate_in_order();

    aclrtAllocBuf: positive("size", ACL);
    aclrtFreeBuf | aclrtGetBufData | aclrtGetBufDataLen | aclrtSetBufDataLen | aclrtCopyBufRef: ;
    aclrtGetBufChainNum | aclrtGetBufFromChain: ;
    aclrtAppendBufChain: => chain();
    aclrtGetBufUserData | aclrtSetBufUserData: within_user_data();

    aclrtCreateStreamConfigHandle | aclrtDestroyStreamConfigHandle: ;
    aclrtSetStreamConfigOpt: within("attr", 0..=LAST_STREAM_OPTION, "an `aclrtStreamConfigAttr`", ACL);
    aclrtCreateStreamV2: => as_call(Call::CreateStream { flags: None });

    aclrtCreateLabel: context();
    aclrtCreateLabelList: within("num", 1..=0xFFFF, "1 to 65535", RT), context();
    aclrtDestroyLabel | aclrtDestroyLabelList: ;

    aclrtCreateBinary | aclrtDestroyBinary | aclrtBinaryLoadFromFile | aclrtBinaryUnLoad | aclrtBinaryGetFunction: ;
    aclrtBinaryLoad: only_on(LOADS_BY_DESCRIPTION);
    aclrtBinaryLoadFromData: positive("length", RT);
    aclrtFunctionGetBinary: given(&["funcHandle", "binHandle"]);
    aclrtGetFunctionName: given(&["funcHandle"]), positive("maxLen", RT);
    aclrtKernelArgsInit | aclrtKernelArgsAppendPlaceHolder: ;
    aclrtKernelArgsAppend | aclrtKernelArgsParaUpdate: positive("paramSize", ACL);
    aclrtKernelArgsGetPlaceHolderBuffer: positive("dataSize", ACL);
}
