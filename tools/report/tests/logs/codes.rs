//! The ways in which a code is printed, and numbers that only look like one.

use aclguard_report::explain::explain;

use super::*;

const VPC_ILLEGAL_PARAM: i32 = 0xA007_8003_u32.cast_signed();

#[test]
fn a_code_is_read_however_it_is_printed() {
    for (log, code, call) in [
        ("model run failed [507011]", 507011, ""),
        ("[ERROR] [507011] the run went wrong", 507011, ""),
        ("aclmdlExecute: error in frame 3 [507011]", 507011, "aclmdlExecute"),
        ("[507011]", 507011, ""),
        ("0x7BC83", 507011, ""),
        ("aclrtMalloc failed, ret=0x00032899", 207001, "aclrtMalloc"),
        ("aclrtSynchronizeStream ret: 0x7bc8a failed", 507018, "aclrtSynchronizeStream"),
        ("aclnnStatus=561003 from aclnnAbs", 561003, "aclnnAbs"),
        ("launch failed with aclnnStatus = 561199", 561199, ""),
        ("aclnnAbs gave ACLNN_ERR_PARAM_INVALID", 161002, "aclnnAbs"),
        ("推理失败：507011", 507011, ""),
        ("申请内存出错（207001）", 207001, ""),
        ("acl.rt.malloc 失败, 返回值为 207001", 207001, "aclrtMalloc"),
        ("HcclAllReduce failed, ret[9]", 9, "HcclAllReduce"),
        ("HcclSend returned HCCL_E_NOT_SUPPORT", 5, "HcclSend"),
        ("HCCL function error: hcclCommInitAll(n, ids), error code is 7", 7, "HcclCommInitAll"),
        ("[ERROR] HCCL(7,a):2026-03-02-09:00:00.000.001 [a.cc:1] [7][Run]hcclRet -> 9", 9, ""),
        ("[ERROR] HCCL(7,a):2026-03-02-09:00:00.000.001 [a.cc:1] errNo[0x0000000005010001]", 1, ""),
    ] {
        expect(log, &[(Role::Cause, code, call)]);
    }
}

#[test]
fn a_code_of_hi_mpi_is_read_in_each_form_that_printf_gives() {
    for code in ["0xa0078003", "a0078003", "-1610121213", "2684846083", "HI_ERR_VPC_ILLEGAL_PARAM"]
    {
        for call in ["hi_mpi_vpc_resize", "acl.himpi.vpc_resize"] {
            let log = format!("{call} failed, ret = {code}");
            expect(&log, &[(Role::Cause, VPC_ILLEGAL_PARAM, "hi_mpi_vpc_resize")]);
            assert!(
                read(&log).failures[0].title.ends_with("0xA0078003 (HI_ERR_VPC_ILLEGAL_PARAM)")
            );
        }
    }
}

#[test]
fn a_code_of_another_library_is_a_topic() {
    for topic in ["0xA005800F", "-1610252273", "hi_err_vdec_buf_full"] {
        assert!(explain(topic).unwrap().starts_with("0xA005800F (HI_ERR_VDEC_BUF_FULL)\n\n"));
    }
    assert!(explain("HCCL_E_TIMEOUT").unwrap().starts_with("9 (HCCL_E_TIMEOUT)\n\n"));
    assert!(explain("9").unwrap_err().ends_with("from HCCL it is 9 (HCCL_E_TIMEOUT)"));
    assert!(read("EI0002").failures[0].advice.as_ref().unwrap().contains("HCCL_EXEC_TIMEOUT"));
}

#[test]
fn an_error_with_no_code_counts() {
    let quote = "the channel would not start";
    let analysis = read(&cann("DVPP", "Open", quote));
    assert_eq!(brief(&analysis), [(Role::Cause, 0, "")]);
    assert!(analysis.failures[0].quote.ends_with(quote));
    for (log, call) in [
        (cann("ASCENDCL", "aclmdlGetDesc", "no such model").as_str(), "aclmdlGetDesc"),
        ("acl.rt.set_device failed", "aclrtSetDevice"),
        ("[ERROR] load model from file failed, model file is net.om", "aclmdlLoadFromFile"),
        ("RuntimeError: call aclnnCat failed, detail:EZ1001: dim 4 is too large", "aclnnCat"),
        ("[ERROR] the dvpp channel did not open", ""),
    ] {
        expect(log, &[(Role::Cause, 0, call)]);
    }
}

#[test]
fn the_errors_and_numbers_of_other_programs_are_not_ours() {
    for log in [
        "[ERROR] cannot read the input, 107002 rows were lost",
        "[ERROR] failed to load model gpt2: no such folder",
        "python[107002]: error while reading the settings",
        "error: tensor of shape [507011] is too large",
        "error at address 0xa0078010, size 0x7BC83",
        "request failed, error code is 6",
        "cuda: create stream failed, then set device 0 failed",
        "duplicate key (E11000) in the table",
        "HcclAllReduce took 9 ms, and HcclBroadcast ret = 0",
        "error: model id gpt2 does not exist",
        "[WARN] aclrtGetMemInfo failed, so the default is used",
        "[ERROR] 2026-03-02-09:15:41 (PID:3, Device:-1, RankID:-1) ERR99999 UNKNOWN exception",
    ] {
        expect(log, &[]);
    }
}

#[test]
fn a_programs_line_between_canns_remarks_is_read() {
    let remark = cann("GE", "Run", "a step began").replace("ERROR", "INFO");
    let log = format!("{remark}aclrtFree failed, ret = 107000\n{remark}");
    expect(&log, &[(Role::Cause, 107000, "aclrtFree")]);
}
