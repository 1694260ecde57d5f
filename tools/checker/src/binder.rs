//! Binds a call's arguments by its row: which pointers the validator looks behind, and what for.
//!
//! The layer feeds it from the program's memory, and the readers from their variables.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use aclguard_core::internal::{
    Arg, BundleCall, Call, ConfigFile, Decoder, ITEM_FIELDS, Image, Jpeg, KernelKind, ModelCall,
    ModelFile, Operand, Pointees,
};
use aclguard_hal::IoDims;
use aclguard_hal::table::hccl::{Item, ROOT_INFO_BYTES};
use aclguard_hal::table::{Action, Function, Number, ObjectKind, Role, Signature, known};
use rustc_hash::FxHashMap;

use crate::model::Model;
use crate::rank_table::RankTable;

const MOST_INTEGERS: u64 = 1024;
/// A trace's line has room for this many names.
const MOST_HANDLES: u64 = 2048;
/// The profiler refuses more devices than this without reading them.
const MOST_PROFILED_DEVICES: u64 = 64;
/// A trace's line has room for four lists of this many counts.
const MOST_RANKS: u64 = 512;
const PATH_OPTION: i64 = known("ACL_MDL_PATH_PTR");
const MEMORY_OPTIONS: [i64; 3] = [
    known("ACL_MDL_MEM_ADDR_PTR"),
    known("ACL_MDL_WEIGHT_ADDR_PTR"),
    known("ACL_MDL_WORKSPACE_ADDR_PTR"),
];

/// The type of a value behind a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stored {
    /// An integer of this many bytes.
    Int(u64),
    Address,
    /// The address of a string.
    Text,
}

/// What one call's arguments point to. Each method gives `None` where the front cannot tell.
pub trait Reader {
    fn text(&mut self, index: usize) -> Option<Vec<u8>>;

    /// `count` is `None` if the call's length is unknown or too large.
    fn integers(&mut self, index: usize, element: Number, count: Option<u64>) -> Option<Vec<i64>>;

    fn handles(&mut self, index: usize, count: Option<u64>) -> Option<Vec<Arg>>;

    /// The dimensions in an `aclmdlIODims`.
    fn dims(&mut self, index: usize) -> Option<Vec<i64>>;

    /// The value, and the string if it is the address of one.
    fn value(&mut self, index: usize, stored: Stored) -> Option<(Arg, Option<Vec<u8>>)>;

    /// A number by which later calls find the variable that the argument points to.
    fn variable(&mut self, index: usize) -> Option<u64>;

    /// The file descriptor that is in such a variable now.
    fn descriptor(&mut self, variable: u64) -> Option<i64>;

    fn jpeg(&mut self, index: usize) -> Option<Jpeg>;

    fn config(&mut self, path: &[u8]) -> ConfigFile;

    fn model(&mut self, path: &[u8]) -> Option<Arc<Model>>;

    /// A number that stands for the bytes of an `HcclRootInfo`.
    fn root_info(&mut self, index: usize) -> Option<Arg>;

    fn rank_table(&mut self, path: &[u8]) -> Option<RankTable>;

    /// The number of ranks of a communicator. A front whose arrays have a length need not know it.
    fn rank_count(&mut self, _comm: Arg) -> Option<u64> {
        None
    }

    /// The fields of each `HcclSendRecvItem`, one after the other.
    fn items(&mut self, index: usize, count: Option<u64>) -> Option<Vec<Arg>> {
        self.handles(index, count.map(|count| count * ITEM_FIELDS.len() as u64))
    }
}

/// What lies behind one call's pointers.
#[derive(Default)]
pub struct Bound {
    pub text: Option<Vec<u8>>,
    pub integers: Option<Vec<i64>>,
    pub strides: Option<Vec<i64>>,
    /// The members of a new list, or a single operator's input buffers.
    pub handles: Option<Vec<Arg>>,
    pub outputs: Option<Vec<Arg>>,
    /// What a launch uses besides its tensors or data buffers.
    pub operands: Vec<Operand>,
    pub kernel: Option<KernelKind>,
    /// An option's value or a capture mode.
    pub value: Option<Arg>,
    /// The string that the value is the address of.
    pub value_text: Option<Vec<u8>>,
    /// The variable of a subscription's file descriptor.
    pub variable: Option<u64>,
    pub descriptor: Option<i64>,
    pub model: Option<Arc<Model>>,
    pub jpeg: Option<Jpeg>,
    config: Option<ConfigFile>,
}

impl Bound {
    pub fn decode(&self, function: Function, args: &[Arg]) -> Call<'_> {
        let config = self.config.unwrap_or(ConfigFile::Unknown);
        Decoder { function, args, config }.call_seeing(Pointees {
            text: self.text.as_deref(),
            integers: self.integers.as_deref(),
            strides: self.strides.as_deref(),
            handles: self.handles.as_deref(),
            outputs: self.outputs.as_deref(),
            operands: &self.operands,
            kernel: self.kernel,
            value: self.value.or(self.descriptor.map(Arg::Int)).unwrap_or_default(),
            model: self.model.as_deref().map_or(ModelFile::Unknown, Model::file),
            jpeg: self.jpeg,
        })
    }
}

/// Whether the call loads a model of which nothing is known.
pub fn loads_unknown_model(call: &Call<'_>) -> bool {
    match call {
        Call::Model(ModelCall::Load(load)) => {
            matches!(load.image, Image::File(ModelFile::Unknown) | Image::Memory(_))
        }
        Call::Model(ModelCall::LoadWithConfig { file, .. }) => matches!(file, ModelFile::Unknown),
        Call::Model(ModelCall::Bundle(
            BundleCall::GetMember { .. } | BundleCall::LoadMember { .. },
        )) => true,
        _ => false,
    }
}

/// A finding is plain data, so its text must last. Each text is kept once.
pub fn lasting(text: &str) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = texts.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
    texts.insert(kept);
    kept
}

/// Whether the binder has anything to do for this function.
pub fn has_pointees(signature: &Signature) -> bool {
    use Role::*;
    let points = |role: Role| {
        role.is_text()
            || matches!(role, Integers | Dims | Exchanges | LoadOption | Descriptor | Jpeg)
            || matches!(role, Members(_) | InputBuffers | OutputBuffers)
            || matches!(role, RootInfo | PerRank | PerPair | Transfers)
            || matches!(role.kind(), Some(ObjectKind::LoadConfig | ObjectKind::SubscribeConfig))
    };
    signature.action == Action::Executes || signature.find(points).is_some()
}

/// The bytes behind a pointer that the binder reads.
#[derive(Clone, Copy)]
pub enum Extent {
    /// A C string.
    Text,
    Fixed(u16),
    /// As many elements of `bytes` as the argument at `count` says, or none if that is over `most`.
    Array {
        count: u8,
        bytes: u8,
        most: u16,
    },
}

/// The longest array that is read for a parameter.
fn most_elements(function: Function, role: Role) -> u64 {
    match role {
        Role::Integers if function == Function::aclprofCreateConfig => MOST_PROFILED_DEVICES,
        Role::Integers | Role::Strides => MOST_INTEGERS,
        Role::Transfers => MOST_HANDLES / ITEM_FIELDS.len() as u64,
        _ => MOST_HANDLES,
    }
}

/// What [`Binder::bind`] reads behind each parameter. `None` if that depends on more than the call's
/// own arguments, or includes a file.
pub fn extents(function: Function) -> Option<Vec<(usize, Extent)>> {
    use Role::*;
    let mut extents = Vec::new();
    for (index, parameter) in function.signature().parameters.iter().enumerate() {
        let most = most_elements(function, parameter.role) as u16;
        let array = |bytes| parameter.count.map(|count| Extent::Array { count, bytes, most });
        let extent = match parameter.role {
            ModelPath | ConfigPath | RankTable | LoadOption | Jpeg | PerRank | PerPair => {
                return None;
            }
            Uses(ObjectKind::SubscribeConfig | ObjectKind::LoadConfig) => return None,
            Text => Some(Extent::Text),
            Integers | Strides => array(parameter.number().bytes),
            Members(_) => array(8).or(Some(Extent::Fixed(8))),
            InputBuffers | OutputBuffers => array(8),
            Transfers => array(size_of::<Item>() as u8),
            Dims => Some(Extent::Fixed(size_of::<IoDims>() as u16)),
            RootInfo => Some(Extent::Fixed(ROOT_INFO_BYTES as u16)),
            Exchanges => Some(Extent::Fixed(4)),
            _ => None,
        };
        extents.extend(extent.map(|extent| (index, extent)));
    }
    Some(extents)
}

/// Remembers what configurations point to, because the validator holds no text.
#[derive(Default)]
pub struct Binder {
    /// The path in each load configuration.
    paths: FxHashMap<u64, Vec<u8>>,
    /// The variable that each subscription's configuration points to.
    variables: FxHashMap<u64, u64>,
}

fn handle(args: &[Arg], index: usize) -> Option<u64> {
    if let Arg::Address { base, .. } = *args.get(index)? { Some(base) } else { None }
}

/// An operation's arrays, cut to one length and joined.
fn counts_and_offsets(
    signature: &Signature,
    args: &[Arg],
    reader: &mut dyn Reader,
) -> Option<Vec<i64>> {
    let comm = signature.position(Role::Uses(ObjectKind::Communicator))?;
    let ranks = reader.rank_count(*args.get(comm)?).filter(|&it| it <= MOST_RANKS);
    let mut lists = Vec::new();
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let count = match parameter.role {
            Role::PerRank => ranks,
            Role::PerPair => ranks.map(|it| it * it).filter(|&it| it <= MOST_INTEGERS),
            _ => continue,
        };
        lists.push(reader.integers(index, parameter.number(), count)?);
    }
    let length = lists.iter().map(Vec::len).min()?;
    Some(lists.iter().flat_map(|list| &list[..length]).copied().collect())
}

impl Binder {
    /// `bound` must be empty. It is large, so it is filled where it lies.
    pub fn bind(
        &self,
        function: Function,
        args: &[Arg],
        reader: &mut dyn Reader,
        bound: &mut Bound,
    ) {
        let number = |index: usize| args.get(index).and_then(|arg| arg.size());
        for (index, parameter) in function.signature().parameters.iter().enumerate() {
            if parameter.role.is_text() {
                bound.text = reader.text(index);
            }
            let count = parameter.count.and_then(|at| number(at.into()));
            let count = count.filter(|&it| it <= most_elements(function, parameter.role));
            match parameter.role {
                Role::ModelPath => {
                    bound.model = bound.text.as_ref().and_then(|it| reader.model(it))
                }
                Role::ConfigPath => {
                    bound.config = match bound.text.as_deref() {
                        None if number(index) != Some(0) => None,
                        None | Some([]) => Some(ConfigFile::None),
                        Some(path) => Some(reader.config(path)),
                    }
                }
                Role::Integers => {
                    bound.integers = reader.integers(index, parameter.number(), count)
                }
                Role::Strides => bound.strides = reader.integers(index, parameter.number(), count),
                Role::Members(_) if parameter.count.is_none() => {
                    bound.handles = reader.handles(index, Some(1))
                }
                Role::RootInfo => bound.value = reader.root_info(index),
                Role::RankTable => {
                    let table = bound.text.as_ref().and_then(|it| reader.rank_table(it));
                    bound.value = table.map(|it| Arg::Int(it.id as i64));
                    bound.integers = table.map(|it| vec![it.size.into()]);
                }
                Role::Transfers => bound.handles = reader.items(index, count),
                Role::PerRank | Role::PerPair
                    if function.signature().position(parameter.role) == Some(index) =>
                {
                    bound.integers = counts_and_offsets(function.signature(), args, reader)
                }
                Role::Members(_) | Role::InputBuffers => {
                    bound.handles = reader.handles(index, count)
                }
                Role::OutputBuffers => bound.outputs = reader.handles(index, count),
                Role::Reads(kind) | Role::Writes(kind)
                    if function.signature().action == Action::Executes =>
                {
                    let (arg, write) = (
                        args.get(index).copied().unwrap_or_default(),
                        parameter.role == Role::Writes(kind),
                    );
                    match kind {
                        ObjectKind::DataBuffer if write => bound.outputs = Some(vec![arg]),
                        ObjectKind::DataBuffer => bound.handles = Some(vec![arg]),
                        _ => bound.operands.extend(arg.pointer().map(|pointer| Operand {
                            pointer,
                            size: None,
                            write,
                        })),
                    }
                }
                Role::Dims => bound.integers = reader.dims(index),
                Role::Exchanges => bound.value = reader.value(index, Stored::Int(4)).map(|it| it.0),
                Role::LoadOption => {
                    let stored = match (number(index - 1).map(|it| it as i64), number(index + 1)) {
                        (Some(PATH_OPTION), Some(8) | None) => Stored::Text,
                        (Some(option), Some(8)) if MEMORY_OPTIONS.contains(&option) => {
                            Stored::Address
                        }
                        (_, size) => Stored::Int(size.unwrap_or(8)),
                    };
                    let (value, text) = reader.value(index, stored).unzip();
                    (bound.value, bound.value_text) = (value, text.flatten());
                }
                Role::Descriptor => bound.variable = reader.variable(index),
                Role::Jpeg => bound.jpeg = reader.jpeg(index),
                Role::Uses(ObjectKind::SubscribeConfig) => {
                    bound.variable =
                        handle(args, index).and_then(|it| self.variables.get(&it).copied());
                    bound.descriptor = bound.variable.and_then(|it| reader.descriptor(it));
                }
                Role::Uses(ObjectKind::LoadConfig)
                    if function == Function::aclmdlLoadWithConfig =>
                {
                    let path = handle(args, index).and_then(|it| self.paths.get(&it));
                    bound.model = path.and_then(|path| reader.model(path));
                }
                _ => {}
            }
        }
    }

    /// Whether [`follow`](Self::follow) has anything to do for this function.
    pub fn follows(signature: &Signature) -> bool {
        use ObjectKind::{LoadConfig, SubscribeConfig};
        use Role::*;
        let is_followed =
            |role| matches!(role, LoadOption | Descriptor | Releases(LoadConfig | SubscribeConfig));
        signature.find(is_followed).is_some()
    }

    /// Takes in a call that succeeded. `output` is the object that it created.
    pub fn follow(&mut self, function: Function, args: &[Arg], bound: &Bound, output: Option<u64>) {
        let first = handle(args, 0).unwrap_or(0);
        for parameter in function.signature().parameters {
            match parameter.role {
                Role::LoadOption if args.get(1) == Some(&Arg::Int(PATH_OPTION)) => {
                    self.paths.remove(&first);
                    self.paths.extend(bound.value_text.clone().map(|path| (first, path)));
                }
                Role::Descriptor => self.variables.extend(output.zip(bound.variable)),
                Role::Releases(ObjectKind::LoadConfig) => _ = self.paths.remove(&first),
                Role::Releases(ObjectKind::SubscribeConfig) => _ = self.variables.remove(&first),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Notes the bytes that are read behind each argument. `None` stands for a file, or for what the
    /// arguments alone do not tell.
    struct Spy(Option<Vec<(usize, u64)>>);

    impl Spy {
        fn note<T>(&mut self, index: usize, bytes: Option<u64>) -> Option<T> {
            self.0.iter_mut().zip(bytes).for_each(|(all, bytes)| all.push((index, bytes)));
            None
        }

        fn give_up<T>(&mut self) -> Option<T> {
            self.0.take().and(None)
        }
    }

    impl Reader for Spy {
        fn text(&mut self, index: usize) -> Option<Vec<u8>> {
            self.note(index, Some(0)).or(Some(b"path".to_vec()))
        }

        fn integers(&mut self, index: usize, it: Number, count: Option<u64>) -> Option<Vec<i64>> {
            self.note(index, count.map(|count| count * u64::from(it.bytes)))
        }

        fn handles(&mut self, index: usize, count: Option<u64>) -> Option<Vec<Arg>> {
            self.note(index, count.map(|count| count * 8))
        }

        fn items(&mut self, index: usize, count: Option<u64>) -> Option<Vec<Arg>> {
            self.note(index, count.map(|count| count * size_of::<Item>() as u64))
        }

        fn dims(&mut self, index: usize) -> Option<Vec<i64>> {
            self.note(index, Some(size_of::<IoDims>() as u64))
        }

        fn value(&mut self, index: usize, stored: Stored) -> Option<(Arg, Option<Vec<u8>>)> {
            if let Stored::Int(bytes) = stored {
                self.note(index, Some(bytes))
            } else {
                self.give_up()
            }
        }

        fn root_info(&mut self, index: usize) -> Option<Arg> {
            self.note(index, Some(ROOT_INFO_BYTES as u64))
        }

        fn variable(&mut self, _: usize) -> Option<u64> {
            None
        }

        fn descriptor(&mut self, _: u64) -> Option<i64> {
            self.give_up()
        }

        fn jpeg(&mut self, _: usize) -> Option<Jpeg> {
            self.give_up()
        }

        fn config(&mut self, _: &[u8]) -> ConfigFile {
            self.give_up().unwrap_or(ConfigFile::Unknown)
        }

        fn model(&mut self, _: &[u8]) -> Option<Arc<Model>> {
            self.give_up()
        }

        fn rank_table(&mut self, _: &[u8]) -> Option<RankTable> {
            self.give_up()
        }

        fn rank_count(&mut self, _: Arg) -> Option<u64> {
            self.give_up()
        }
    }

    #[test]
    fn the_extents_are_exactly_what_is_read() {
        for (&function, number) in
            Function::ALL.iter().flat_map(|it| [3, 100, 1500].map(|n| (it, n)))
        {
            let Some(extents) = extents(function) else { continue };
            let bytes = |(index, extent)| match extent {
                Extent::Text => Some((index, 0)),
                Extent::Fixed(bytes) => Some((index, bytes.into())),
                Extent::Array { bytes, most, .. } => {
                    (number <= most).then(|| (index, u64::from(number) * u64::from(bytes)))
                }
            };
            let arg = |it: &aclguard_hal::table::Parameter| match it.role.is_integer() {
                true => Arg::Int(number.into()),
                false => Arg::Address { base: 1, offset: Some(0) },
            };
            let args: Vec<_> = function.signature().parameters.iter().map(arg).collect();
            let binder = Binder {
                paths: FxHashMap::from_iter([(1, b"path".to_vec())]),
                variables: FxHashMap::from_iter([(1, 2)]),
            };
            let mut spy = Spy(Some(Vec::new()));
            binder.bind(function, &args, &mut spy, &mut Bound::default());
            assert_eq!(
                spy.0,
                Some(extents.into_iter().filter_map(bytes).collect()),
                "{function:?}"
            );
        }
    }
}
