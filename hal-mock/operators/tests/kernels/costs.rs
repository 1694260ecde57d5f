//! A kernel moves no more bytes than its job needs.

use crate::calls::Call;

fn bytes_moved(line: &str) -> usize {
    let mut call = Call::parse(line);
    call.run().unwrap();
    call.device.bytes_moved
}

#[test]
fn an_embedding_reads_only_the_rows_that_it_takes() {
    let line = r#"["Embedding", {"type":0, "dims":[1000,8]}, {"type":3, "dims":[2], "in":[999,4]},
        {"type":0, "dims":[2,8]}]"#;
    assert_eq!(bytes_moved(line), 4 * (2 + 16 + 16));
}

#[test]
fn a_copy_into_a_cache_touches_only_the_named_rows() {
    let line = r#"["InplaceIndexCopy", {"type":0, "dims":[1000,8]}, 0,
        {"type":3, "dims":[2], "in":[999,4]}, {"type":0, "dims":[2,8]}]"#;
    assert_eq!(bytes_moved(line), 4 * (2 + 16 + 16));
}

#[test]
fn a_weight_that_a_batch_shares_is_read_once() {
    let line = r#"["Matmul", {"type":0, "dims":[9,2,5]}, {"type":0, "dims":[5,7]},
        {"type":0, "dims":[9,2,7]}, 0]"#;
    assert_eq!(bytes_moved(line), 4 * (90 + 35 + 126));
}

#[test]
fn an_empty_output_costs_nothing_however_wide_it_is() {
    let line = r#"["ConstantPadNd", {"type":0, "dims":[0,1]}, [0,1073741823],
        {"type":0, "value":0}, {"type":0, "dims":[0,1073741824]}]"#;
    assert_eq!(bytes_moved(line), 0);
}
