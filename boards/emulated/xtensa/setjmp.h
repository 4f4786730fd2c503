// The C library's own version is for the other ABI. See windows.s.
#pragma once

// MicroPython's native emitter counts on this size.
typedef unsigned jmp_buf[17];

__attribute__((returns_twice)) int setjmp(jmp_buf saved);
__attribute__((noreturn)) void longjmp(jmp_buf saved, int result);
