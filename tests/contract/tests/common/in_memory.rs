//! Supplies for the simulated NPU that need no file. The playground's harness uses them too.

use std::path::Path;
use std::sync::Arc;

use aclguard_hal_contract::Supplies;
use aclguard_hal_mock::MockNpu;
use aclguard_model_file::{Aipp, AippFormat, Builder, DataType, Tensor};

fn model(input: &[i64], output: &[i64]) -> Builder {
    Builder::new("contract")
        .input(Tensor::new("x", DataType::FLOAT, input))
        .output(Tensor::new("y", DataType::FLOAT, output))
        .operator("conv1", "Conv2D")
        .operator("relu1", "Relu")
        .work_size(4096)
        .weight_size(512)
}

/// Its paths are below `root`, where nothing is written.
pub fn supplies(npu: &MockNpu, root: &Path) -> Supplies {
    let (npu, folder) = (npu.clone(), root.join("results"));
    npu.register_model("contract", |run| {
        let counting: Vec<f32> =
            (0..run.output_shape(0)?.iter().product()).map(|n: i64| n as f32).collect();
        run.set_output(0, &counting)
    });
    let kernel = move |address: *mut u8, value: u8, count, stream| {
        let start = address.addr();
        // SAFETY: the tests read the memory only after a wait.
        unsafe {
            npu.launch(Some(stream), move |kernel| {
                (start..start + count).try_for_each(|address| kernel.write(address, value))
            })
        }
    };
    let mut images = Vec::new();
    let mut file = |name: &str, model: Builder| {
        images.push((root.join(name), model.build()));
        Some(root.join(name))
    };
    let classifier = || model(&[1, 3, 224, 224], &[1, 5]);
    let nv12 = Aipp::new(AippFormat::YUV420SP_U8, 224, 224);
    let ranged = Builder::new("contract")
        .input(Tensor::new("x", DataType::FLOAT, [-1, 3]).with_ranges([(1, 8), (3, 3)]))
        .output(Tensor::new("y", DataType::FLOAT, [1, 5]))
        .dynamic();
    Supplies {
        kernel: Some(Arc::new(kernel)),
        model: file("plain.om", model(&[2, 3], &[2, 5])),
        batch_model: file("batch.om", model(&[-1, 3], &[-1, 5]).batch_gears([1, 4])),
        resolution_model: file(
            "resolution.om",
            model(&[1, 3, -1, -1], &[1, 5]).resolution_gears([[4, 6], [8, 12]]),
        ),
        dims_model: file("dims.om", model(&[-1, 3, -1], &[-1, 5]).dims_gears([[1, 7], [2, 9]])),
        ranged_model: file("ranged.om", ranged),
        static_aipp_model: file("static.om", classifier().static_aipp(0, nv12)),
        dynamic_aipp_model: file("dynamic.om", classifier().dynamic_aipp(0, nv12.picture_bytes())),
        folder: Some(folder),
        images,
    }
}
