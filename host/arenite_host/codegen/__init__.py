"""The kernel compiler: from Python source, through LLVM, to machine code that needs no relocation."""
