//! The layer and `aclguard check`, as programs. Both must have been built beside this one.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, mem};

use anyhow::{Context, Result, ensure};

use crate::calls::Baseline;
use crate::table::{Reach, Table, median};
use crate::work::{Load, STREAMS, Workshop};

const ROUNDS: usize = 9;

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn measure_layer(table: &mut Table, aclguard: &Path, folder: &Path) -> Result<()> {
    fs::write(folder.join("vendor.c"), include_str!("../c/vendor.c"))?;
    fs::write(folder.join("copies.c"), include_str!("../c/copies.c"))?;
    for flags in [
        "-shared -fPIC vendor.c -o libascendcl.so",
        "-g copies.c -L. -lascendcl -Wl,-rpath,$ORIGIN -o copies",
    ] {
        output_of(Command::new("cc").arg("-O2").args(flags.split(' ')).current_dir(folder))?;
    }
    let (program, baseline) =
        (folder.join("copies"), Baseline::of(&Workshop::new(Load::of(1000), false)));
    let time = |command: &mut Command| anyhow::Ok(output_of(command)?.trim().parse::<f64>()?);
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let watched = time(Command::new(aclguard).args(["run", "--"]).arg(&program))?;
        let added = watched - time(&mut Command::new(&program))?;
        rounds.push([added, median((0..ROUNDS).map(|_| baseline.time()))]);
    }
    let name = "Copy among 1,000 buffers, through the layer / baseline";
    table.compare_in(ROUNDS, name, Reach::AtMost(4.0), || rounds.pop().unwrap_or_default());
    Ok(())
}

fn measure_soak(table: &mut Table, aclguard: &Path, folder: &Path) -> Result<()> {
    fs::write(folder.join("soak.c"), include_str!("../c/soak.c"))?;
    output_of(Command::new(aclguard).args(["sdk", "toolkit"]).current_dir(folder))?;
    let flags = "-O2 -g -pthread soak.c -Ltoolkit/lib64 -lascendcl -o soak";
    output_of(Command::new("cc").args(flags.split(' ')).current_dir(folder))?;
    let [long, short] = ["10000000", "1000000"].map(|calls| {
        let mut command = Command::new(aclguard);
        command.args(["run", "--mock", "--allow", "device-id-range", "--", "./soak", calls]);
        anyhow::Ok(output_of(command.current_dir(folder))?.trim().parse::<f64>()?)
    });
    let (long, short) = (long?, short?);
    let name = "Soak of the layer, 10 million calls / 1 million: memory";
    table.row(name, long / short, Reach::Limit(1.1), &format!("{long} / {short} KiB"));
    Ok(())
}

fn write_trace(path: &Path, calls: usize) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "aclInit(NULL);\naclrtSetDevice(0);")?;
    (0..STREAMS).try_for_each(|stream| writeln!(file, "aclrtCreateStream(&s{stream});"))?;
    for life in 0..calls / 5 {
        let stream = life % STREAMS;
        writeln!(file, "aclrtMalloc(&m{stream}, 4096, 0);  //= 0")?;
        writeln!(file, "aclrtMemsetAsync(m{stream}, 4096, 0, 4096, s{stream});  //= 0")?;
        writeln!(
            file,
            "aclrtMemcpyAsync(m{stream} + 64, 64, m{stream}, 64, 3, s{stream});  //= 0"
        )?;
        writeln!(file, "aclrtSynchronizeStream(s{stream});  //= 0\naclrtFree(m{stream});  //= 0")?;
    }
    Ok(file.flush()?)
}

/// Seconds, and the peak of resident memory in KiB.
fn check(aclguard: &Path, trace: &Path) -> Result<[f64; 2]> {
    let start = Instant::now();
    let child = Command::new(aclguard).arg("check").arg(trace).stdout(Stdio::null()).spawn()?;
    // SAFETY: all zeros is a valid `rusage`.
    let (mut status, mut usage) = (-1, unsafe { mem::zeroed::<libc::rusage>() });
    // SAFETY: both point to variables, and nothing else waits for this child.
    unsafe { libc::wait4(child.id() as libc::pid_t, &raw mut status, 0, &raw mut usage) };
    ensure!(status == 0, "checking {} failed", trace.display());
    Ok([start.elapsed().as_secs_f64(), usage.ru_maxrss as f64])
}

/// In KiB.
fn own_peak() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.context("the kernel gives no VmHWM")?.trim().parse()?)
}

pub fn measure(table: &mut Table) -> Result<()> {
    let (aclguard, folder) = (env::current_exe()?.with_file_name("aclguard"), tempfile::tempdir()?);
    measure_layer(table, &aclguard, folder.path())?;
    measure_soak(table, &aclguard, folder.path())?;
    let trace = folder.path().join("trace.acl");
    let [long, short] = [10_000_000, 1_000_000]
        .map(|calls| write_trace(&trace, calls).and_then(|()| check(&aclguard, &trace)));
    let ([long_time, long_peak], [time, peak]) = (long?, short?);
    ensure!(peak > own_peak()?, "the benchmark's own memory hides that of `check`");
    let name = "`check` on 10 million calls / 1 million";
    let from = format!("{long_time:.1} / {time:.2} s");
    table.row(&format!("{name}: time"), long_time / time, Reach::AtMost(11.0), &from);
    let from = format!("{long_peak} / {peak} KiB");
    table.row(&format!("{name}: memory"), long_peak / peak, Reach::Limit(1.2), &from);
    Ok(())
}
