// A library that makes a system call without the C library.
#include <sys/syscall.h>

long read_directly(long file, void *bytes, unsigned long count) {
#ifdef __x86_64__
    long result = SYS_read;
    __asm__ volatile("syscall" : "+a"(result) : "D"(file), "S"(bytes), "d"(count) : "rcx", "r11", "memory");
#else
    register long result __asm__("x0") = file, number __asm__("x8") = SYS_read;
    register unsigned long second __asm__("x1") = (unsigned long)bytes, third __asm__("x2") = count;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(second), "r"(third) : "memory");
#endif
    return result;
}
