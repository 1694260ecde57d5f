//! What the examples share: the choice of backend.

/// Defines `main`, which hands `$example` a runtime on the simulated NPU, or with `--hardware` on
/// the installed CANN. The two differ in one line.
#[macro_export]
macro_rules! main {
    ($example:ident) => {
        fn main() -> std::process::ExitCode {
            let run = || -> Result<(), Box<dyn std::error::Error>> {
                let arguments: Vec<_> = std::env::args_os().skip(1).collect();
                Ok(match arguments.as_slice() {
                    [] => {
                        $example(&aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?)
                    }
                    [flag] if flag == "--hardware" => $example(&aclguard_core::Runtime::new(
                        aclguard_hal_ascend::Ascend::load()?,
                    )?),
                    _ => return Err("the only option is --hardware".into()),
                }?)
            };
            run().map_or_else(
                |error| {
                    eprintln!("error: {error}");
                    std::process::ExitCode::FAILURE
                },
                |()| std::process::ExitCode::SUCCESS,
            )
        }
    };
}

/// Runs the program in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust-api.md")]
struct Manual;

#[cfg(all(doctest, unix))]
#[doc = include_str!("../../docs/collectives.md")]
struct CollectivesManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/failed-tasks.md")]
struct FailedTasksManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/graphs.md")]
struct GraphsManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/media.md")]
struct MediaManual;
