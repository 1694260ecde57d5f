//! The runner tells every way in which a test's process can end.

use std::process::{self, ExitCode};
use std::thread;
use std::time::Duration;

use aclguard_hal_contract::runner::{self, Arguments, Job, isolated};
use aclguard_hal_contract::{Outcome, Unmet};
use libtest_mimic::Trial;

const AMPLE: Duration = Duration::from_secs(120);

fn job(name: &str, work: fn() -> Outcome) -> Job {
    (name.to_owned(), Box::new(work))
}

fn jobs() -> [Job; 7] {
    [
        job("passes", || Ok(())),
        job("is skipped", || Err(Unmet::Skipped("no: such call".to_owned()))),
        job("fails", || {
            println!("{}a log line", "noise\n".repeat(100_000));
            Err(Unmet::Failed("wrong bytes".to_owned()))
        }),
        job("hangs", || {
            loop {
                thread::park();
            }
        }),
        job("crashes", || process::abort()),
        job("panics", || panic!("out of bounds")),
        job("exits", || process::exit(0)),
    ]
}

fn fails_with(job: &'static str, limit: Duration, words: &'static [&str]) -> Trial {
    Trial::test(format!("a job that {job} fails"), move || match isolated(job, limit) {
        Err(Unmet::Failed(text)) if words.iter().all(|word| text.contains(word)) => Ok(()),
        other => Err(format!("{other:?}").into()),
    })
}

fn ends_as(job: &'static str, expected: Outcome) -> Trial {
    Trial::test(format!("a job that {job} says so"), move || {
        assert_eq!(isolated(job, AMPLE), expected);
        Ok(())
    })
}

fn main() -> ExitCode {
    runner::serve(&jobs());
    let trials = vec![
        ends_as("passes", Ok(())),
        ends_as("is skipped", Err(Unmet::Skipped("no: such call".to_owned()))),
        fails_with("fails", AMPLE, &["wrong bytes\n", "a log line"]),
        fails_with("hangs", Duration::from_millis(200), &["still running after 200ms"]),
        fails_with("crashes", AMPLE, &["the process ended with"]),
        fails_with("panics", AMPLE, &["the process ended with", "out of bounds"]),
        fails_with("exits", AMPLE, &["exited before the test had ended"]),
        fails_with("is unknown", AMPLE, &["there is no job"]),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
