# The general exception: wake-ups, MOVSP, and MULSH and MULUH, which the ESP32s have and QEMU's cores lack.

    .equ INTERRUPT, 4
    .equ ALLOCA, 5
    .equ PS_EXCM, 0x10

    .bss
    .balign 4
    .global emulated_multiplies
emulated_multiplies:
    .space 4
registers:
    .space 64

    .macro all_but_a0 operation
    .irp number, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    \operation a\number, a0, 4 * \number
    .endr
    .endm

    # The saved register that the four bits at `shift` of `field` name.
    .macro locate result, field, shift
    extui \result, \field, \shift, 4
    addx4 \result, \result, a0
    .endm

    .text
    .literal_position
    .global exception
    .balign 4
exception:
    wsr a0, excsave1
    rsr a0, exccause
    bnei a0, INTERRUPT, emulate
    movi a0, 0
    wsr a0, intenable
    rsr a0, excsave1
    rfe

# A multiply always takes the same path: cpu.c subtracts its length from the instruction count.
emulate:
    # The result may go to a register that still belongs to a caller. Spill it, as the real instruction would.
    rsr a0, epc1
    wsr a0, excsave2
    rsr a0, ps
    addi a0, a0, -PS_EXCM
    xsr a0, ps
    rsync
    and a15, a15, a15
    wsr a0, ps
    rsync

    movi a0, registers
    all_but_a0 s32i
    rsr a2, excsave1
    s32i a2, a0, 0
    rsr a15, excsave2
    wsr a15, epc1
    rsr a2, exccause
    beqi a2, ALLOCA, move_stack
    bnez a2, unexpected  # Cause 0 is an illegal instruction.

    # The three bytes are t:0, r:s, and 0xA2 for MULUH or 0xB2 for MULSH.
    l8ui a12, a15, 0
    l8ui a13, a15, 1
    l8ui a14, a15, 2
    extui a2, a12, 0, 4
    bnez a2, unexpected
    movi a2, 0x10
    or a2, a2, a14
    movi a3, 0xB2
    bne a2, a3, unexpected
    locate a2, a13, 0
    l32i a2, a2, 0
    locate a3, a12, 4
    l32i a3, a3, 0

    # The unsigned high word, from the four products of halves. SAR and the accumulator are left alone.
    extui a4, a2, 16, 16
    extui a5, a3, 16, 16
    mul16u a6, a2, a3
    extui a6, a6, 16, 16
    mul16u a7, a4, a3
    add a7, a7, a6
    extui a6, a7, 0, 16
    mul16u a8, a2, a5
    add a8, a8, a6
    mul16u a9, a4, a5
    extui a7, a7, 16, 16
    extui a8, a8, 16, 16
    add a9, a9, a7
    add a9, a9, a8

    # The signed one is less by each operand whose partner is negative.
    srai a4, a2, 31
    and a4, a4, a3
    srai a5, a3, 31
    and a5, a5, a2
    add a4, a4, a5
    sub a4, a9, a4
    extui a14, a14, 4, 1
    movnez a9, a4, a14
    locate a2, a13, 4
    s32i a9, a2, 0

    movi a2, emulated_multiplies
    l32i a3, a2, 0
    addi a3, a3, 1
    s32i a3, a2, 0

resume:
    # Go to the next instruction, or round again if this one ended a LOOP with turns left.
    addi a15, a15, 3
    rsr a2, lend
    sub a2, a2, a15
    rsr a3, lcount
    movi a4, 1
    moveqz a2, a4, a3
    addi a4, a3, -1
    moveqz a3, a4, a2
    wsr a3, lcount
    rsr a4, lbeg
    moveqz a15, a4, a2
    wsr a15, epc1
    all_but_a0 l32i
    l32i a0, a0, 0
    rfe

# MOVSP traps when the caller's registers lie under the stack pointer. They move with it.
move_stack:
    l8ui a2, a15, 1
    locate a2, a2, 0
    l32i a2, a2, 0
    s32i a2, a0, 4
    .irp number, 4, 5, 6, 7
    l32e a\number, a1, 4 * \number - 32
    .endr
    .irp number, 4, 5, 6, 7
    s32e a\number, a2, 4 * \number - 32
    .endr
    j resume

unexpected:
    j fault
