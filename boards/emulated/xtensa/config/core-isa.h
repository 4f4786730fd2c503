// Newer versions of MicroPython ask this vendor's header which kind of .mpy file the core runs.
#define XCHAL_HAVE_WINDOWED 1
