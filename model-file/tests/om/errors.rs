//! Each cause has its kind, its words and the vendor's code.

use aclguard_model_file::ErrorKind::{self, *};
use aclguard_model_file::{Builder, read};

use crate::by_hand::*;

#[track_caller]
fn check(image: &[u8], kind: ErrorKind, code: Option<i32>, words: &str) {
    let error = read(image).unwrap_err();
    assert_eq!((error.kind(), error.file_load_code().map(|it| it.0)), (kind, code), "{error}");
    assert!(error.to_string().contains(words), "{error}");
    if kind != TooShort {
        assert_eq!(error.memory_load_code(), error.file_load_code());
    }
}

fn good() -> Vec<u8> {
    Builder::new("m").build()
}

#[test]
fn a_short_image_has_another_code_in_memory() {
    check(b"", TooShort, Some(145006), "it is empty");
    check(b"hello\n", TooShort, Some(145006), "not an .om file");
    check(b"version https://git-lfs.github.com/spec/v1\n", TooShort, Some(145006), "Git LFS");
    check(&good()[..255], TooShort, Some(145006), "truncated");
    let code = |length| read(&good()[..length]).unwrap_err().memory_load_code().unwrap().0;
    assert_eq!([0, 1, 3, 4, 255].map(code), [100000, 145006, 145006, 100000, 100000]);
}

#[test]
fn a_header_that_the_vendor_refuses() {
    check(&patched(&good(), 0, b"\x08\x07\x12p"), NotAModel, Some(145000), r"`\x08\x07\x12p`");
    check(&good()[..256], WrongLength, Some(145000), "truncated");
    check(&[good(), vec![0]].concat(), WrongLength, Some(145000), "too long");
    check(&patched(&good(), 184, &[255; 8]), WrongLength, Some(145000), "18446744073709551871");
    check(&patched(&good(), 82, &[5]), Bundle, Some(500002), "bundle");
}

#[test]
fn what_may_load_elsewhere_has_no_code() {
    check(b"PK\x03\x04", Om2, None, "OM2");
    check(&patched(&good(), 80, &[1]), Encrypted, None, "encrypted");
    check(&patched(&good(), 11, &[0x30]), Newer, None, "version 0x30000000");
    check(&patched(&good(), 5, &[2]), Newer, None, "512 bytes");
    check(&patched(&good(), 82, &[6]), Newer, None, "type 6");
    check(&patched(&good(), 82, &[3]), Unsupported, None, "flow model");
    check(&patched(&good(), 82, &[4]), Unsupported, None, "lite model");
    check(&with_graph(&[], &[number("om_compress_version", 2)]), Newer, None, "compression");
    let selector = node("ascend_mbatch_shape_data", "Data", &[], &[descriptor(8, "ND", &[1], 8)]);
    check(&with_graph(&[selector], &[]), Unsupported, None, "it has gears");
}

#[test]
fn bad_partition_tables() {
    let graph = || table(&[(GRAPH, model(&[], &[]))]);
    check(&patched(&good(), 256, &[0]), PartitionCount, Some(145000), "0 partitions");
    check(&patched(&good(), 256, &[9]), PartitionCount, Some(145000), "9 partitions");
    check(&file(&[graph()]), PartitionCount, Some(145000), "single partition");
    check(&file(&[]), PartitionPastEnd, Some(145006), "table at byte 256");
    check(&file(&[u32s(&[8, 0, 0])]), PartitionPastEnd, Some(145006), "table at byte 264");
    check(&patched(&good(), 280, &[255; 8]), PartitionPastEnd, Some(145006), "partition at byte");
    check(&patched(&good(), 156, &[255; 4]), PartitionPastEnd, Some(145006), "0 are left");
    check(&file(&[graph(), [graph(), vec![0; 3]].concat()]), Corrupt, Some(500002), "3 bytes");
}

#[test]
fn bad_messages() {
    let with = |graph, tasks| file(&[table(&[(GRAPH, graph), (TASKS, tasks)])]);
    let check = |image: Vec<u8>, words| check(&image, Corrupt, Some(500002), words);
    check(patched(&good(), 288, &[3]), "no graph partition");
    check(with(Vec::new(), Vec::new()), "holds no graph");
    check(with(b"\x3A\xFF\xFF\xFF\xFF\x7F".into(), Vec::new()), "in its graph");
    check(with(model(&[vec![0x0A, 9]], &[]), Vec::new()), "in its graph");
    check(with(model(&[], &[]), vec![0x58]), "in its task list");
    // Groups within groups, which a parser skips by recursion.
    check(with(vec![0x7B; 100_000], Vec::new()), "recursion limit");
}

#[test]
fn bad_inputs_outputs_and_gears() {
    let check = |image: Vec<u8>, words| check(&image, Corrupt, None, words);
    for (kind, words) in [(0, "inputs"), (1, "outputs"), (2, "gears"), (4, "gears"), (5, "gears")] {
        check(with_interface(&[(kind, u32s(&[u32::MAX, 1, 1]))]), words);
    }
    check(with_interface(&[(4, u32s(&[1, u32::MAX]))]), "gears");
    check(patched(&with_interface(&[(0, vec![0; 4])]), 316, &[5]), "ends after its partition");
    let one_value = [u32s(&[1, 1]), i64s(&[8])].concat();
    check(with_interface(&[(3, one_value.clone())]), "gear 0 has 1 values, not 2");
    check(with_interface(&[(4, one_value), (5, strings(&["0,x"]))]), "not a list of numbers");

    check(with_graph(&[node("x", "Data", &[], &[])], &[]), "no descriptor");
    check(with_graph(&[node("y", "NetOutput", &[], &[Vec::new()])], &[]), "from no operator");
    check(with_graph(&[node("x", "Data", &[number("\0\x05", 0)], &[])], &[]), "dictionary");
    check(with_graph(&[node("c", "Case", &[number("_batch_num", i64::MAX)], &[])], &[]), "gear 0");
}

#[test]
fn a_small_file_cannot_multiply_into_a_large_description() {
    let gears = [u32s(&[2000]), i64s(&[1; 2000])].concat();
    for side in [0, 1] {
        let image = with_interface(&[(side, tensors(&[("t", &[1; 2000])])), (2, gears.clone())]);
        check(&image, Unsupported, None, "too many shapes");
    }
    let dictionary = dictionary(&[("_dynamic_output_dims", true)], &[&"1".repeat(10_000)]);
    let image = with_graph(&[net_output(&[numbers("\0\x01", &[0; 10_000])], &[])], &dictionary);
    check(&image, Unsupported, None, "too large");
}
