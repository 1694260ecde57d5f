//! The `.om` files that cases and rule pages name.

use aclguard_model_file::{Builder, Bundle, DataType, Tensor};

const PARTITION_COUNT_OFFSET: usize = 256;

fn model(input: &[i64], output: &[i64]) -> Builder {
    Builder::new("model")
        .input(Tensor::new("image", DataType::FLOAT, input))
        .output(Tensor::new("scores", DataType::FLOAT, output))
        .operator("conv1", "Conv2D")
        .operator("pool1", "MaxPool")
}

fn changed(change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut image = model(&[1, 256], &[1, 64]).build();
    change(&mut image);
    image
}

pub fn image(name: &str) -> Option<Vec<u8>> {
    let plain = model(&[1, 256], &[1, 64]);
    Some(match name {
        "classifier.om" => plain.build(),
        "for-310p.om" => plain.chip("Ascend310P3").build(),
        "batched.om" => model(&[-1, 64], &[-1, 16]).batch_gears([1, 4]).build(),
        "resized.om" => {
            model(&[1, 1, -1, -1], &[1, 64]).resolution_gears([[8, 8], [16, 16]]).build()
        }
        "shaped.om" => model(&[1, -1], &[1, 64]).dims_gears([[64], [256]]).build(),
        "dynamic.om" => Builder::new("model")
            .input(Tensor::new("tokens", DataType::INT32, [1, -1]).with_ranges([(1, 1), (1, 256)]))
            .output(Tensor::new("scores", DataType::FLOAT, [-1]))
            .dynamic()
            .build(),
        "bounded.om" => Builder::new("model")
            .input(Tensor::new("tokens", DataType::INT32, [-1]).with_ranges([(1, 256)]))
            .output(Tensor::new("scores", DataType::FLOAT, [-1]).with_ranges([(1, 256)]))
            .dynamic()
            .build(),
        "dynamic-aipp.om" => model(&[1, 3, 16, 16], &[1, 64]).dynamic_aipp(0, 1536).build(),
        "stub.om" => changed(|image| image.truncate(130)),
        "truncated.om" => changed(|image| image.truncate(image.len() - 1)),
        "renamed.om" => changed(|image| image[0] ^= 1),
        "no-partitions.om" => changed(|image| image[PARTITION_COUNT_OFFSET] = 0),
        "bundle.om" => Bundle::new([&plain.build()[..]; 2], 64).build(),
        _ => return None,
    })
}
