//! A wrong call is told from one that is not computed, and a kernel that cannot finish says why.

use aclguard_operators::{Fault, Refusal, matmul_weight_size};

use crate::calls::Call;

/// `F` and `I` stand for tensors of `float` and `int32_t` with the shape that follows.
fn call(line: &str) -> Call {
    let line = line.replace("F<", r#"{"type":0,"dims":["#).replace("I<", r#"{"type":3,"dims":["#);
    Call::parse(&line.replace('>', "]}"))
}

fn refusal(line: &str) -> Refusal {
    call(line).prepare().expect_err(line)
}

#[test]
fn a_wrong_argument_is_named_with_the_reason() {
    for (line, argument, why) in [
        (r#"["Mul", F<2,3>, F<4>, F<2,3>]"#, 1, "does not broadcast"),
        (r#"["Mul", F<2,3>, F<3>, F<3,2>]"#, 2, "has shape [3, 2], and needs [2, 3]"),
        (r#"["Mul", F<3>, F<3>, I<3>]"#, 2, "cannot hold a result of ACL_FLOAT"),
        (r#"["InplaceMul", F<3>, F<2,3>]"#, 0, "has shape [3], and needs [2, 3]"),
        (r#"["Add", I<3>, I<3>, {"type":0,"value":1.5}, I<3>]"#, 2, "is a float"),
        (r#"["Gelu", I<3>, I<3>]"#, 0, "has type ACL_INT32"),
        (r#"["BitwiseNot", F<3>, F<3>]"#, 0, "takes no floats"),
        (r#"["Mm", F<2,3>, F<4,5>, F<2,5>, 0]"#, 1, "has 4 rows"),
        (r#"["Mm", F<2,3>, F<3,5>, F<2,5>, 9]"#, 3, "is 9"),
        (r#"["Softmax", F<2,3>, 2, F<2,3>]"#, 1, "names dimension 2"),
        (r#"["Permute", F<2,3>, [0,0], F<2,3>]"#, 1, "twice"),
        (r#"["Embedding", F<2,3>, F<4>, F<4,3>]"#, 1, "needs ACL_INT32 or ACL_INT64"),
        (r#"["Cat", {"list":[F<2,3>, F<2,4>]}, 0, F<4,3>]"#, 0, "cannot be joined"),
        (r#"["RmsNorm", F<2,3>, F<4>, 0.1, F<2,3>, F<2,1>]"#, 1, "does not end"),
        (r#"["Softshrink", F<3>, {"type":0,"value":-1}, F<3>]"#, 1, "is negative"),
        (r#"["TransMatmulWeight", F<2,3>]"#, 0, "has type ACL_FLOAT"),
        (r#"["Abs", F<1,1,1,1,1,1,1,1,1>, F<1>]"#, 0, "the most is 8"),
    ] {
        let refusal = refusal(line);
        assert_eq!(
            (refusal.status(), refusal.argument()),
            (Some(161_002), Some(argument)),
            "{line}"
        );
        assert!(refusal.to_string().contains(why), "{line}: {refusal}");
    }
}

#[test]
fn a_null_argument_has_its_own_status() {
    let refusal = refusal(r#"["Mul", F<3>, null, F<3>]"#);
    assert_eq!((refusal.status(), refusal.argument()), (Some(161_001), Some(1)));
}

#[test]
fn what_is_not_computed_is_named_and_is_no_error() {
    for (line, what) in [
        (r#"["Svd"]"#, "aclnnSvd"),
        (r#"["InplaceAbs", F<3>]"#, "aclnnInplaceAbs"),
        (r#"["Abs", {"type":16,"dims":[3]}, F<3>]"#, "aclnnAbs with data type 16"),
        (r#"["Abs", {"type":0,"dims":[3],"format":3}, F<3>]"#, "aclnnAbs with format 3"),
        (r#"["Dot", I<3>, I<3>, I<>]"#, "aclnnDot with type ACL_INT32"),
        (
            r#"["BatchNorm", F<2,3>, null, null, null, null, 0, 0.1, 0.1, F<2,3>, F<3>, F<3>]"#,
            "aclnnBatchNorm with no running statistics",
        ),
    ] {
        assert_eq!(refusal(line), Refusal::NotComputed { what: what.to_owned() });
        assert_eq!(refusal(line).status(), None);
    }
}

#[test]
fn bad_data_stops_a_kernel() {
    let mut lookup = call(r#"["Embedding", F<2,3>, {"type":3,"dims":[1],"in":[2]}, F<1,3>]"#);
    assert_eq!(lookup.run(), Err(Fault::Index { index: 2, size: 2 }));
    let mut division = call(r#"["FloorDivide", I<1>, {"type":3,"dims":[1],"in":[0]}, I<1>]"#);
    assert_eq!(division.run(), Err(Fault::DivisionByZero));
}

#[test]
fn bad_addresses_stop_a_kernel() {
    let mut call = call(r#"["InplaceNeg", F<3>]"#);
    let kernel = call.prepare().unwrap();
    let address = kernel.addresses()[0] + 4;
    assert_eq!(kernel.run(&mut call.device, &[address]), Err(Fault::Memory { address }));
    assert_eq!(kernel.run(&mut call.device, &[]), Err(Fault::Addresses { expected: 1 }));
}

#[test]
fn a_weight_is_padded_to_whole_blocks() {
    assert_eq!(matmul_weight_size(&[3, 17, 33], 1), Ok(3 * 32 * 48));
    assert_eq!(matmul_weight_size(&[17, 33], 2), Ok(32 * 64));
    for dims in [&[16][..], &[16, 0], &[i64::MAX, i64::MAX]] {
        assert_eq!(matmul_weight_size(dims, 1).unwrap_err().argument(), Some(0));
    }
}
