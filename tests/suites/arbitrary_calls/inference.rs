//! Arbitrary calls for models, media and the profiler. Their handles all have one role, so these are kept
//! by C type, and their pointers point to something.

use std::sync::LazyLock;

use aclguard_core::internal::*;
use aclguard_hal::Side;
use aclguard_hal::table::{Function, Header, Parameter, Role};
use aclguard_tests::family_of;
use fastrand::Rng;

static FACTS: LazyLock<[Vec<Fact>; 4]> = LazyLock::new(|| {
    let (input, output) =
        (Fact::tensor(Side::Input, b"p", 64), Fact::tensor(Side::Output, b"y", 128));
    let selector = Fact::tensor(Side::Input, b"ascend_mbatch_shape_data", 8);
    let dims = [Fact::GearDim(1), Fact::GearDim(-1), Fact::gear(GearKind::Dims, [2])];
    [
        vec![input, output],
        vec![input, selector, output, Fact::gear(GearKind::Batch, [1]), Fact::Operators(500)],
        [&[selector, output], dims.as_slice()].concat(),
        vec![input, Fact::Range { least: 1, most: 1 }, output, Fact::Dynamic],
    ]
});

pub struct Inference {
    functions: Vec<Function>,
    /// The objects that calls gave out, with their C types.
    made: Vec<(&'static str, u64)>,
    /// What the latest call returns.
    returns: &'static str,
}

pub fn covers(function: Function) -> bool {
    let call = Decoder { function, args: &[], config: ConfigFile::None }.call();
    matches!(
        call,
        Call::Model(_) | Call::Descriptor(_) | Call::Profiler(_) | Call::Marker(_) | Call::Media(_)
    )
}

fn object_type(c_type: &'static str) -> &'static str {
    c_type.trim_start_matches("const ")
}

impl Inference {
    pub fn new(random: &mut Rng) -> Self {
        use Function::*;
        let area = [Header::Mdl, Header::Prof, Header::Dvpp][random.usize(..3)];
        let area_of = |it: Function| match it.signature().header {
            header @ (Header::Prof | Header::Dvpp) => header,
            _ => Header::Mdl,
        };
        let mut functions = Function::ALL.to_vec();
        functions.retain(|&it| covers(it) && area_of(it) == area && random.bool());
        let common: &[_] = if area == Header::Dvpp {
            &[
                acldvppCreateChannelDesc,
                acldvppCreateChannel,
                acldvppCreatePicDesc,
                acldvppSetPicDescData,
                acldvppSetPicDescFormat,
                acldvppSetPicDescWidth,
                acldvppSetPicDescWidthStride,
                acldvppDestroyPicDesc,
                acldvppCreateRoiConfig,
                acldvppVpcCropAndPasteAsync,
                acldvppJpegDecodeAsync,
                acldvppCreateStreamDesc,
                aclvdecCreateChannelDesc,
                aclvdecSetChannelDescCallback,
                aclvdecCreateChannel,
                aclvdecSendFrame,
            ]
        } else if area == Header::Prof {
            &[
                aclprofCreateConfig,
                aclprofStart,
                aclprofStop,
                aclprofCreateStamp,
                aclprofCreateSubscribeConfig,
                aclprofModelSubscribe,
            ]
        } else {
            &[
                aclCreateDataBuffer,
                aclmdlCreateDataset,
                aclmdlAddDatasetBuffer,
                aclmdlSetDynamicBatchSize,
                aclmdlCreateDesc,
            ]
        };
        let always = [aclmdlLoadFromFileWithMem, aclmdlExecute, aclmdlExecuteAsync];
        functions.extend([common, common, common, &always, &always].concat());
        Self { functions, made: Vec::new(), returns: "" }
    }

    /// `None` leaves the argument to the general caller.
    fn arg(&self, random: &mut Rng, parameter: &Parameter) -> Option<Arg> {
        let wanted = object_type(parameter.c_type);
        let choices: &[i64] = match (parameter.role, parameter.name) {
            _ if random.u32(..16) == 0 => return None,
            (_, "modelId" | "rangeId") if parameter.role.is_integer() => &[1, 1, 2, 3],
            (_, "length" | "configLength" | "msgLen" | "deviceNums" | "numDims" | "batchSize") => {
                &[1]
            }
            (_, "index" | "tag" | "timeInfoSwitch") if parameter.role.is_integer() => &[0, 1],
            (Role::Int, "format") => &[0, 1, 1, 5, 14],
            (Role::Int, "width" | "height" | "widthStride" | "heightStride" | "right" | "top") => {
                &[0, 15, 64, 8192, -1]
            }
            (_, "opInfoLen") => &[80, 160],
            (_, "dataTypeConfig") => &[0x80, 0x84, 0x86, 2],
            (_, "aicoreMetrics") => &[1, 7, 255],
            (_, "aicoreEvents") => &[0],
            (_, "workSize" | "weightSize") if parameter.role.is_integer() => &[32, 64],
            (role, name) if role.is_text() || matches!(name, "dims" | "attrValue") => {
                return Some(Arg::Local);
            }
            (role, _)
                if role == Role::Data
                    || role.is_handle() && family_of(role) == ObjectKind::Other =>
            {
                let made = self.made.iter().rev().filter(|(made, _)| *made == wanted).take(3);
                let &(_, base) = random.choice(made.collect::<Vec<_>>())?;
                return Some(Arg::Address { base, offset: Some(0) });
            }
            _ => return None,
        };
        random.choice(choices).map(|&value| Arg::Int(value))
    }

    pub fn call(
        &mut self,
        random: &mut Rng,
        mut other: impl FnMut(&Parameter) -> Arg,
    ) -> Call<'static> {
        let function = self.functions[random.usize(..self.functions.len())];
        let signature = function.signature();
        self.returns = signature.return_type;
        let args =
            signature.parameters.iter().map(|it| self.arg(random, it).unwrap_or_else(|| other(it)));
        let args: Vec<_> = args.collect();
        let model = match random.usize(..12) {
            0 => ModelFile::Missing,
            1 => ModelFile::Damaged(Damage::Length),
            2 | 3 => ModelFile::Unknown,
            known => ModelFile::Read(ModelContents {
                facts: &FACTS[known % 4],
                least_work: 32,
                weights: 32,
                chip: None,
            }),
        };
        let arrays: [&[i64]; 5] = [&[0], &[0], &[2], &[1, 2], &[i64::MIN, -1]];
        let seen = Pointees {
            text: Some(b"p"),
            integers: random.choice(arrays),
            value: Arg::Int(random.i64(-1..7)),
            model,
            jpeg: random
                .choice([
                    None,
                    Some(Jpeg::Frame { coding: Coding::Sequential, width: 33, height: 65535 }),
                ])
                .flatten(),
            ..Pointees::default()
        };
        Decoder { function, args: &args, config: ConfigFile::None }.call_seeing(seen)
    }

    /// What the driver gives for a call that succeeds, in place of the address `value`.
    pub fn output(&mut self, random: &mut Rng, call: &Call<'_>, value: u64) -> u64 {
        match call {
            Call::Model(_) | Call::Marker(MarkerCall::StartRange { .. }) => {
                [1, 2, 3, 0x8000_0000, u64::MAX][random.usize(..5)]
            }
            Call::Descriptor(_) | Call::Profiler(_) | Call::Marker(_) | Call::Media(_) => {
                let value = value.wrapping_add(random.u64(..2) << 20);
                self.made.push((self.returns, value));
                value
            }
            _ => value,
        }
    }
}
