//! Random models, whole and damaged. A failure names its seed.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use aclguard_model_file::{
    Builder, DataType, ErrorKind, GEAR_SELECTOR, GearKind, Tensor, TensorFormat, read,
};
use fastrand::Rng;

use crate::by_hand::patched;

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: `System` does the work, and the counter allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().saturating_add(layout.size()));
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: `alloc` got it from `System`.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// What goes into a builder.
struct Recipe {
    name: String,
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    operators: Vec<(String, String)>,
    gears: Option<(GearKind, Vec<Vec<u64>>)>,
    sizes: (u64, u64, u32),
}

impl Recipe {
    fn new(rng: &mut Rng) -> Self {
        use GearKind::*;
        let kind = [None, Some(Batch), Some(Resolution), Some(Dims)][rng.usize(..4)];
        let open = kind.map_or(0, |kind| if kind == Batch { 1 } else { 2 });
        let tensors = |rng: &mut Rng| -> Vec<_> {
            (0..rng.usize(1..4)).map(|index| tensor(rng, index, open)).collect()
        };
        let (inputs, outputs) = (tensors(rng), tensors(rng));
        let width = if kind == Some(Dims) { open * inputs.len() } else { open };
        let gears = (0..rng.usize(1..5)).map(|_| (0..width).map(|_| rng.u64(1..99)).collect());
        Self {
            gears: kind.map(|kind| (kind, gears.collect())),
            operators: (0..rng.usize(..5)).map(|_| (name(rng), name(rng))).collect(),
            name: name(rng),
            inputs,
            outputs,
            sizes: (rng.u64(..), rng.u64(..1 << 63), rng.u32(..64)),
        }
    }

    fn image(&self) -> Vec<u8> {
        let (work, zero_copy, weights) = self.sizes;
        let mut builder =
            Builder::new(&self.name).work_size(work).zero_copy_size(zero_copy).weight_size(weights);
        builder = self.inputs.iter().cloned().fold(builder, Builder::input);
        builder = self.outputs.iter().cloned().fold(builder, Builder::output);
        builder = self.operators.iter().fold(builder, |builder, it| builder.operator(&it.0, &it.1));
        match &self.gears {
            None => builder,
            Some((GearKind::Batch, list)) => builder.batch_gears(list.concat()),
            Some((GearKind::Resolution, list)) => {
                builder.resolution_gears(list.iter().map(|gear| [gear[0], gear[1]]))
            }
            Some((GearKind::Dims, list)) => builder.dims_gears(list.clone()),
        }
        .build()
    }
}

fn name(rng: &mut Rng) -> String {
    (0..rng.usize(1..40)).map(|_| if rng.bool() { rng.char(..) } else { rng.char(..'~') }).collect()
}

/// Its name has a colon, so that the graph holds it unchanged.
fn tensor(rng: &mut Rng, index: usize, open: usize) -> Tensor {
    let mut shape: Vec<_> = (0..rng.usize(..4)).map(|_| rng.i64(1..300)).collect();
    (0..open).for_each(|_| shape.insert(rng.usize(..=shape.len()), -1));
    let ranges: Vec<_> = (0..rng.usize(..3)).map(|_| (rng.i64(..), rng.i64(..))).collect();
    let data_type = DataType([0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 27, 29][rng.usize(..14)]);
    let tensor = Tensor::new(format!("{}:{index}", name(rng)), data_type, shape);
    tensor.with_format(TensorFormat(rng.i32(0..4))).with_ranges(ranges)
}

/// Gives the first partition, the interface, a type that nothing reads.
fn graph_only(image: &[u8]) -> Vec<u8> {
    assert_eq!(image[264], 8);
    patched(image, 264, &[99])
}

#[test]
fn what_is_built_is_read_back_from_either_partition() {
    for seed in 0..2000 {
        let recipe = Recipe::new(&mut Rng::with_seed(seed));
        let image = recipe.image();
        let mut model = read(&image).unwrap();
        assert_eq!(read(&graph_only(&image)).as_ref(), Ok(&model), "seed {seed}");

        let sizes = (model.work_size, model.zero_copy_size, model.weight_size as u32);
        assert_eq!((model.name, sizes), (recipe.name, recipe.sizes), "seed {seed}");
        let operators = model.operators.into_iter().map(|it| (it.name, it.op_type));
        assert!(operators.eq(recipe.operators), "seed {seed}");
        let gears =
            model.gears.map(|it| (it.kind, it.list.into_iter().map(|it| it.values).collect()));
        assert_eq!(gears, recipe.gears, "seed {seed}");
        if gears.is_some() {
            assert_eq!(model.inputs.pop().unwrap().name, GEAR_SELECTOR, "seed {seed}");
            // Gears settle the sizes, and the outputs' shapes.
            model.inputs.iter_mut().chain(&mut model.outputs).for_each(|it| it.size = 0);
            model
                .outputs
                .iter_mut()
                .zip(&recipe.outputs)
                .for_each(|(a, b)| a.shape = b.shape.clone());
        }
        assert_eq!((model.inputs, model.outputs), (recipe.inputs, recipe.outputs), "seed {seed}");
    }
}

#[test]
fn a_file_cut_at_any_length_is_refused() {
    for seed in 0..50 {
        let image = Recipe::new(&mut Rng::with_seed(seed)).image();
        for length in 1..image.len() {
            let error = read(&image[..length]).unwrap_err();
            assert!(error.to_string().contains("truncated"), "seed {seed}, {length}: {error}");
            if let Some(body) = length.checked_sub(256) {
                let mended = patched(&image[..length], 184, &(body as u64).to_le_bytes());
                let kind = read(&mended).unwrap_err().kind();
                assert_eq!(kind, ErrorKind::PartitionPastEnd, "seed {seed}, {length}");
            }
        }
    }
}

#[test]
fn damage_costs_no_more_memory_than_the_length_of_the_file_explains() {
    const HUGE: [&[u8]; 4] =
        [&[255; 8], &[255, 255, 255, 127], &[0, 0, 0, 1], &[255, 255, 255, 255, 7]];
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let image = Recipe::new(&mut rng).image();
        for _ in 0..250 {
            let mut image = if rng.bool() { image.clone() } else { graph_only(&image) };
            for _ in 0..rng.usize(1..4) {
                let bytes = if rng.bool() { &[rng.u8(..)] } else { HUGE[rng.usize(..HUGE.len())] };
                image = patched(&image, rng.usize(..=image.len() - bytes.len()), bytes);
            }
            ALLOCATED.set(0);
            let result = read(&image);
            assert!(ALLOCATED.get() < 100 * image.len(), "seed {seed}: {}", ALLOCATED.get());
            let Ok(model) = result else {
                refused += 1;
                continue;
            };
            accepted += 1;
            for (index, gear) in model.gears.iter().flat_map(|gears| &gears.list).enumerate() {
                assert_eq!(gear.output_shapes.len(), model.outputs.len(), "seed {seed}");
                assert!(model.input_shapes(index).is_some(), "seed {seed}");
            }
        }
    }
    assert!(accepted > 10_000 && refused > 10_000, "{accepted}, {refused}");
}
