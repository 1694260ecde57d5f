//! `cargo xtask abi`: the table of `aclguard-hal` against the headers of a CANN install, and against
//! those of the stand-in toolkit.

mod claims;
mod compiler;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use claims::Claim;
use compiler::Verdict;

/// The first includes most of the others. An install may lack the rest.
const HEADERS: [&str; 7] = [
    "acl/acl.h",
    "acl/acl_prof.h",
    "acl/ops/acl_dvpp.h",
    "acl/acl_op_compiler.h",
    "acl/ops/acl_cblas.h",
    "aclnn/aclnn_base.h",
    "hccl/hccl.h",
];

pub fn run(folder: &Path) -> Result<()> {
    let verdicts = judge(folder)?;
    print!("{}", report(&verdicts));
    let count = |wanted| verdicts.iter().filter(|(_, verdict)| *verdict == wanted).count();
    ensure!(count(Verdict::Differs) == 0, "the table differs from these headers");
    ensure!(count(Verdict::Agrees) > 0, "these headers declare nothing that the table has");
    judge_stand_in()?;
    println!(
        "The stand-in's headers agree in all of that, so a binary built against either set works with the other."
    );
    Ok(())
}

/// The stand-in must bear out every claim, so that what an install confirms holds for both.
fn judge_stand_in() -> Result<()> {
    let include = tempfile::tempdir()?;
    aclguard_sdk::write_headers(include.path())?;
    let verdicts = judge(include.path())?;
    let all_agree = verdicts.iter().all(|(_, verdict)| *verdict == Verdict::Agrees);
    ensure!(all_agree, "the stand-in's headers differ from the table:\n{}", report(&verdicts));
    Ok(())
}

fn judge(folder: &Path) -> Result<Vec<(Claim, Verdict)>> {
    let include = include_folder(folder)?;
    let headers: Vec<_> = HEADERS.into_iter().filter(|file| include.join(file).is_file()).collect();
    let claims = claims::all();
    let verdicts = compiler::judge(&include, &headers, &claims)?;
    Ok(claims.into_iter().zip(verdicts).collect())
}

fn include_folder(given: &Path) -> Result<PathBuf> {
    let folders = ["", "include", "include/external", ".."].map(|folder| given.join(folder));
    let found = folders.into_iter().find(|folder| folder.join(HEADERS[0]).is_file());
    found.with_context(|| format!("no {} in {} or its include folder", HEADERS[0], given.display()))
}

fn report(verdicts: &[(Claim, Verdict)]) -> String {
    let (mut undeclared, mut mismatches, mut summary) =
        (String::new(), String::new(), String::new());
    for group in verdicts.chunk_by(|left, right| left.0.kind == right.0.kind) {
        let kind = group[0].0.kind;
        let with = |wanted| group.iter().filter(move |it| it.1 == wanted).map(|it| &it.0);
        let names: Vec<_> = with(Verdict::Undeclared).map(|claim| claim.name).collect();
        if !names.is_empty() {
            undeclared += &format!("{kind} not declared: {}\n\n", names.join(" "));
        }
        for claim in with(Verdict::Differs) {
            mismatches += &format!("mismatch: {}: the table says {}\n", claim.name, claim.says);
        }
        summary += &format!(
            "{kind}: {} agree, {} differ, {} not declared\n",
            with(Verdict::Agrees).count(),
            with(Verdict::Differs).count(),
            names.len()
        );
    }
    undeclared + &mismatches + &summary
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    const AGREEING: &str = "
        #include <stddef.h>
        #include <stdint.h>
        typedef int aclError;
        typedef void *aclrtStream;
        typedef enum { ACL_DEVICE, ACL_HOST } aclrtRunMode;
        typedef struct { size_t batchCount; uint64_t batch[128]; } aclmdlBatch;
        #define ACL_EVENT_TIME_LINE 0x8u
        #define ACL_MINOR_VERSION 5
        static const int ACL_ERROR_INVALID_PARAM = 100000;
        aclError aclFinalize(void);
        aclError aclrtCreateStream(aclrtStream *stream);
    ";

    const PLANTED: &str = "
        aclError aclrtSetDevice(int64_t device);
        aclError aclrtFree(void *memory, size_t size);
        aclError aclrtDestroyEvent(void *event);
        #define ACL_EVENT_SYNC 2
        static const int ACL_ERROR_REPEAT_INITIALIZE = 5;
        typedef int aclrtContext;
        typedef enum __attribute__((packed)) { ACL_MEMCPY_HOST_TO_HOST } aclrtMemcpyKind;
        typedef struct { uint64_t hw[128][2]; size_t hwCount; } aclmdlHW;
    ";

    fn install(header: &str) -> TempDir {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("include/acl")).unwrap();
        fs::write(root.path().join("include/acl/acl.h"), header).unwrap();
        root
    }

    fn names(verdicts: &[(Claim, Verdict)], wanted: Verdict) -> String {
        let found = verdicts.iter().filter(|it| it.1 == wanted).map(|it| it.0.name);
        found.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn planted_mismatches_are_told_from_what_agrees_and_what_is_absent() {
        check_planted("");
    }

    #[test]
    fn headers_that_need_cpp_are_judged_alike() {
        if has_cpp() {
            check_planted("enum bare { BARE }; bare only_in_cpp(void);");
        } else {
            eprintln!("skipped: no C++ compiler");
        }
    }

    fn has_cpp() -> bool {
        let probe =
            crate::shell::command("cc", "-x c++ -fsyntax-only -include type_traits /dev/null")
                .output();
        probe.is_ok_and(|output| output.status.success())
    }

    fn check_planted(more: &str) {
        let root = install(&format!("{AGREEING}{PLANTED}{more}"));
        let verdicts = judge(root.path()).unwrap();
        assert_eq!(
            names(&verdicts, Verdict::Agrees),
            "aclFinalize aclrtCreateStream ACL_DEVICE ACL_EVENT_TIME_LINE ACL_HOST \
             ACL_MEMCPY_HOST_TO_HOST ACL_ERROR_INVALID_PARAM aclError aclmdlBatch aclrtRunMode aclrtStream"
        );
        assert_eq!(
            names(&verdicts, Verdict::Differs),
            "aclrtDestroyEvent aclrtFree aclrtSetDevice ACL_EVENT_SYNC ACL_ERROR_REPEAT_INITIALIZE \
             aclmdlHW aclrtContext aclrtMemcpyKind"
        );
        let text = report(&verdicts);
        assert!(text.contains("mismatch: aclrtSetDevice: the table says aclError (int32_t)\n"));
        assert!(text.contains("functions: 2 agree, 3 differ, "));
        assert!(text.starts_with("functions not declared: aclAppLog "));
        assert!(run(root.path()).is_err());
    }

    #[test]
    fn the_stand_in_declares_all_that_the_table_has() {
        judge_stand_in().unwrap();
    }

    #[test]
    fn an_older_release_passes() {
        run(&install(AGREEING).path().join("include/acl")).unwrap();
    }

    #[test]
    fn headers_that_prove_nothing_do_not_pass() {
        let error = |folder: &Path| format!("{:#}", run(folder).unwrap_err());
        assert!(error(install("").path()).contains("declare nothing"));
        assert!(error(install("#include <absent.h>").path()).contains("compile neither"));
        assert!(error(tempfile::tempdir().unwrap().path()).contains("no acl/acl.h"));
    }
}
