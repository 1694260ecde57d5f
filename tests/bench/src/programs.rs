//! A folder in which C programs are built and run. `aclguard` must have been built beside this program.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

pub struct Programs {
    folder: TempDir,
    pub aclguard: PathBuf,
}

pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

impl Programs {
    /// The folder holds the stand-in toolkit, as `toolkit`.
    pub fn new() -> Result<Self> {
        let aclguard = env::current_exe()?.with_file_name("aclguard");
        let programs = Self { folder: tempfile::tempdir()?, aclguard };
        output_of(&mut programs.command("aclguard sdk toolkit"))?;
        Ok(programs)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A command line whose words have no blanks, to be run in the folder.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = match words.next().unwrap_or_default() {
            "aclguard" => Command::new(&self.aclguard),
            program => Command::new(program),
        };
        command.args(words).current_dir(self.folder());
        command
    }

    pub fn compile(&self, source: &str, flags: &str) -> Result<()> {
        fs::write(self.folder().join("source.c"), source)?;
        let line = format!("cc -O2 -g -pthread -Itoolkit/include source.c {flags}");
        output_of(&mut self.command(&line)).map(drop)
    }

    /// The numbers that a program prints.
    pub fn figures<const N: usize>(&self, line: &str) -> Result<[f64; N]> {
        let output = output_of(&mut self.command(line))?;
        let figures = output.split_whitespace().map(str::parse).collect::<Result<Vec<_>, _>>()?;
        figures.try_into().ok().with_context(|| format!("`{line}` printed {output}"))
    }

    pub fn figure(&self, line: &str) -> Result<f64> {
        self.figures(line).map(|[figure]| figure)
    }
}
