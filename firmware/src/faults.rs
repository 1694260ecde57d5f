//! Ends the emulation with a failure when the program cannot go on.

use core::panic::PanicInfo;

use cortex_m_rt::{ExceptionFrame, exception};

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    // The place alone, since the message would link `core::fmt`.
    if let Some(location) = info.location() {
        defmt::error!("panicked at {=str}:{=u32}", location.file(), location.line());
    }
    fail()
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    defmt::error!("hard fault at {=u32:#x}", frame.pc());
    fail()
}

#[defmt::panic_handler]
fn fail() -> ! {
    semihosting::process::exit(1)
}
