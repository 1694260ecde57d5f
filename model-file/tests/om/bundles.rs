//! Bundles of models.

use aclguard_model_file::{Builder, Bundle, ErrorKind, read};

#[test]
fn a_bundle_gives_back_its_models_however_many() {
    let images: Vec<_> =
        (0..12).map(|at| Builder::new(format!("m{at}").as_str()).build()).collect();
    let file = Bundle::new(images.iter().map(Vec::as_slice), 96).build();
    let bundle = Bundle::read(&file).unwrap();
    assert_eq!((bundle.models.len(), bundle.variable_size), (12, 96));
    assert_eq!(read(bundle.models[11]).unwrap().name, "m11");
    assert_eq!(read(&file).unwrap_err().kind(), ErrorKind::Bundle);
}

#[test]
fn a_single_model_or_part_of_a_bundle_is_refused() {
    let image = Builder::new("m").build();
    assert!(Bundle::read(&image).unwrap_err().to_string().contains("not a bundle"));
    let file = Bundle::new([&image[..]], 0).build();
    (0..file.len()).for_each(|length| assert!(Bundle::read(&file[..length]).is_err()));
}
