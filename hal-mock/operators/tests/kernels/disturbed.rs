//! Stored calls that some bytes have disturbed, for a test and for the fuzzer in `tests/fuzz`.
//!
//! Purely random arguments are all refused, so these begin as legal.

use aclguard_operators::{
    Argument, Fault, Generation, Kernel, Memory, Refusal, Scalar, Tensor, prepare_on,
};
use serde_json::{Value, json};

use crate::calls::Case;
use crate::device::{Device, LAYOUTS, Layout, bits, describe, encode};

/// The types that are computed, as values of `aclDataType`.
const TYPES: [i32; 13] = [0, 1, 2, 3, 4, 6, 7, 8, 9, 11, 12, 27, 29];
/// These lie around the sizes at which a kernel changes its method, and at the limit.
const SIZES: [i64; 12] = [8, 9, 16, 17, 32, 33, 64, 65, 8193, 1 << 15, 1 << 27, 1 << 30];
const EXTREMES: [i64; 7] =
    [i64::MIN, i64::MIN + 1, -(1 << 31), 1 << 31, 1 << 40, 1 << 52, i64::MAX];
const FLOATS: [f64; 10] =
    [0.0, -0.0, 1.0, -1.0, 0.3, 1e-300, 1e300, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
const TEXTS: [&str; 9] = ["", "_", "BSH", "BSND", "BNSD", "BNSD_BSND", "TND", "none", "tanh"];

/// A call with more elements is only prepared, since it may rightly take gigabytes.
const MOST_ELEMENTS: i64 = 1 << 16;
/// These rightly work on each pair of elements of two tensors, of which they get at most so many.
const QUADRATIC: [&str; 4] = ["Attention", "Convolution", "IndexPut", "Pool"];
const MOST_PAIRS: i64 = 1 << 21;
/// How often an argument is given the shape that a refusal asks for.
const MOST_REPAIRS: usize = 6;

/// Reads bytes as decisions. After the last byte, each is the first of its options.
struct Choices<'a>(&'a [u8]);

impl Choices<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.0.split_off_first().map_or(0, |byte| usize::from(*byte) % count.max(1))
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn size(&mut self) -> i64 {
        if self.below(4) == 3 { self.pick(&SIZES) } else { self.below(8) as i64 }
    }

    fn integer(&mut self) -> i64 {
        match self.below(8) {
            0..5 => self.size(),
            5 | 6 => -self.size(),
            _ => self.pick(&EXTREMES),
        }
    }

    fn data_type(&mut self) -> i32 {
        if self.below(8) == 7 { self.below(32) as i32 - 1 } else { self.pick(&TYPES) }
    }

    fn number(&mut self) -> Value {
        if self.below(2) == 0 {
            json!(self.integer())
        } else {
            json!(self.pick(&FLOATS).to_string())
        }
    }

    fn change_list(&mut self, values: &mut Vec<i64>) {
        match (self.below(8), self.below(values.len())) {
            (0..4, at) if at < values.len() => values[at] = self.integer(),
            (4, at) if at < values.len() => drop(values.remove(at)),
            (5, _) => values.clear(),
            (6, at) => values.insert(at, self.integer()),
            _ => values.push(self.integer()),
        }
    }

    fn change_scalar(&mut self, scalar: &mut Scalar) {
        if self.below(2) == 1 {
            scalar.data_type = self.data_type();
        }
        scalar.bytes = encode(scalar.data_type, &self.number());
    }
}

/// What became of a call that no kernel mishandled.
pub enum Outcome {
    Refused,
    TooLarge,
    /// An index or a divisor was wrong.
    Stopped,
    Finished,
}

/// A call whose tensors have no storage yet. The address of each is its index in `values`.
#[derive(Clone, Debug)]
pub struct Draft {
    name: String,
    arguments: Vec<Argument>,
    /// The elements of each tensor, which repeat to fill it.
    values: Vec<Vec<Value>>,
    generation: Generation,
}

fn tensors_mut(argument: &mut Argument) -> &mut [Tensor] {
    match argument {
        Argument::Tensor(tensor) => std::slice::from_mut(tensor),
        Argument::Tensors(tensors) => tensors,
        _ => &mut [],
    }
}

/// Whether the shape is legal, and so small that nothing overflows in laying it out.
fn is_modest(dims: &[i64]) -> bool {
    let count = dims.iter().fold(1_i64, |count, &dim| count.saturating_mul(dim.max(1)));
    dims.iter().all(|dim| *dim >= 0) && count <= 1 << 40
}

fn lay_out(tensor: &mut Tensor, layout: Layout) {
    if is_modest(&tensor.dims) {
        let Tensor { strides, offset, .. } = describe(tensor.data_type, &tensor.dims, layout);
        (tensor.strides, tensor.offset) = (strides, offset);
    }
}

fn reshape(tensor: &mut Tensor, change: impl FnOnce(&mut Vec<i64>)) {
    let old = tensor.dims.clone();
    change(&mut tensor.dims);
    if tensor.dims != old {
        tensor.strides.clear();
    }
}

fn replace<T: Copy + PartialEq>(values: &mut [T], old: T, new: T) {
    values.iter_mut().filter(|value| **value == old).for_each(|value| *value = new);
}

impl Draft {
    pub fn new(case: &Case) -> Self {
        let members = case.arguments.iter().flat_map(|argument| {
            argument["list"].as_array().map_or(std::slice::from_ref(argument), Vec::as_slice)
        });
        let tensors = members.filter(|member| member["dims"].is_array());
        let mut draft = Self {
            name: case.name.clone(),
            arguments: case.place(|| Layout::Contiguous).arguments,
            values: tensors.map(|it| it["in"].as_array().cloned().unwrap_or_default()).collect(),
            generation: Generation::default(),
        };
        draft.tensors_mut().zip(0..).for_each(|(tensor, index)| tensor.address = index);
        draft
    }

    fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.arguments.iter().flat_map(Argument::tensors)
    }

    fn tensors_mut(&mut self) -> impl Iterator<Item = &mut Tensor> {
        self.arguments.iter_mut().flat_map(tensors_mut)
    }

    /// Makes the changes that the bytes stand for.
    pub fn disturbed(&self, bytes: &[u8]) -> Self {
        let (mut draft, mut choices) = (self.clone(), Choices(bytes));
        while !choices.0.is_empty() {
            match choices.below(16) {
                0..6 => draft.change_all(&mut choices),
                6..11 => draft.change_tensor(&mut choices),
                11..15 => draft.change_attribute(&mut choices),
                _ => draft.change_signature(&mut choices),
            }
        }
        for _ in 0..MOST_REPAIRS {
            if draft.repair().is_none() {
                break;
            }
        }
        draft
    }

    /// Changes a size or a type wherever it occurs, which keeps many calls legal.
    fn change_all(&mut self, choices: &mut Choices<'_>) {
        let at = choices.below(self.tensors().count());
        let Some(model) = self.tensors().nth(at).cloned() else { return };
        match (choices.below(8), model.dims.get(choices.below(model.dims.len()))) {
            (kind @ 0..4, Some(&old)) => {
                let new = choices.size();
                self.tensors_mut().for_each(|it| reshape(it, |dims| replace(dims, old, new)));
                // Some attributes repeat a size.
                for argument in self.arguments.iter_mut().filter(|_| kind >= 2) {
                    match argument {
                        Argument::Integers(values) => replace(values, old, new),
                        Argument::Integer(value) if *value == old => *value = new,
                        _ => {}
                    }
                }
            }
            (0..5, _) => {
                let mut new = model.dims.clone();
                choices.change_list(&mut new);
                for tensor in self.tensors_mut().filter(|it| it.dims == model.dims) {
                    reshape(tensor, |dims| dims.clone_from(&new));
                }
            }
            (5 | 6, _) => {
                let new = choices.data_type();
                for tensor in self.tensors_mut().filter(|it| it.data_type == model.data_type) {
                    tensor.data_type = new;
                }
            }
            _ => self.tensors_mut().for_each(|it| lay_out(it, choices.pick(&LAYOUTS))),
        }
    }

    fn change_tensor(&mut self, choices: &mut Choices<'_>) {
        let at = choices.below(self.tensors().count());
        let Some(tensor) = self.arguments.iter_mut().flat_map(tensors_mut).nth(at) else { return };
        match choices.below(12) {
            0 | 1 => reshape(tensor, |dims| choices.change_list(dims)),
            2..6 => {
                if tensor.strides.is_empty() {
                    lay_out(tensor, choices.pick(&LAYOUTS));
                }
                choices.change_list(&mut tensor.strides);
            }
            6 => tensor.offset = choices.integer(),
            7 => tensor.data_type = choices.data_type(),
            8 => tensor.format = choices.pick(&[-1, 0, 1, 3, 27, 29]),
            9 => self.values[tensor.address as usize] = vec![choices.number()],
            _ => {
                let values = &mut self.values[tensor.address as usize];
                values.insert(choices.below(values.len()), choices.number());
            }
        }
    }

    fn change_attribute(&mut self, choices: &mut Choices<'_>) {
        let is_attribute = |it: &&mut Argument| !matches!(it, Argument::Tensor(_) | Argument::Null);
        let at = choices.below(self.arguments.iter_mut().filter(is_attribute).count());
        match self.arguments.iter_mut().filter(is_attribute).nth(at) {
            Some(Argument::Integer(value)) => *value = choices.integer(),
            Some(Argument::Integers(values)) => choices.change_list(values),
            Some(Argument::Float(value)) => *value = choices.pick(&FLOATS),
            Some(Argument::Text(text)) => *text = choices.pick(&TEXTS).into(),
            Some(Argument::Scalar(scalar)) => choices.change_scalar(scalar),
            Some(Argument::Scalars(all)) => all.iter_mut().for_each(|it| choices.change_scalar(it)),
            Some(Argument::Bools(flags)) => {
                *flags = (0..choices.pick(&[3, 3, 0, 4])).map(|_| choices.below(2) == 1).collect();
            }
            Some(Argument::Tensors(all)) => match choices.below(all.len() + 1) {
                at if at < all.len() => all.push(all[at].clone()),
                _ => drop(all.pop()),
            },
            _ => {}
        }
    }

    fn change_signature(&mut self, choices: &mut Choices<'_>) {
        let at = choices.below(self.arguments.len());
        match choices.below(8) {
            0..3 => self.arguments[at] = Argument::Null,
            3 | 4 => {
                self.arguments[at] = self.arguments[choices.below(self.arguments.len())].clone();
            }
            5 => self.arguments[at] = Argument::Integers(vec![choices.integer()]),
            6 => self.arguments.truncate(at.max(1)),
            _ => self.generation = Generation::Ascend950,
        }
    }

    fn prepare(&self) -> Result<Kernel, Refusal> {
        prepare_on(self.generation, &self.name, &self.arguments)
    }

    /// Gives a tensor the shape that a refusal asks for. Otherwise hardly any new stride, padding
    /// or axis would fit the output, and reach the kernel.
    fn repair(&mut self) -> Option<()> {
        let Err(Refusal::Invalid { argument, why }) = self.prepare() else { return None };
        let (has, needs) = why.strip_prefix("has shape ")?.split_once(", and needs ")?;
        let [has, needs] = [has, needs].map(|dims| serde_json::from_str::<Vec<i64>>(dims).ok());
        let (has, needs) = (has?, needs?);
        let tensors = tensors_mut(self.arguments.get_mut(argument)?);
        reshape(tensors.iter_mut().find(|tensor| tensor.dims == has)?, |dims| *dims = needs);
        Some(())
    }

    /// Whether the tensors stay small when broadcast together. An empty one must cost nothing.
    fn is_small(&self) -> bool {
        let (mut largest, mut counts) = (Vec::new(), Vec::new());
        for tensor in self.tensors().filter(|tensor| !tensor.dims.contains(&0)) {
            counts.push(tensor.dims.iter().copied().fold(1, i64::saturating_mul));
            largest.resize(largest.len().max(tensor.dims.len()), 1);
            for (most, &dim) in largest.iter_mut().zip(tensor.dims.iter().rev()) {
                *most = dim.max(*most);
            }
        }
        counts.sort_unstable();
        let pairs = counts.into_iter().rev().take(2).fold(1, i64::saturating_mul);
        largest.into_iter().fold(1, i64::saturating_mul) <= MOST_ELEMENTS
            && (pairs <= MOST_PAIRS || !QUADRATIC.iter().any(|it| self.name.contains(it)))
    }

    /// Gives a tensor a storage and returns its address, unless its elements lie too far apart.
    fn place(&self, tensor: &Tensor, device: &mut Device) -> Option<u64> {
        let mut tensor = tensor.clone();
        is_modest(&tensor.dims).then_some(())?;
        if tensor.dims.contains(&0) {
            return Some(0);
        }
        if tensor.strides.is_empty() {
            tensor.strides = describe(tensor.data_type, &tensor.dims, Layout::Contiguous).strides;
        }
        let steps = tensor.dims.iter().zip(&tensor.strides);
        let steps = steps.map(|(dim, stride)| stride.saturating_mul(dim - 1));
        let reach = steps
            .clone()
            .chain([tensor.offset])
            .map(i64::unsigned_abs)
            .fold(0, u64::saturating_add);
        (reach <= 4 * MOST_ELEMENTS as u64).then_some(())?;
        // The storage begins at the lowest element, or a whole byte before it.
        let shift = (1 - tensor.offset - steps.map(|step| step.min(0)).sum::<i64>()) & !1;
        tensor.offset += shift;
        let count = tensor.dims.iter().product::<i64>() as usize;
        let values = self.values[tensor.address as usize].iter().cycle().take(count);
        let distance = shift * bits(tensor.data_type) as i64 / 8;
        let placed = device.place(tensor, &Vec::from_iter(values.cloned()));
        placed.address.checked_add_signed(distance)
    }

    /// Prepares and runs the call, and panics if a kernel mishandles it.
    pub fn attempt(&self) -> Outcome {
        let kernel = match self.prepare() {
            Ok(kernel) => kernel,
            Err(refusal) => {
                assert!(!refusal.to_string().is_empty());
                return Outcome::Refused;
            }
        };
        if !self.is_small() {
            return Outcome::TooLarge;
        }
        let (mut device, count) = (Device::default(), kernel.addresses().len());
        // Wrong addresses may stop a kernel, but no more than that.
        for address in [0, u64::MAX] {
            assert_ne!(kernel.run(&mut device, &vec![address; count]), Err(Fault::OutOfMemory));
        }
        let addresses: Option<Vec<_>> =
            self.tensors().map(|tensor| self.place(tensor, &mut device)).collect();
        let result = match addresses {
            Some(addresses) => kernel.run(&mut device, &addresses),
            None => kernel.run(&mut Zeros, &vec![1 << 62; count]),
        };
        match result {
            Ok(()) => Outcome::Finished,
            Err(Fault::Index { .. } | Fault::DivisionByZero) => Outcome::Stopped,
            // Every tensor is small and has its elements, so this is the kernel's own mistake.
            Err(fault) => panic!("{}: {fault}", self.name),
        }
    }
}

/// A memory that has every address, for views whose elements lie far apart.
struct Zeros;

impl Memory for Zeros {
    fn read(&mut self, _: u64, bytes: &mut [u8]) -> bool {
        bytes.fill(0);
        true
    }

    fn write(&mut self, _: u64, _: &[u8]) -> bool {
        true
    }
}
