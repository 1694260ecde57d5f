//! What a signal's saved registers say of a fault, on each machine.

pub use self::machine::{instruction, is_write, set_stepping};

#[cfg(target_arch = "x86_64")]
mod machine {
    use libc::{REG_EFL, REG_ERR, REG_RIP, ucontext_t};

    const WRITE_FAULT: i64 = 1 << 1;
    const TRAP_FLAG: i64 = 1 << 8;

    pub fn instruction(state: &ucontext_t) -> usize {
        state.uc_mcontext.gregs[REG_RIP as usize] as usize
    }

    pub fn is_write(state: &ucontext_t) -> bool {
        state.uc_mcontext.gregs[REG_ERR as usize] & WRITE_FAULT != 0
    }

    /// Asks for a trap after the next instruction, and returns whether one will come.
    pub fn set_stepping(state: &mut ucontext_t, is_on: bool) -> bool {
        let flags = &mut state.uc_mcontext.gregs[REG_EFL as usize];
        *flags = if is_on { *flags | TRAP_FLAG } else { *flags & !TRAP_FLAG };
        is_on
    }
}

#[cfg(target_arch = "aarch64")]
mod machine {
    use libc::ucontext_t;

    /// The records of further state follow the registers, each with its tag and its size.
    const FIRST_RECORD: usize = 288;
    const SYNDROME_TAG: u32 = 0x4553_5201;
    const WRITE_NOT_READ: u64 = 1 << 6;
    const CACHE_MAINTENANCE: u64 = 1 << 8;

    pub fn instruction(state: &ucontext_t) -> usize {
        state.uc_mcontext.pc as usize
    }

    pub fn is_write(state: &ucontext_t) -> bool {
        let mut record = (&raw const state.uc_mcontext).cast::<u8>().wrapping_add(FIRST_RECORD);
        // SAFETY: the kernel ends the records with one of size 0, and the instruction has just run.
        unsafe {
            loop {
                match record.cast::<[u32; 2]>().read() {
                    [SYNDROME_TAG, _] => {
                        let syndrome = record.add(8).cast::<u64>().read();
                        return syndrome & (WRITE_NOT_READ | CACHE_MAINTENANCE) == WRITE_NOT_READ;
                    }
                    // An emulator may give no syndrome.
                    [_, 0] => return !is_load((instruction(state) as *const u32).read()),
                    [_, size] => record = record.add(size as usize),
                }
            }
        }
    }

    /// Bit 22 marks a load, except that one which extends a sign may have only bit 23.
    fn is_load(instruction: u32) -> bool {
        instruction & (1 << 22) != 0 || instruction & 0x3C80_0000 == 0x3880_0000
    }

    /// A process cannot step itself here, so an opened page stays so until the next call.
    pub fn set_stepping(_: &mut ucontext_t, _: bool) -> bool {
        false
    }
}
