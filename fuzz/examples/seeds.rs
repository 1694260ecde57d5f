//! Writes a file of each kind into `corpus/om`, for the fuzzer to start from.

use std::path::Path;
use std::{fs, io};

use aclguard_model_file::{Builder, DataType, Tensor};

/// The type of the first partition, which lists the inputs and outputs.
const FIRST_PARTITION: usize = 264;

fn main() -> io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus/om");
    fs::create_dir_all(&folder)?;
    let model = Builder::new("m")
        .chip("Ascend310P3")
        .input(Tensor::new("x", DataType::FLOAT, [-1, -1]).with_ranges([(1, 4), (1, 8)]))
        .output(Tensor::new("y", DataType::INT8, [-1]))
        .operator("cast", "Cast")
        .work_size(512)
        .weight_size(8);
    for (name, model) in [
        ("batch", model.clone().batch_gears([1, 4])),
        ("resolution", model.clone().resolution_gears([[1, 2], [4, 8]])),
        ("dims", model.clone().dims_gears([[1, 2], [4, 8]])),
        ("dynamic", model.dynamic()),
    ] {
        let mut image = model.build();
        fs::write(folder.join(name), &image)?;
        image[FIRST_PARTITION] = 99;
        fs::write(folder.join(format!("{name}-graph-only")), &image)?;
    }
    Ok(())
}
