use std::ffi::CStr;

use aclguard_hal::Side::{Input, Output};

use super::*;

#[test]
fn a_description_is_a_copy_that_outlives_its_model() {
    let rig = Rig::for_models(0);
    let image = Tensor::new("image", DataType::UINT8, [1, 4, 4, 3]).with_format(TensorFormat::NHWC);
    let model = rig.load(&doubler(&[5]).input(image)).unwrap();
    let desc = rig.describe(model);
    rig.unload(model).unwrap();
    // SAFETY: the description is live, and is not filled again while a name is in use.
    unsafe {
        let name = |side, index| CStr::from_ptr(rig.io_name(desc, side, index).unwrap().as_ptr());
        assert_eq!([Input, Output].map(|side| rig.io_count(desc, side)), [Ok(2), Ok(1)]);
        assert_eq!([name(Input, 1), name(Output, 0), name(Output, 1)], [c"image", c"y", c""]);
        assert_eq!([0, 1, 2].map(|index| rig.io_size(desc, Input, index)), [20, 48, 0].map(Ok));
        let indexes = [Input, Output].map(|side| rig.io_index(desc, side, c"image"));
        assert_eq!(indexes, [Ok(1), code(100000)]);
        let dims = IoDims::new(c"image", &[1, 4, 4, 3]).unwrap();
        assert_eq!([1, 2].map(|index| rig.io_dims(desc, Input, index)), [Ok(dims), code(100000)]);
        let types = [1, 2].map(|index| rig.io_data_type(desc, Input, index));
        assert_eq!(types, [DataType::UINT8, DataType::DT_UNDEFINED].map(Ok));
        let formats = [1, 2].map(|index| rig.io_format(desc, Input, index));
        assert_eq!(formats, [TensorFormat::NHWC, TensorFormat::UNDEFINED].map(Ok));
        assert_eq!(rig.batch_gears(desc, &mut [0; _]), Ok(0));
        assert_eq!(rig.current_output_dims(desc, 0), code(145003));

        assert_eq!(
            (rig.describe_model(desc, model), rig.io_count(desc, Input)),
            (code(145003), Ok(0))
        );
        rig.describe_source(desc, ModelSource::Memory(&doubler(&[7]).build())).unwrap();
        assert_eq!((rig.io_size(desc, Output, 0), rig.stats().live.models), (Ok(28), 0));
    }
}

#[test]
fn a_dataset_owns_its_tensor_descriptions_and_none_of_its_buffers() {
    let rig = Rig::new();
    let (dataset, memory) = (rig.create_dataset().unwrap(), rig.alloc(8).as_ptr());
    let buffer = rig.create_data_buffer(std::ptr::null_mut(), 0).unwrap();
    let tensor = rig.create_tensor_desc(DataType::INT16, &[2, 3], TensorFormat::NCHW).unwrap();
    // SAFETY: the mock checks the handles.
    unsafe {
        rig.add_dataset_buffer(dataset, buffer)
            .and(rig.update_data_buffer(buffer, memory, 8))
            .unwrap();
        assert_eq!((rig.dataset_len(dataset), rig.buffer(dataset, 0)), (Ok(1), (memory, 8)));
        assert_eq!(rig.dataset_buffer(dataset, 1), Ok(None));
        let set = [0, 1].map(|index| rig.set_dataset_tensor(dataset, index, Some(tensor)));
        assert_eq!((set, rig.stats().live.host_objects), ([Ok(()), code(100000)], 3));
        rig.destroy_tensor_desc(tensor).unwrap();

        let copy = rig.dataset_tensor(dataset, 0).unwrap().unwrap();
        let read = (rig.tensor_data_type(copy), rig.tensor_format(copy), rig.tensor_size(copy));
        assert_eq!(read, (Ok(DataType::INT16), Ok(TensorFormat::NCHW), Ok(12)));
        assert_eq!([1, 2].map(|axis| rig.tensor_dim(copy, axis)), [Ok(3), code(100000)]);
        assert_eq!(rig.destroy_tensor_desc(copy), code(107017));

        rig.destroy_dataset(dataset).unwrap();
        assert_eq!(
            (rig.tensor_rank(copy), rig.destroy_data_buffer(buffer)),
            (code(107017), Ok(()))
        );
    }
    assert_eq!((rig.stats().live.host_objects, rig.stats().invalid_releases), (0, 1));
}
