import os
import signal
import sys
import threading
import time

import pytest

import ptxmath

PTX = """
.version 8.0
.target sm_75
.address_size 64
.global .u32 counter = 5;

.entry scale(.param .u64 out, .param .u64 in, .param .f32 factor) {
    .reg .u32 i; .reg .u64 a; .reg .f32 x, k;
    mov.u32 i, %tid.x;
    ld.param.u64 a, [in]; mad.wide.u32 a, i, 4, a; ld.global.f32 x, [a];
    ld.param.f32 k, [factor]; mul.f32 x, x, k;
    bar.sync 0;
    ld.param.u64 a, [out]; mad.wide.u32 a, i, 4, a; st.global.f32 [a], x;
}

// struct { short value; int *out; }
.entry unpack(.param .align 8 .b8 s[16]) {
    .reg .s32 x; .reg .u64 a;
    ld.param.s16 x, [s]; ld.param.u64 a, [s+8]; st.global.s32 [a], x;
}

.entry count() { red.global.add.u32 [counter], 1; }

.entry spin() { again: bra again; }

.func (.reg .f32 y) axpy(.reg .f32 a, .reg .f32 x, .reg .f32 b) {
    .reg .f32 t;
    mul.f32 t, a, x; add.f32 y, t, b;
}
"""


@pytest.fixture
def ptx():
    return PTX


@pytest.fixture
def module():
    return ptxmath.Module(PTX)


@pytest.fixture
def needs_toolkit():
    try:
        ptxmath.compile_cuda("")
    except ptxmath.ToolkitError as error:
        # Whoever set this meant the tests to run.
        if os.environ.get("CUDA_HOME"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def posix():
    if sys.platform == "win32":
        pytest.skip("needs POSIX")


@pytest.fixture
def interrupt_when(posix):
    """Sends Ctrl-C once `is_time()`, and expects it to be raised."""
    # A test run in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(is_time):
        def watch():
            while not is_time():
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=watch, daemon=True).start()
        return pytest.raises(KeyboardInterrupt)

    return start
