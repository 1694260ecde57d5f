//! Random calls of the operator interface make the checker neither panic nor lose a source line.

use aclguard_checker::Options;
use aclguard_core::internal::Lent;
use aclguard_tests::{check, check_with};
use fastrand::Rng;

const CALLS: [&str; 18] = [
    "T = aclCreateTensor({N, N, N}, N, N, {N, N, N}, N, 2, NULL, 0, d + N)",
    "T = aclCreateTensor({4, N}, 2, ACL_FLOAT, NULL, 0, 2, NULL, 0, d)",
    "aclInitTensor(T, {N}, 1, ACL_INT4, {N}, N, 2, NULL, 0, d)",
    "aclSetRawTensorAddr(T, d + N)",
    "aclDestroyTensor(T)",
    "L = aclCreateTensorList({T, T}, N)",
    "aclDestroyTensorList(L)",
    "aclnnReluGetWorkspaceSize(T, T, &size, &E)",
    "aclnnCatGetWorkspaceSize(L, 0, T, &size, &E)",
    "aclnnOwnGetWorkspaceSize(L, T, &size, &E)",
    "aclSetAclOpExecutorRepeatable(E)",
    "aclSetTensorAddr(E, N, T, d + N)",
    "aclSetDynamicTensorAddr(E, 0, N, L, d)",
    "aclDestroyAclOpExecutor(E)",
    "aclnnRelu(NULL, 0, E, s)",
    "aclnnRelu(d, N, E, NULL)",
    "aclrtSynchronizeDevice()",
    "aclmdlRICaptureBegin(s, 2)",
];
const NUMBERS: [&str; 10] =
    ["0", "1", "2", "2", "3", "3", "8", "-1", "4294967296", "9223372036854775807"];

fn program(random: &mut Rng) -> String {
    let mut text = "aclInit(NULL);\naclrtSetDevice(0);\naclrtCreateStream(&s);\n".to_owned();
    text += "aclrtMalloc(&d, 4096, 0);\n";
    for _ in 0..40 {
        let call = CALLS[random.usize(..CALLS.len())];
        for word in call.split_inclusive(|it: char| !it.is_alphanumeric()) {
            let (name, rest) = word.split_at(word.len() - 1);
            let filled = match name {
                "N" => NUMBERS[random.usize(..NUMBERS.len())].to_owned(),
                "T" | "L" | "E" if random.u8(..12) == 0 => format!("t{}", random.u8(..3)),
                "T" | "L" | "E" => format!("{}{}", name.to_lowercase(), random.u8(..3)),
                _ => name.to_owned(),
            };
            text += &(filled + rest);
        }
        text += ";\n";
    }
    text + "aclFinalize();\n"
}

#[test]
fn random_programs_are_judged_alike_when_lines_are_forgotten() {
    let mut rules = std::collections::HashSet::new();
    for seed in 0..300 {
        let text = program(&mut Rng::with_seed(seed));
        let (checked, eager) =
            (check(&text), Options { forget_eagerly: true, ..Options::default() });
        assert_eq!(checked.report.input_errors, [], "{text}");
        assert_eq!(check_with(Lent::growing(), text.as_bytes(), &eager), checked, "{text}");
        rules.extend(
            checked.findings.iter().map(|it| it.rule).filter(|it| it.area() == "Operators"),
        );
    }
    assert!(rules.len() >= 8, "{rules:?}");
}
