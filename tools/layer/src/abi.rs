//! The machine's calling convention: the exported stubs, their saved registers, and passing a call on.
//!
//! Integers and pointers travel as words, first in registers and then on the stack, and floats in
//! registers of their own. That is all that is needed to read or forward a call of any signature.

use std::arch::naked_asm;

use crate::callee::{DLOPEN, DLSYM, FIRST_THUNK, THUNKS};
use crate::entry::enter;

pub const REGISTER_WORDS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
pub const FLOAT_REGISTERS: usize = 8;
const THUNK_BYTES: usize = 16;

/// A call as it arrived. `common` and `call_again` know this layout.
#[repr(C)]
pub struct Frame {
    /// The first also takes the result.
    pub registers: [u64; 8],
    /// Likewise.
    pub floats: [u64; FLOAT_REGISTERS],
    /// Says which stub was called.
    pub id: u64,
    stack: *mut u64,
    pub return_address: u64,
    /// `rax` or `x8`, which some calls use besides.
    extra: u64,
}

impl Frame {
    /// The first `count` words: those in registers, and those on the stack.
    ///
    /// # Safety
    ///
    /// The call must have that many.
    #[inline]
    pub unsafe fn words(&self, count: usize) -> [&[u64]; 2] {
        let in_registers = count.min(REGISTER_WORDS);
        // SAFETY: the caller of the stub put its further words there.
        let further = unsafe { std::slice::from_raw_parts(self.stack, count - in_registers) };
        [&self.registers[..in_registers], further]
    }

    /// # Safety
    ///
    /// The call must have more than `index` words.
    #[inline]
    pub unsafe fn word(&self, index: usize) -> u64 {
        match index.checked_sub(REGISTER_WORDS) {
            None => self.registers[index],
            // SAFETY: the caller of the stub put its further words there.
            Some(index) => unsafe { self.stack.add(index).read() },
        }
    }

    /// # Safety
    ///
    /// The call must have more than `index` words.
    pub unsafe fn set_word(&mut self, index: usize, word: u64) {
        match index.checked_sub(REGISTER_WORDS) {
            None => self.registers[index] = word,
            // SAFETY: the caller of the stub put its further words there, and they are the callee's.
            Some(index) => unsafe { self.stack.add(index).write(word) },
        }
    }

    /// Gives the arguments in order. It is told whether the next is a float, and gives a float's bits.
    ///
    /// # Safety
    ///
    /// It must be called no more often than the call has arguments.
    #[inline]
    pub unsafe fn arguments(&self) -> impl FnMut(bool) -> u64 {
        let (mut words, mut floats) = (self.registers[..REGISTER_WORDS].iter(), self.floats.iter());
        let mut stack = self.stack;
        move |is_float| {
            let register = if is_float { floats.next() } else { words.next() };
            // SAFETY: the caller of the stub put there what did not fit in registers.
            register.copied().unwrap_or_else(|| unsafe {
                stack = stack.add(1);
                stack.sub(1).read()
            })
        }
    }

    /// Where a first argument of over 16 bytes lies, unless the call passes the address of a copy.
    pub fn large_structure(&self) -> Option<u64> {
        cfg!(target_arch = "x86_64").then_some(self.stack as u64)
    }

    pub fn set_result(&mut self, result: u64) {
        (self.registers[0], self.floats[0]) = (result, result);
    }

    /// Makes the same call of `target`, and returns its integer result. An exception or a cancelled
    /// thread may unwind through this.
    ///
    /// # Safety
    ///
    /// `target` must be a function for these arguments, of which there are `words` besides floats.
    #[inline]
    pub unsafe fn forward(&self, target: usize, words: usize) -> u64 {
        // SAFETY: the caller vouches for the function, which ignores surplus arguments.
        unsafe { call_again(self, target, words.saturating_sub(REGISTER_WORDS).div_ceil(2) * 16) }
    }
}

/// The address of a stub that is no export, and whose meaning is given at run time.
pub fn thunk_address(index: usize) -> usize {
    (thunks as *const () as usize).next_multiple_of(THUNK_BYTES) + index * THUNK_BYTES
}

// Each stub puts its id in a scratch register. `common` builds a `Frame` and calls `enter`. If that
// returns an address, the call goes there as if it had never been here; if not, it has its result.
#[cfg(target_arch = "x86_64")]
mod machine {
    macro_rules! stub {
        ($id:literal) => {
            concat!("mov r11d, ", $id, "\njmp {common}")
        };
    }

    macro_rules! common {
        () => {
            ".cfi_startproc
            push rbp
            .cfi_def_cfa_offset 16
            .cfi_offset rbp, -16
            mov rbp, rsp
            .cfi_def_cfa_register rbp
            sub rsp, 160
            mov [rsp], rdi; mov [rsp+8], rsi; mov [rsp+16], rdx
            mov [rsp+24], rcx; mov [rsp+32], r8; mov [rsp+40], r9
            mov [rsp+48], rax; mov [rsp+56], rax
            .irp n, 0,1,2,3,4,5,6,7
            movq [rsp+64+8*\\n], xmm\\n
            .endr
            mov [rsp+128], r11
            mov [rsp+152], rax
            lea rax, [rbp+16]; mov [rsp+136], rax
            mov rax, [rbp+8]; mov [rsp+144], rax
            mov rdi, rsp
            call {enter}
            mov r11, rax
            mov rax, [rsp]
            movq xmm0, [rsp+64]
            test r11, r11
            jz 2f
            mov rdi, rax; mov rsi, [rsp+8]; mov rdx, [rsp+16]
            mov rcx, [rsp+24]; mov r8, [rsp+32]; mov r9, [rsp+40]
            .irp n, 1,2,3,4,5,6,7
            movq xmm\\n, [rsp+64+8*\\n]
            .endr
            mov rax, [rsp+152]
            2:
            leave
            .cfi_def_cfa rsp, 8
            jnz 3f
            ret
            3:
            jmp r11
            .cfi_endproc"
        };
    }

    macro_rules! call_again {
        () => {
            ".cfi_startproc
            push rbp
            .cfi_def_cfa_offset 16
            .cfi_offset rbp, -16
            mov rbp, rsp
            .cfi_def_cfa_register rbp
            mov r11, rsi
            mov rax, [rdi+136]
            sub rsp, rdx
            jmp 3f
            2:
            movups xmm0, [rax+rdx]
            movups [rsp+rdx], xmm0
            3:
            sub rdx, 16
            jns 2b
            .irp n, 0,1,2,3,4,5,6,7
            movq xmm\\n, [rdi+64+8*\\n]
            .endr
            mov rax, [rdi+152]; mov r9, [rdi+40]; mov r8, [rdi+32]; mov rcx, [rdi+24]
            mov rdx, [rdi+16]; mov rsi, [rdi+8]; mov rdi, [rdi]
            call r11
            leave
            .cfi_def_cfa rsp, 8
            ret
            .cfi_endproc"
        };
    }

    pub(crate) use {call_again, common, stub};
}

#[cfg(target_arch = "aarch64")]
mod machine {
    macro_rules! stub {
        ($id:literal) => {
            concat!("mov x9, #(", $id, ")\nb {common}")
        };
    }

    macro_rules! common {
        () => {
            ".cfi_startproc
            stp x29, x30, [sp, #-176]!
            .cfi_def_cfa_offset 176
            .cfi_offset x29, -176
            .cfi_offset x30, -168
            mov x29, sp
            stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]; stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]
            stp d0, d1, [sp, #80]; stp d2, d3, [sp, #96]; stp d4, d5, [sp, #112]; stp d6, d7, [sp, #128]
            add x10, sp, #176
            stp x9, x10, [sp, #144]
            stp x30, x8, [sp, #160]
            add x0, sp, #16
            bl {enter}
            mov x16, x0
            ldp x0, x1, [sp, #16]; ldp x2, x3, [sp, #32]; ldp x4, x5, [sp, #48]; ldp x6, x7, [sp, #64]
            ldp d0, d1, [sp, #80]; ldp d2, d3, [sp, #96]; ldp d4, d5, [sp, #112]; ldp d6, d7, [sp, #128]
            ldr x8, [sp, #168]
            ldp x29, x30, [sp], #176
            .cfi_def_cfa_offset 0
            .cfi_restore x29
            .cfi_restore x30
            cbnz x16, 2f
            ret
            2:
            br x16
            .cfi_endproc"
        };
    }

    macro_rules! call_again {
        () => {
            ".cfi_startproc
            stp x29, x30, [sp, #-16]!
            .cfi_def_cfa_offset 16
            .cfi_offset x29, -16
            .cfi_offset x30, -8
            mov x29, sp
            .cfi_def_cfa_register x29
            mov x16, x1
            ldr x9, [x0, #136]
            sub sp, sp, x2
            b 3f
            2:
            ldr q0, [x9, x2]
            str q0, [sp, x2]
            3:
            subs x2, x2, #16
            b.pl 2b
            ldp d0, d1, [x0, #64]; ldp d2, d3, [x0, #80]; ldp d4, d5, [x0, #96]; ldp d6, d7, [x0, #112]
            ldr x8, [x0, #152]
            ldp x6, x7, [x0, #48]; ldp x4, x5, [x0, #32]; ldp x2, x3, [x0, #16]; ldp x0, x1, [x0]
            blr x16
            mov sp, x29
            ldp x29, x30, [sp], #16
            .cfi_def_cfa sp, 0
            .cfi_restore x29
            .cfi_restore x30
            ret
            .cfi_endproc"
        };
    }

    pub(crate) use {call_again, common, stub};
}

#[unsafe(naked)]
pub unsafe extern "C" fn common() {
    naked_asm!(machine::common!(), enter = sym enter)
}

/// Calls `target` with the frame's registers, and a copy of this many bytes of its stack. They are a
/// multiple of 16, to which both machines align the arguments on the stack.
#[unsafe(naked)]
unsafe extern "C-unwind" fn call_again(frame: &Frame, target: usize, bytes: usize) -> u64 {
    naked_asm!(machine::call_again!())
}

#[unsafe(naked)]
unsafe extern "C" fn thunks() {
    naked_asm!(
        ".set aclguard_thunk, {first}",
        ".rept {count}",
        ".balign {bytes}",
        machine::stub!("aclguard_thunk"),
        ".set aclguard_thunk, aclguard_thunk + 1",
        ".endr",
        first = const FIRST_THUNK,
        count = const THUNKS,
        bytes = const THUNK_BYTES,
        common = sym common,
    )
}

macro_rules! export {
    ($name:ident, $id:expr) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                crate::abi::stub!("{id}"),
                id = const $id,
                common = sym crate::abi::common,
            )
        }
    };
}
pub(crate) use export;
pub(crate) use machine::stub;

include!(concat!(env!("OUT_DIR"), "/exports.rs"));
export!(dlsym, DLSYM);
export!(dlopen, DLOPEN);
