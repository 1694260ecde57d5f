//! `aclmdlLoadWithConfig` and its options.

use aclguard_hal::table::known;

use super::call::{Bytes, Image, Load, ModelFile};
use super::loading::own_memory;
use super::problems::models::Problem;
use super::{Models, require_present};
use crate::validator::call::BadValue;
use crate::validator::descriptors::Descriptor;
use crate::validator::descriptors::properties::Property;
use crate::validator::descriptors::{Contents, Replaces};
use crate::validator::prelude::*;

/// An option's value and name.
type Attribute = (i64, &'static str);

macro_rules! attributes {
    ($($name:ident)*) => {$(
        const $name: Attribute = {
            let name = concat!("ACL_MDL_", stringify!($name));
            (known(name), name)
        };
    )*};
}

attributes! {
    LOAD_TYPE_SIZET PATH_PTR MEM_ADDR_PTR MEM_SIZET WEIGHT_ADDR_PTR WEIGHT_SIZET WORKSPACE_ADDR_PTR
    WORKSPACE_SIZET INPUTQ_ADDR_PTR INPUTQ_NUM_SIZET OUTPUTQ_ADDR_PTR
    OUTPUTQ_NUM_SIZET
}

const FILE: i64 = known("ACL_MDL_LOAD_FROM_FILE");
const FILE_WITH_MEM: i64 = known("ACL_MDL_LOAD_FROM_FILE_WITH_MEM");
const FILE_WITH_Q: i64 = known("ACL_MDL_LOAD_FROM_FILE_WITH_Q");
const MEM_WITH_MEM: i64 = known("ACL_MDL_LOAD_FROM_MEM_WITH_MEM");
const MEM_WITH_Q: i64 = known("ACL_MDL_LOAD_FROM_MEM_WITH_Q");

fn option(base: &Validator, config: Id<Descriptor>, (wanted, _): Attribute) -> Option<Arg> {
    base.properties.iter(base.descriptors[config].properties).find_map(|property| match property {
        Property::Setting { attribute, value } if attribute == wanted => Some(value),
        _ => None,
    })
}

fn bytes(base: &Validator, config: Id<Descriptor>, address: Attribute, size: Attribute) -> Bytes {
    Bytes {
        pointer: option(base, config, address).and_then(Arg::pointer),
        size: option(base, config, size).map_or(Some(0), Arg::size),
    }
}

/// The work memory and the weights that a configuration names.
pub(super) fn lent_memory(base: &Validator, config: Option<Id<Descriptor>>) -> [Bytes; 2] {
    [(WORKSPACE_ADDR_PTR, WORKSPACE_SIZET), (WEIGHT_ADDR_PTR, WEIGHT_SIZET)]
        .map(|(address, size)| config.map_or(Bytes::NULL, |it| bytes(base, it, address, size)))
}

impl Models<'_> {
    pub(super) fn load_with_config(
        &mut self,
        cx: &mut AreaCx,
        config: Handle,
        file: ModelFile,
        has_output: bool,
    ) -> Verdict {
        cx.check
            .require(config != Handle::Null, Problem::NullArgument { parameter: "`handle`" })?;
        let config = cx.base.name_descriptor(cx.check, config, ObjectKind::LoadConfig);
        let image = Image::File(ModelFile::Unknown);
        let mut load = Load { image, has_output, work: Bytes::NULL, weights: Bytes::NULL };
        let (Some(config), Contents::Plain) = (config, cx.base.contents_of(config)) else {
            return self.load(cx, &load);
        };
        let (base, object) = (&*cx.base, cx.base.descriptors[config].object);
        let get = |attribute| option(base, config, attribute);
        if get(PATH_PTR).is_some() {
            Image::File(file).check_opens(cx.check)?;
        }
        let mut require = |attributes: &[Attribute]| {
            attributes.iter().try_for_each(|&attribute| {
                let problem = Problem::ConfigIncomplete { config: object, option: attribute.1 };
                cx.check.require(get(attribute).is_some(), problem)
            })
        };
        require(&[LOAD_TYPE_SIZET])?;
        let Some(Arg::Int(kind)) = get(LOAD_TYPE_SIZET) else {
            if get(MEM_ADDR_PTR).is_none() {
                require(&[PATH_PTR])?;
            }
            return self.load(cx, &load);
        };
        if matches!(kind, FILE | FILE_WITH_MEM | FILE_WITH_Q) {
            require(&[PATH_PTR])?;
            load.image = Image::File(file);
        } else {
            require(&[MEM_ADDR_PTR, MEM_SIZET])?;
            load.image = Image::Memory(bytes(base, config, MEM_ADDR_PTR, MEM_SIZET));
        }
        if matches!(kind, FILE_WITH_Q | MEM_WITH_Q) {
            require(&[INPUTQ_ADDR_PTR, INPUTQ_NUM_SIZET, OUTPUTQ_ADDR_PTR, OUTPUTQ_NUM_SIZET])?;
        }
        if matches!(kind, FILE_WITH_MEM | MEM_WITH_MEM) {
            [load.work, load.weights] = lent_memory(base, Some(config));
        }
        self.load(cx, &load)
    }
}

pub(super) fn set_load_option(
    cx: &mut AreaCx,
    config: Handle,
    attribute: Option<i64>,
    value: Option<Arg>,
) -> Verdict {
    let code = Some(AclCode::INVALID_PARAM);
    let config = cx.base.require_descriptor(cx.check, config, ObjectKind::LoadConfig, code)?;
    require_present(cx.check, value.is_some(), "attrValue")?;
    let (Some(attribute), Some(value)) = (attribute, value) else {
        let contents = Some(Contents::Unknown);
        return cx.base.change_descriptor(cx.check, config, contents, Replaces::All, []);
    };
    if let (true, Arg::Int(kind)) = (attribute == LOAD_TYPE_SIZET.0, value) {
        cx.check.require((FILE..=MEM_WITH_Q).contains(&kind), Problem::LoadType { kind })?;
    }
    let setting = Property::Setting { attribute, value };
    cx.base.change_descriptor(cx.check, config, None, Replaces::Setting(attribute), [setting])
}

pub(super) fn set_external_weights(
    cx: &mut AreaCx,
    config: Handle,
    null: Option<&'static str>,
    memory: Bytes,
) -> Verdict {
    let code = AclCode::INVALID_PARAM;
    cx.base.require_descriptor(cx.check, config, ObjectKind::LoadConfig, Some(code))?;
    null.map_or(Ok(()), |parameter| require_present(cx.check, false, parameter))?;
    if let Some(size) = memory.size {
        let bad = BadValue {
            parameter: "size",
            value: size as i64,
            allowed: "a multiple of 32 above 0",
            code,
        };
        cx.check.require(size > 0 && size % 32 == 0, bad.problem())?;
    }
    own_memory(cx, memory, "weight memory");
    cx.check.proceed().map(|()| dispatch::Effect::None)
}
