//! Buffers and pictures that do not fit their tensors, and memory that a board asks for.

use aclguard_core::hal::{DataType, ModelSource, PixelFormat, RunMode, Side};
use aclguard_core::{Device, DeviceBuffer, Error, Gear, Invalid, Model, Pod, Result, Runtime};
use aclguard_hal_mock::MockNpu;
use aclguard_model_file::{Builder, Tensor};
use half::{bf16, f16};

use crate::vendor::Vendor;
use crate::{assert_clean, npu, open};

type Npu = Device<'static, MockNpu>;

fn model(npu: &MockNpu, device: &Npu, kind: DataType, dims: &[i64]) -> Model<'static, MockNpu> {
    npu.register_model("sink", |run| run.set_output(0, &[1_u8; 16]));
    let sink = Builder::new("sink").input(Tensor::new("x", kind, dims));
    let image = sink.output(Tensor::new("y", DataType::FLOAT, [4])).build();
    device.load_model(ModelSource::Memory(&image)).unwrap()
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Point([f32; 2]);

// SAFETY: it is two floats.
unsafe impl bytemuck::Zeroable for Point {}
// SAFETY: likewise.
unsafe impl Pod for Point {}

#[test]
fn a_tensor_takes_its_own_element_type_and_bytes() {
    fn takes<T: Pod>(device: &Npu, model: &mut Model<'_, MockNpu>) -> bool {
        let (x, mut y) = (device.buffer::<T>(64).unwrap(), device.buffer::<f32>(4).unwrap());
        model.run(Gear::Fixed, [x.reads().as_bytes()], [y.writes()]).unwrap();
        match model.run(Gear::Fixed, [x.reads()], [y.writes()]) {
            Ok(()) => true,
            Err(Error::Invalid(Invalid::TensorType { side: Side::Input, index: 0, .. })) => false,
            Err(error) => panic!("{error}"),
        }
    }
    let npu = npu(0);
    let device = open(&npu);
    type Takes = fn(&Npu, &mut Model<'_, MockNpu>) -> bool;
    let types: [(&str, Takes); _] = [
        ("u8", takes::<u8>),
        ("rgb", takes::<[u8; 3]>),
        ("i8", takes::<i8>),
        ("u16", takes::<u16>),
        ("f16", takes::<f16>),
        ("bf16", takes::<bf16>),
        ("i32", takes::<i32>),
        ("f32", takes::<f32>),
        ("matrix", takes::<[[f32; 2]; 2]>),
        ("i64", takes::<i64>),
        ("point", takes::<Point>),
    ];
    let tensors = [
        (DataType::FLOAT16, "u8 rgb f16 point"),
        (DataType::BF16, "u8 rgb bf16 point"),
        (DataType::FLOAT, "u8 rgb f32 matrix point"),
        (DataType::INT32, "u8 rgb i32 point"),
        (DataType::UINT8, "u8 rgb point"),
    ];
    for (kind, expected) in tensors.into_iter().take(if cfg!(miri) { 1 } else { 5 }) {
        let mut model = model(&npu, &device, kind, &[4]);
        let taken = types.iter().filter(|(_, takes)| takes(&device, &mut model));
        assert_eq!(Vec::from_iter(taken.map(|(name, _)| *name)).join(" "), expected, "{kind:?}");
    }
}

#[test]
fn an_output_of_another_type_is_refused_with_both_types() {
    let npu = npu(0);
    let device = open(&npu);
    let mut model = model(&npu, &device, DataType::UINT8, &[4]);
    let (x, mut y) = (device.buffer::<u8>(4).unwrap(), device.buffer::<i32>(4).unwrap());
    let refused = device.stream().unwrap().run(&mut model, Gear::Fixed, [x.reads()], [y.writes()]);
    let text = refused.unwrap_err().to_string();
    assert!(
        text.starts_with("output 0 ") && text.contains("FLOAT") && text.contains("`i32`"),
        "{text}"
    );
}

#[test]
#[cfg_attr(miri, ignore = "thousands of pixels")]
fn a_picture_must_have_the_strides_of_its_tensor() -> Result<()> {
    use PixelFormat as F;
    let npu = npu(0);
    let (device, mut y) = (open(&npu), None);
    let y = y.insert(device.buffer::<f32>(4)?);
    for (format, [width, height], dims, fits) in [
        (F::NV12, [224, 224], &[1, 336, 224][..], true),
        (F::NV12, [300, 300], &[135_000], false),
        (F::NV12, [300, 300], &[304 * 450], true),
        (F::NV12, [448, 448], &[1, 336, 224], false),
        (F::RGB_888, [64, 32], &[1, 32, 64, 3], true),
        (F::RGB_888, [32, 64], &[1, 32, 64, 3], false),
        (F::RGB_888, [64, 33], &[1, 33, 64, 3], true),
        (F::RGB_888, [32, 64], &[2, 32, 32, 3], true),
        (F::RGB_888, [30, 32], &[1, 32, 30, 3], false),
    ] {
        let mut model = model(&npu, &device, DataType::UINT8, dims);
        let picture = device.picture(format, width, height)?;
        match model.run(Gear::Fixed, [picture.reads()], [y.writes()]) {
            Err(Error::Invalid(Invalid::PictureLayout { .. })) if !fits => {}
            result => assert!(result.is_ok() && fits, "{picture:?} for {dims:?}: {result:?}"),
        }
        model.run(Gear::Fixed, [picture.reads().as_bytes()], [y.writes()])?;
    }
    Ok(())
}

#[test]
fn pinned_memory_is_aligned_even_if_the_backend_does_not_align_it() -> Result<()> {
    let npu = npu(1);
    {
        let device = Runtime::new(Vendor::new(&npu))?.device(0)?;
        let (stream, mut host) = (device.stream()?, device.pinned::<u64>(3)?);
        assert_eq!((host.as_ptr().addr() % 64, host.as_slice()?), (0, &[0; 3][..]));
        stream.copy(&device.buffer_from(&[1, 2, 3])?, &mut host)?;
        stream.synchronize()?;
        assert_eq!((host.as_slice()?, npu.stats().live.allocations), (&[1, 2, 3][..], 1));

        let odd = std::ptr::NonNull::new(host.as_ptr().wrapping_byte_add(1)).unwrap();
        // SAFETY: it is refused, so nothing uses the memory.
        let imported: Result<DeviceBuffer<u64, _>> = unsafe { device.import_buffer(odd, 1) };
        assert_eq!(imported.unwrap_err(), Invalid::Misaligned.into());
    }
    assert_clean(&npu);
    Ok(())
}

#[test]
fn only_a_board_takes_a_models_bytes_in_device_memory() {
    for mode in [RunMode::Host, RunMode::Device] {
        let npu = MockNpu::builder().run_mode(mode).build();
        let (device, image) = (open(&npu), crate::models::doubler(&npu, &[2]).build());
        let source = ModelSource::Memory(&image);
        let loads: [&dyn Fn() -> Result<()>; 3] = [
            &|| device.model_sizes(source).map(drop),
            &|| device.load_model(source).map(drop),
            &|| device.load_model_into(source, None, None).map(drop),
        ];
        for load in loads {
            assert_eq!((load(), npu.stats().live.allocations), (Ok(()), 0));
            npu.fail_call("aclrtMalloc", 1, aclguard_core::hal::AclCode::FAILURE).unwrap();
            assert_eq!(load().is_err(), mode == RunMode::Device);
            // This uses up the fault if the load has not.
            _ = device.buffer::<u8>(1);
        }
    }
}
