"""The Xtensa back end. No LLVM that pip installs has one, so LLVM compiles for RV32E and this translates."""
