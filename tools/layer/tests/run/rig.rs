//! Builds the C programs, and runs them as a user would.

use std::ffi::OsString;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

use crate::layer::{aclguard, layer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Mock,
    Observe,
}

pub const MODES: [Mode; 2] = [Mode::Mock, Mode::Observe];

pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tools/layer/tests/run").join(name)
}

/// The number of the line that ends with this comment.
pub fn line_of(file: &str, comment: &str) -> usize {
    let text = fs::read_to_string(source("programs").join(file)).unwrap();
    let endings = [format!("// {comment}"), format!("# {comment}")];
    1 + text.lines().position(|line| endings.iter().any(|it| line.ends_with(it))).unwrap()
}

pub fn compiler() -> OsString {
    // `CC` would also make Cargo compile this test's own C parts for the other machine.
    env::var_os("ACLGUARD_TEST_CC").or(env::var_os("CC")).unwrap_or("cc".into())
}

/// Puts a script in the place of a program, if that is for another machine.
pub fn emulate(folder: &Path, program: &str) {
    let Ok(emulator) = env::var("ACLGUARD_TEST_EMULATOR") else { return };
    let (script, binary) = (folder.join(program), folder.join("emulated").join(program));
    fs::create_dir_all(folder.join("emulated")).unwrap();
    fs::rename(&script, &binary).unwrap();
    fs::write(&script, format!("#!/bin/sh\nexec {emulator} '{}' \"$@\"\n", binary.display()))
        .unwrap();
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The programs are linked against CANN, and hold no path to it.
pub static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("run");
    _ = fs::remove_dir_all(&folder);
    ["cann/lib64", "stand-in"]
        .iter()
        .for_each(|name| fs::create_dir_all(folder.join(name)).unwrap());
    symlink(layer(), folder.join("stand-in/libascendcl.so")).unwrap();
    const CANN: &str = "-Lcann/lib64 -lascendcl -lopapi";
    for (file, output, flags) in [
        ("vendor/runtime.c", "cann/lib64/libascendcl.so", "-shared -O2".to_owned()),
        (
            "vendor/operators.c",
            "cann/lib64/libopapi.so",
            "-shared -O2 -Lcann/lib64 -lascendcl".to_owned(),
        ),
        ("vendor/media.c", "cann/lib64/libacl_dvpp.so", "-shared -O2".to_owned()),
        ("vendor/torch_npu.c", "libtorch_npu.so", format!("-shared {CANN}")),
        (
            "programs/queued.c",
            "queued",
            "-g -L. -ltorch_npu -Wl,--allow-shlib-undefined,-rpath-link,cann/lib64".to_owned(),
        ),
        ("vendor/hccl.c", "cann/lib64/libhccl.so", "-shared -O2".to_owned()),
        ("vendor/files.c", "cann/lib64/libacl_mdl.so", "-shared -O2".to_owned()),
        ("programs/recorded.c", "recorded", format!("-g {CANN} -lacl_mdl")),
        ("programs/video.c", "video", format!("-g {CANN} -lacl_dvpp")),
        ("programs/pictures.c", "pictures", "-g -Lstand-in -lascendcl".to_owned()),
        ("programs/tensors.c", "tensors", "-g -Lstand-in -lascendcl".to_owned()),
        ("programs/filters.c", "filters", "-g -Lstand-in -lascendcl".to_owned()),
        ("programs/plugin.c", "libplugin.so", format!("-g -shared {CANN}")),
        ("programs/direct.c", "libdirect.so", "-shared".to_owned()),
        ("programs/runtime.c", "runtime", "-g -Lstand-in -lascendcl".to_owned()),
        ("programs/cpu.c", "cpu", "-g -Lstand-in -lascendcl".to_owned()),
        ("programs/launcher.c", "launcher", format!("-g {CANN}")),
        ("programs/host.c", "host", String::new()),
        ("programs/either.c", "either", format!("-g {CANN}")),
        ("programs/either.c", "optimized", format!("-g -O2 {CANN}")),
        ("programs/either.c", "stripped", format!("-s {CANN}")),
        ("programs/observed.c", "observed", format!("-g -fno-plt -Wl,-z,now,-z,relro {CANN}")),
        (
            "programs/simulated.c",
            "simulated",
            "-g -Wl,-z,lazy -Lstand-in -lascendcl -Lcann/lib64 -lopapi -Wl,--allow-shlib-undefined"
                .to_owned(),
        ),
    ] {
        let mut compiler = Command::new(compiler());
        compiler
            .current_dir(&folder)
            .arg(source(file))
            .args(["-o", output])
            .args(flags.split_whitespace());
        let status = compiler.args("-Wall -Werror -fPIC -pthread -ldl".split(' ')).status();
        assert!(status.expect("the tests need a C compiler").success(), "cannot build {output}");
        if !output.ends_with(".so") {
            emulate(&folder, output);
        }
    }
    folder
});

pub fn library_path(mode: Mode) -> String {
    let own = BUILT.display();
    if mode == Mode::Mock { own.to_string() } else { format!("{own}:{own}/cann/lib64") }
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    pub findings: Vec<Value>,
    pub folder: TempDir,
}

/// `aclguard run` with `run.json` and `run.acl` in the folder. The program is yet to be added.
pub fn command(folder: &Path, mode: Mode, options: &str) -> Command {
    let mut command = aclguard(folder);
    command.args("run --json run.json --trace run.acl".split(' ')).args(options.split_whitespace());
    command.args((mode == Mode::Mock).then_some("--mock")).arg("--");
    command.env("LD_LIBRARY_PATH", library_path(mode));
    command
}

pub fn json_lines(bytes: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(bytes).into_iter().map(Result::unwrap).collect()
}

impl Run {
    pub fn of(folder: TempDir, command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let (stdout, stderr) =
            (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        println!("{command:?}\n{stdout}{stderr}");
        let findings = json_lines(&fs::read(folder.path().join("run.json")).unwrap_or_default());
        Self { status: output.status.code().unwrap(), stdout, stderr, findings, folder }
    }

    pub fn rules(&self) -> Vec<&str> {
        self.findings.iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// Asserts that the program succeeded, and drew these findings on the lines with these comments.
    #[track_caller]
    pub fn assert_found(&self, file: &str, expected: &[(&str, &str)]) {
        let lines = self.findings.iter().map(|finding| finding["line"].as_u64().unwrap() as usize);
        let wanted: Vec<_> =
            expected.iter().map(|&(rule, comment)| (rule, line_of(file, comment))).collect();
        assert_eq!(self.rules().into_iter().zip(lines).collect::<Vec<_>>(), wanted);
        assert_eq!(self.status, i32::from(!expected.is_empty()));
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        self.assert_found("", &[]);
    }

    #[track_caller]
    pub fn assert_says(&self, text: &str) {
        assert!(self.stderr.contains(text), "standard error lacks `{text}`");
    }
}

/// `scene` is a program's name and its argument.
pub fn run(mode: Mode, options: &str, scene: &str) -> Run {
    let (folder, mut words) = (tempfile::tempdir().unwrap(), scene.split(' '));
    let mut command = command(folder.path(), mode, options);
    Run::of(folder, command.arg(BUILT.join(words.next().unwrap())).args(words))
}
