// The arithmetic that gcc leaves to libgcc. gcc still believes in an ESP8266, with no FPU and no divider,
// but the assembler knows the emulated core, so most of these are one instruction.
#include <stdint.h>

#define DIVISION(name, instruction) \
    int name(int a, int b) { \
        __asm (instruction " %0, %0, %1" : "+r" (a) : "r" (b)); \
        return a; \
    }
DIVISION(__divsi3, "quos")
DIVISION(__udivsi3, "quou")
DIVISION(__modsi3, "rems")
DIVISION(__umodsi3, "remu")

#define FLOAT_OPERATION(name, code) \
    float name(float a, float b) { \
        __asm ("wfr f0, %0\n wfr f1, %1\n" code "\n rfr %0, f1" : "+r" (a) : "r" (b)); \
        return a; \
    }
FLOAT_OPERATION(__addsf3, "add.s f1, f0, f1")
FLOAT_OPERATION(__subsf3, "sub.s f1, f0, f1")
FLOAT_OPERATION(__mulsf3, "mul.s f1, f0, f1")
// On a chip this is one step of a division. QEMU does the whole division in it.
FLOAT_OPERATION(__divsf3, "mkdadj.s f1, f0")

// Callers compare the result with zero, by the operator in the name.
#define COMPARISON(name, test, if_true, if_false) \
    int name(float a, float b) { \
        int result = if_false; \
        __asm ("wfr f0, %1\n wfr f1, %2\n" test "\n movt %0, %3, b0" \
            : "+r" (result) : "r" (a), "r" (b), "r" (if_true)); \
        return result; \
    }
COMPARISON(__eqsf2, "oeq.s b0, f0, f1", 0, 1)
COMPARISON(__nesf2, "oeq.s b0, f0, f1", 0, 1)
COMPARISON(__ltsf2, "olt.s b0, f0, f1", -1, 1)
COMPARISON(__lesf2, "ole.s b0, f0, f1", -1, 1)
COMPARISON(__gtsf2, "olt.s b0, f1, f0", 1, -1)
COMPARISON(__gesf2, "ole.s b0, f1, f0", 1, -1)
COMPARISON(__unordsf2, "un.s b0, f0, f1", 1, 0)

#define CONVERSION(to, name, from, code) \
    to name(from value) { \
        to result; \
        __asm (code : "=r" (result) : "r" (value)); \
        return result; \
    }
// %D names the second register of a double.
CONVERSION(int, __fixsfsi, float, "wfr f0, %1\n trunc.s %0, f0, 0")
CONVERSION(unsigned, __fixunssfsi, float, "wfr f0, %1\n utrunc.s %0, f0, 0")
CONVERSION(float, __floatsisf, int, "float.s f0, %1, 0\n rfr %0, f0")
CONVERSION(float, __floatunsisf, unsigned, "ufloat.s f0, %1, 0\n rfr %0, f0")
CONVERSION(float, __truncdfsf2, double, "wfrd f0, %D1, %1\n cvts.d f0, f0\n rfr %0, f0")
CONVERSION(double, __extendsfdf2, float, "wfr f0, %1\n cvtd.s f0, f0\n rfr %0, f0\n rfrd %D0, f0")
CONVERSION(double, __floatsidf, int, "float.d f0, %1, 0\n rfr %0, f0\n rfrd %D0, f0")

uint32_t __bswapsi2(uint32_t word) {
    uint32_t swapped = 0;
    for (volatile int count = 4; count--; word >>= 8) { // Volatile, or gcc would see a swap and call this.
        swapped = swapped << 8 | (word & 0xFF);
    }
    return swapped;
}

int __popcountsi2(uint32_t word) {
    int count = 0;
    for (; word; word >>= 1) {
        count += word & 1;
    }
    return count;
}

uint64_t __muldi3(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    for (; b; a <<= 1, b >>= 1) {
        product += b & 1 ? a : 0;
    }
    return product;
}

uint64_t __udivdi3(uint64_t dividend, uint64_t divisor) {
    uint64_t remainder = 0;
    for (int bit = 0; bit < 64; bit++) { // The quotient enters `dividend` from the right.
        remainder = remainder << 1 | dividend >> 63;
        dividend <<= 1;
        if (remainder >= divisor) {
            remainder -= divisor;
            dividend |= 1;
        }
    }
    return dividend;
}

int64_t __divdi3(int64_t dividend, int64_t divisor) {
    uint64_t quotient = __udivdi3(dividend < 0 ? -dividend : dividend, divisor < 0 ? -divisor : divisor);
    return (dividend < 0) == (divisor < 0) ? quotient : -quotient;
}
