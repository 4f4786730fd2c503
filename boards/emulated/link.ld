/* QEMU loads the image straight into zeroed RAM, so nothing is copied or cleared at reset. */
ENTRY(reset)

SECTIONS {
    . = image_start;
    .text : { KEEP(*(.vectors)) *(.literal* .text*) }
    .rodata : { *(.rodata* .srodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }

    /* QEMU is slow to write to a page that also holds code. */
    . = ALIGN(4096);
    .data : { *(.data* .sdata*) }
    .bss : { *(.bss* .sbss* COMMON) }

    /* Far more than the limit in main.c, because native code does not check the stack. */
    . = ALIGN(16) + 128K;
    stack_end = .;
    code_memory_start = ALIGN(4096);
    code_memory_end = code_memory_start + 1M;
}
