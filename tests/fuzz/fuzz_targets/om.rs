//! Any bytes give a description that holds together, or an error that says something.
#![no_main]

use aclguard_fuzz as _;
use aclguard_model_file::read;

const HEADER_SIZE: usize = 256;
const BODY_LENGTH: std::ops::Range<usize> = 184..192;

libfuzzer_sys::fuzz_target!(|image: &[u8]| {
    check(image);
    // Otherwise every change of length would stop at the header.
    if let Some(body) = image.len().checked_sub(HEADER_SIZE) {
        let mut image = image.to_vec();
        image[BODY_LENGTH].copy_from_slice(&(body as u64).to_le_bytes());
        check(&image);
    }
});

fn check(image: &[u8]) {
    let model = match read(image) {
        Ok(model) => model,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    assert!(model.weight_size < image.len() as u64);
    for (index, gear) in model.gears.iter().flat_map(|gears| &gears.list).enumerate() {
        assert_eq!(gear.output_shapes.len(), model.outputs.len());
        assert_eq!(model.input_shapes(index).unwrap().len(), model.inputs.len());
    }
}
