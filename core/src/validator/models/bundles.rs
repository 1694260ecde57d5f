//! Bundles, whose models are loaded and unloaded through them. We do not read those models' descriptions.

use aclguard_hal::table::Function;

use super::call::{Image, Load, ModelFile};
use super::datasets::CODE;
use super::loading::{self, check_image_memory, own_memory};
use super::problems::models::Problem;
use super::records::{Membership, Model};
use super::{Models, key_of, load_configs, require_executor, require_present};
use crate::validator::decode::{Decoder, Pointees};
use crate::validator::descriptors::give;
use crate::validator::prelude::*;

/// A call on a bundle. `None` stands for an id or an index that we could not see.
#[derive(Clone, Copy, Debug)]
pub enum BundleCall<'a> {
    /// Its output is the bundle's id. Without memory for the variables, it also loads every model.
    Open { image: Image<'a>, has_output: bool, variables: Option<Bytes> },
    /// `aclmdlBundleGetModelNum`
    Count { bundle: Option<u32>, has_output: bool },
    /// Its output is the id of a model that was loaded with the bundle.
    GetMember { bundle: Option<u32>, index: Option<u64>, has_output: bool },
    /// `memory` is the work memory and the weights, unless `config` names them.
    LoadMember { bundle: Option<u32>, config: Option<Handle>, memory: [Bytes; 2], has_output: bool },
    /// `aclmdlBundleUnloadModel`
    UnloadMember { bundle: Option<u32>, model: Option<u32> },
    /// `aclmdlBundleUnload`
    Close(Option<u32>),
    /// Fills a query from an image, or else reads it. `null` names an output parameter that is NULL.
    Query { query: Handle, image: Option<Image<'a>>, null: Option<&'static str> },
}

#[derive(Clone, Copy)]
pub(in crate::validator) struct Bundle {
    pub(super) object: Object,
    pub(super) id: u32,
    /// Where all its models were loaded at once, if they were.
    loaded_in: Option<Current>,
    leak_reported: bool,
}

pub(in crate::validator) enum Effect {
    Open(Bundle),
    Close(Option<u32>, Site),
}

/// Keeps the ids of bundles apart from those of models among the destroyed handles.
fn bundle_key(id: u32) -> u64 {
    key_of(id) | 1 << 32
}

impl Decoder<'_> {
    pub(super) fn bundle_call<'p>(&self, seen: Pointees<'p>) -> Option<BundleCall<'p>> {
        use Function::*;
        let last = self.function.signature().parameters.len().checked_sub(1)?;
        let (bundle, has_output) = (self.id(0), !self.is_null(last));
        let (file, memory) = (self.file(0, seen), Image::Memory(self.bytes(0)));
        let open = |image, variables| BundleCall::Open { image, has_output, variables };
        let load = |config, memory| BundleCall::LoadMember { bundle, config, memory, has_output };
        let query =
            |at, image| BundleCall::Query { query: self.any(at), image, null: self.refused_null() };
        Some(match self.function {
            aclmdlBundleLoadFromFile => open(file, None),
            aclmdlBundleLoadFromMem => open(memory, None),
            aclmdlBundleInitFromFile => open(file, Some(self.bytes(1))),
            aclmdlBundleInitFromMem => open(memory, Some(self.bytes(2))),
            aclmdlBundleGetModelNum => BundleCall::Count { bundle, has_output },
            aclmdlBundleGetModelId => {
                BundleCall::GetMember { bundle, index: self.size(1), has_output }
            }
            aclmdlBundleLoadModel => load(None, [Bytes::NULL; 2]),
            aclmdlBundleLoadModelWithMem => load(None, [self.bytes(2), self.bytes(4)]),
            aclmdlBundleLoadModelWithConfig => load(Some(self.any(2)), [Bytes::NULL; 2]),
            aclmdlBundleUnloadModel => BundleCall::UnloadMember { bundle, model: self.id(1) },
            aclmdlBundleUnload => BundleCall::Close(bundle),
            aclmdlBundleQueryInfoFromFile => query(1, Some(file)),
            aclmdlBundleQueryInfoFromMem => query(2, Some(memory)),
            aclmdlBundleGetQueryModelNum | aclmdlBundleGetSize | aclmdlBundleGetVarWeightSize => {
                query(0, None)
            }
            _ => return None,
        })
    }
}

fn check_image(cx: &mut AreaCx, image: Image) -> Step {
    image.check_opens(cx.check)?;
    cx.check.require(image.contents().is_none(), Problem::NotBundle {})?;
    check_image_memory(cx, image);
    Ok(())
}

impl Model {
    fn belongs_to(&self, bundle: Option<u32>) -> bool {
        bundle.is_some() && self.membership.is_some_and(|it| it.bundle == bundle)
    }
}

impl Models<'_> {
    pub(super) fn bundle_call(&mut self, cx: &mut AreaCx, call: &BundleCall) -> Verdict {
        let unread = Image::File(ModelFile::Unknown);
        match *call {
            BundleCall::Open { image, has_output, variables } => {
                check_image(cx, image)?;
                cx.check.require(has_output, Problem::NullArgument { parameter: "`bundleId`" })?;
                return self.open_bundle(cx, variables);
            }
            BundleCall::Count { bundle, has_output } => {
                require_present(cx.check, has_output, "modelNum")?;
                self.name_bundle(cx, bundle)?;
            }
            BundleCall::GetMember { bundle, index, has_output } => {
                require_present(cx.check, has_output, "modelId")?;
                return self.get_member(cx, Membership { bundle, index });
            }
            BundleCall::LoadMember { bundle, config, mut memory, has_output } => {
                if let Some(config) = config {
                    let config = cx.base.require_descriptor(
                        cx.check,
                        config,
                        ObjectKind::LoadConfig,
                        CODE,
                    )?;
                    memory = load_configs::lent_memory(cx.base, config);
                }
                self.name_bundle(cx, bundle)?;
                let [work, weights] = memory;
                let model =
                    self.begin_load(cx, &Load { image: unread, has_output, work, weights })?;
                return Ok(self.enrol(model, Membership { bundle, index: None }));
            }
            BundleCall::UnloadMember { bundle, model } => {
                return self.unload_member(cx, bundle, model);
            }
            BundleCall::Close(bundle) => {
                self.name_bundle(cx, bundle)?;
                for model in self.table.values().filter(|it| it.belongs_to(bundle)) {
                    model.check_unloadable(cx);
                }
                cx.check.proceed()?;
                return Ok(loading::Effect::Bundle(Effect::Close(bundle, cx.check.site)).into());
            }
            BundleCall::Query { query, image, null } => {
                image.map_or(Ok(()), |image| check_image(cx, image))?;
                cx.base.require_descriptor(cx.check, query, ObjectKind::BundleQuery, CODE)?;
                null.map_or(Ok(()), |parameter| require_present(cx.check, false, parameter))?;
            }
        }
        cx.check.proceed().map(|()| dispatch::Effect::None)
    }

    /// A loaded bundle, or `None` for an unknown one.
    fn name_bundle(&self, cx: &mut AreaCx, id: Option<u32>) -> Step<Option<Bundle>> {
        let Some(id) = id else { return Ok(None) };
        if let Some(bundle) = self.bundles.iter().find(|it| it.id == id) {
            return Ok(Some(*bundle));
        }
        if let Some(DestroyedHandle { object, destroyed }) = cx.base.destroyed.find(bundle_key(id))
        {
            return Err(cx
                .check
                .reject(Problem::BundleUnloaded { bundle: object, unloaded: destroyed }));
        }
        match self.get(self.table.find(key_of(id))) {
            Some(model) => Err(cx.check.reject(Problem::ModelForBundle { model: model.object })),
            None => Ok(None),
        }
    }

    fn open_bundle(&mut self, cx: &mut AreaCx, variables: Option<Bytes>) -> Verdict {
        let mut loaded_in = None;
        if let Some(variables) = variables {
            own_memory(cx, variables, "memory for variables");
        } else {
            require_executor(cx.base, cx.check)?;
            let current = cx.base.find_current(cx.check, true)?;
            loaded_in = Some(current.map_err(|_| cx.check.reject(Problem::NoContext {}))?);
        }
        cx.check.proceed()?;
        // Its models take their ids before the program asks for them.
        self.ids_unknown |= loaded_in.is_some();
        let object = Object { kind: ObjectKind::Bundle, created: cx.check.site };
        let bundle = Bundle { object, id: 0, loaded_in, leak_reported: false };
        Ok(loading::Effect::Bundle(Effect::Open(bundle)).into())
    }

    fn get_member(&mut self, cx: &mut AreaCx, wanted: Membership) -> Verdict {
        let mut current = Current { context: None, device: None, since: cx.check.site };
        if let Some(Bundle { object, loaded_in, .. }) = self.name_bundle(cx, wanted.bundle)? {
            current = loaded_in
                .ok_or_else(|| cx.check.reject(Problem::NoMembersYet { bundle: object }))?;
        }
        let is_named = wanted.bundle.is_some() && wanted.index.is_some();
        let mut models = self.table.slots().filter_map(|slot| self.table.id_at(slot));
        if let Some(known) =
            models.find(|&it| is_named && self.table[it].membership == Some(wanted))
        {
            let id = self.table.key(known).map(|key| u64::from(key as u32));
            return cx.check.proceed().map(|()| give(id));
        }
        self.ids_unknown = true;
        let model = self.add_model(cx, current, &[])?;
        Ok(self.enrol(model, wanted))
    }

    fn enrol(&mut self, id: Id<Model>, membership: Membership) -> dispatch::Effect {
        let model = &mut self.table[id];
        // Its bundle's leak stands for its own.
        (model.membership, model.leak_reported) = (Some(membership), true);
        loading::Effect::Load(id).into()
    }

    fn unload_member(
        &mut self,
        cx: &mut AreaCx,
        bundle: Option<u32>,
        model: Option<u32>,
    ) -> Verdict {
        let known = self.name_bundle(cx, bundle)?;
        let found = self.find_model(cx.base, model);
        let id = found.map_err(|none| cx.check.reject(none.problem(AclCode::INVALID_PARAM)))?;
        let id = id.ok_or(Stop::NoEffect)?;
        if let Some(known) = known {
            let Model { object, membership, .. } = self.table[id];
            let may_belong = membership.is_some_and(|it| it.bundle.is_none_or(|it| it == known.id));
            cx.check
                .require(may_belong, Problem::NotMember { model: object, bundle: known.object })?;
        }
        self.begin_unload(cx, id)
    }

    /// Takes in a call that succeeded.
    pub(super) fn settle_bundle(
        &mut self,
        base: &mut Validator,
        effect: Effect,
        output: u64,
    ) -> Option<u64> {
        let (closed, site) = match effect {
            Effect::Open(bundle) => {
                // The vendor numbers bundles along with dynamic models.
                let id = u32::try_from(output).unwrap_or(self.last_dynamic.wrapping_add(1));
                self.last_dynamic = id.max(self.last_dynamic);
                base.destroyed.forget(bundle_key(id));
                self.bundles.retain(|it| it.id != id);
                self.bundles.push(Bundle { id, ..bundle });
                return Some(id.into());
            }
            Effect::Close(closed, site) => (closed, site),
        };
        // What may or may not have gone is forgotten, so that its id is an unknown one.
        for bundle in self.bundles.extract_if(.., |it| closed.is_none_or(|id| id == it.id)) {
            base.destroyed.remember(closed.map(bundle_key), bundle.object, site);
        }
        for slot in self.table.slots() {
            let Some(id) = self.table.id_at(slot) else { continue };
            let Model { object, membership, subscription, .. } = self.table[id];
            let Some(Membership { bundle, .. }) = membership else { continue };
            if self.table[id].belongs_to(closed) {
                base.destroyed.retire(&mut self.table, id, object, site);
            } else if bundle.is_none() || closed.is_none() {
                self.ids_unknown = true;
                if subscription.is_some() {
                    base.profiler.lose_sight();
                }
            } else {
                continue;
            }
            self.remove_model(base, id);
        }
        None
    }

    pub(super) fn report_bundle_leaks(&mut self, ended: Ended, site: Site, sink: &mut Sink) {
        for bundle in &mut self.bundles {
            let (context, device) =
                bundle.loaded_in.map_or((None, None), |it| (it.context, it.device));
            if let Some(what) = super::watch::ending(ended, context, device)
                && !core::mem::replace(&mut bundle.leak_reported, true)
            {
                let problem = Problem::Leak { model: bundle.object, what, ended: site };
                sink(Finding::new(problem, bundle.object.created));
            }
        }
    }
}
