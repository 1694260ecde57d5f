//! A device memory that knows which bytes are elements, and the tensors that lie in it.

use aclguard_operators::{Memory, Tensor};
use half::{bf16, f16};
use serde_json::Value;

pub const F32: i32 = 0;
pub const F16: i32 = 1;
pub const I8: i32 = 2;
pub const I32: i32 = 3;
pub const U8: i32 = 4;
pub const I16: i32 = 6;
pub const U16: i32 = 7;
pub const U32: i32 = 8;
pub const F64: i32 = 11;
pub const BOOL: i32 = 12;
pub const BF16: i32 = 27;
pub const I4: i32 = 29;

/// How the elements of a tensor lie in its storage.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Contiguous,
    /// The first dimension is the innermost, and the view begins at an odd offset.
    Transposed,
    /// There is a gap after each element, and a further one after each row.
    Gapped,
}

pub const LAYOUTS: [Layout; 3] = [Layout::Contiguous, Layout::Transposed, Layout::Gapped];

/// An address has the number of its storage in the high half.
#[derive(Default)]
pub struct Device {
    /// A byte that is no part of an element is `None`, and any access to it fails.
    storages: Vec<Vec<Option<u8>>>,
    /// The address of each storage that was written.
    pub written: Vec<u64>,
    pub bytes_moved: usize,
}

pub fn bits(data_type: i32) -> usize {
    match data_type {
        I4 => 4,
        I8 | U8 | BOOL => 8,
        F16 | BF16 | I16 | U16 => 16,
        F32 | I32 | U32 => 32,
        _ => 64,
    }
}

/// JSON has no infinity and no NaN, so those are strings.
pub fn float(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}

pub fn encode(data_type: i32, value: &Value) -> [u8; 8] {
    let bits: u64 = match data_type {
        F16 => f16::from_f64(float(value)).to_bits().into(),
        BF16 => bf16::from_f64(float(value)).to_bits().into(),
        F32 => (float(value) as f32).to_bits().into(),
        F64 => float(value).to_bits(),
        _ => value.as_i64().unwrap_or_else(|| float(value) as i64) as u64,
    };
    bits.to_le_bytes()
}

/// The first bit of each element, in row-major order.
fn places(tensor: &Tensor) -> Vec<usize> {
    if tensor.dims.contains(&0) {
        return Vec::new();
    }
    let mut places = vec![tensor.offset];
    for (&dim, &stride) in tensor.dims.iter().zip(&tensor.strides) {
        places =
            places.iter().flat_map(|start| (0..dim).map(move |at| start + at * stride)).collect();
    }
    places.into_iter().map(|place| place as usize * bits(tensor.data_type)).collect()
}

/// A tensor that has no storage yet.
pub fn describe(data_type: i32, dims: &[i64], layout: Layout) -> Tensor {
    let mut axes: Vec<_> = (0..dims.len()).collect();
    let (offset, mut stride, gap) = match layout {
        Layout::Contiguous => (0, 1, 0),
        Layout::Transposed => (3, 1, 0),
        Layout::Gapped => (2, 2, 1),
    };
    if !matches!(layout, Layout::Transposed) {
        axes.reverse();
    }
    let mut strides = vec![0; dims.len()];
    for axis in axes {
        strides[axis] = stride;
        stride = stride * dims[axis] + gap;
    }
    let (dims, storage_dims) = (dims.to_vec(), vec![offset + stride]);
    Tensor { data_type, dims, strides, offset, format: 2, storage_dims, address: 0 }
}

impl Device {
    /// Gives a tensor a storage. Elements beyond `values` hold a pattern that no case expects.
    pub fn place(&mut self, tensor: Tensor, values: &[Value]) -> Tensor {
        let (places, bits) = (places(&tensor), bits(tensor.data_type));
        let mut storage = vec![None; places.iter().max().map_or(0, |last| last / 8 + 8)];
        for (at, place) in places.into_iter().enumerate() {
            let bytes = values.get(at).map_or([0x5a; 8], |value| encode(tensor.data_type, value));
            if bits == 4 {
                *storage[place / 8].get_or_insert(0) |= (bytes[0] & 15) << (place % 8);
            }
            for (byte, value) in storage[place / 8..][..bits / 8].iter_mut().zip(bytes) {
                *byte = Some(value);
            }
        }
        self.storages.push(storage);
        Tensor { address: (self.storages.len() as u64) << 32, ..tensor }
    }

    /// The elements of a tensor. Floats are exact, since they print as `f64`.
    pub fn elements(&mut self, tensor: &Tensor) -> Vec<Value> {
        let size = bits(tensor.data_type) / 8;
        let number = |x: f64| if x.is_finite() { Value::from(x) } else { x.to_string().into() };
        let element = |place: usize| {
            let mut bytes = [0; 8];
            assert!(self.read(tensor.address + place as u64 / 8, &mut bytes[..size]));
            let (raw, unused) = (u64::from_le_bytes(bytes), 64 - 8 * size);
            match tensor.data_type {
                F16 => number(f16::from_bits(raw as u16).into()),
                BF16 => number(bf16::from_bits(raw as u16).into()),
                F32 => number(f32::from_bits(raw as u32).into()),
                F64 => number(f64::from_bits(raw)),
                U8 | U16 | U32 | BOOL => raw.into(),
                _ => ((raw << unused) as i64 >> unused).into(),
            }
        };
        places(tensor).into_iter().map(element).collect()
    }

    fn stretch(&mut self, address: u64, length: usize) -> Option<&mut [Option<u8>]> {
        self.bytes_moved += length;
        let storage = self.storages.get_mut(((address >> 32) as usize).checked_sub(1)?)?;
        let stretch = storage.get_mut(address as u32 as usize..)?.get_mut(..length)?;
        stretch.iter().all(Option::is_some).then_some(stretch)
    }
}

impl Memory for Device {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        let Some(stretch) = self.stretch(address, bytes.len()) else { return false };
        for (byte, stored) in bytes.iter_mut().zip(stretch) {
            *byte = stored.unwrap();
        }
        true
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        let Some(stretch) = self.stretch(address, bytes.len()) else { return false };
        for (byte, stored) in bytes.iter().zip(stretch) {
            *stored = Some(*byte);
        }
        let storage = address >> 32 << 32;
        if !self.written.contains(&storage) {
            self.written.push(storage);
        }
        true
    }
}
