# Register windows: the overflow and underflow vectors, reset, and the functions that walk frames.
#
# A spilled frame keeps a0-a3 in the 16 bytes under its callee's stack pointer. If it called with CALL8 or
# CALL12, a4 and up end 16 bytes under its caller's stack pointer.

    .macro move_registers operation, base, offset, register, others:vararg
    \operation \register, \base, \offset
    .ifnb \others
    move_registers \operation, \base, (\offset + 4), \others
    .endif
    .endm

    .macro window_vectors size, callee_sp, last, extras:vararg
    .org (\size / 4 - 1) * 128
    move_registers s32e, \callee_sp, -16, a0, a1, a2, a3
    .ifnb \extras
    l32e a0, a1, -12
    move_registers s32e, a0, (-4 * \size), \extras
    .endif
    rfwo

    .org (\size / 4 - 1) * 128 + 64
    move_registers l32e, \callee_sp, -16, a0, a1, a2, a3
    .ifnb \extras
    l32e \last, a1, -12
    move_registers l32e, \last, (-4 * \size), \extras
    .endif
    rfwu
    .endm

    .section .vectors, "ax"
    .balign 1024
vectors:
    .begin no-transform
    window_vectors 4, a5
    window_vectors 8, a9, a7, a4, a5, a6, a7
    window_vectors 12, a13, a11, a4, a5, a6, a7, a8, a9, a10, a11
    .org 0x300
    j exception
    .org 0x3C0
    j fault
    .end no-transform

    .text
    .literal_position

    .macro function name
    .balign 4
    .global \name
\name:
    .endm

    # Leaves one live frame, at the top of the stack, with windows on and interrupts masked.
    .macro first_frame
    movi a0, 0
    wsr a0, windowbase
    rsync
    movi a0, 1
    wsr a0, windowstart
    movi a0, 0x4000F
    wsr a0, ps
    rsync
    movi a0, 0
    movi a1, stack_end - 16
    .endm

    # Touching a register of a live frame spills that frame. This goes once round the 32 registers.
    .macro spill_callers
    and a12, a12, a12
    rotw 3
    and a12, a12, a12
    rotw 3
    and a4, a4, a4
    rotw 2
    .endm

    function reset
    first_frame
    movi a2, vectors
    wsr a2, vecbase
    movi a2, 1
    wsr a2, cpenable
    call4 run_micropython

    function fault
    first_frame
    rsr a6, exccause
    rsr a7, epc1
    call4 report_fault

# Returns the lowest address that holds a register of any caller.
    function spill_frames
    entry a1, 16
    spill_callers
    addi a2, a1, -16
    retw

# A jmp_buf holds what the return from setjmp reloads, since later calls overwrite it on the stack.
    .equ CALLER_REGISTERS, 0
    .equ CALL8_EXTRAS, 16  # MicroPython's native emitter reads and writes a saved register here.
    .equ CALL12_EXTRAS, 32
    .equ GRANDCALLER_REGISTERS, 48
    .equ RETURN_ADDRESS, 64

    .macro copy_four to, to_offset, from, from_offset
    move_registers l32i, \from, \from_offset, a8, a9, a10, a11
    move_registers s32i, \to, \to_offset, a8, a9, a10, a11
    .endm

    function setjmp
    entry a1, 16
    spill_callers
    s32i a0, a2, RETURN_ADDRESS
    addi a4, a1, -16
    copy_four a2, CALLER_REGISTERS, a4, 0
    l32i a5, a2, CALLER_REGISTERS + 4
    addi a5, a5, -16
    copy_four a2, GRANDCALLER_REGISTERS, a5, 0
    l32i a6, a5, 4
    addi a6, a6, -48
    copy_four a2, CALL12_EXTRAS, a6, 0
    copy_four a2, CALL8_EXTRAS, a6, 16
    movi a2, 0
    retw

    function longjmp
    entry a1, 16
    spill_callers
    l32i a0, a2, RETURN_ADDRESS
    l32i a5, a2, CALLER_REGISTERS + 4
    addi a5, a5, -16
    copy_four a5, 0, a2, GRANDCALLER_REGISTERS
    l32i a6, a5, 4
    addi a6, a6, -48
    extui a7, a0, 30, 2  # The size of the call, in fours. Below its extras lie the caller's locals.
    blti a7, 2, 1f
    copy_four a6, 16, a2, CALL8_EXTRAS
    blti a7, 3, 1f
    copy_four a6, 0, a2, CALL12_EXTRAS
1:  addi a1, a2, CALLER_REGISTERS + 16  # The underflow on return then reads the jmp_buf.
    movi a2, 1
    movnez a2, a3, a3
    retw
