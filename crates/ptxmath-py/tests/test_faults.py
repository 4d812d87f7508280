import pickle

import numpy as np
import pytest

import ptxmath

LOCATED = """.version 8.0 .target sm_90 .address_size 64
.file 1 "model.py"
.entry late() {
    .reg .u32 x;
    .loc 1 12 0
    mov.u32 x, %pm0;
}
.entry wild(.param .u64 p) {
    .reg .u64 a;
    ld.param.u64 a, [p];
    .loc 1 30 0
    st.global.u32 [a+2], 1;
}
"""


def test_unsupported_ptx_has_its_own_exception_with_the_source_line():
    with pytest.raises(ValueError) as caught:
        ptxmath.Module(LOCATED).launch("late", 1, 1, [])
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, ptxmath.UnsupportedPTX)
    assert (error.function, error.line, error.origin) == ("late", 6, ("model.py", 12))
    assert "%pm0" in error.reason


def test_a_fault_is_data():
    with pytest.raises(ptxmath.KernelFault) as caught:
        ptxmath.Module(LOCATED).launch("wild", 2, 3, [np.zeros(4, np.uint32)])
    fault = pickle.loads(pickle.dumps(caught.value))
    assert (fault.kind, fault.entry, fault.line) == ("misaligned", "wild", 12)
    assert (fault.block, fault.thread, fault.element) == ((0, 0, 0), (0, 0, 0), None)
    assert (fault.origin, fault.assertion) == (("model.py", 30), None)
    assert fault.address % 4 == 2


def test_an_assertion_gives_its_text_and_line(needs_toolkit):
    source = 'extern "C" __global__ void k(int n) {\n assert(threadIdx.x < n);\n}'
    with pytest.raises(ptxmath.KernelFault) as caught:
        ptxmath.Module(ptxmath.compile_cuda(source)).launch("k", 1, 8, [5])
    fault = caught.value
    assert (fault.assertion, fault.assertion_origin[1]) == ("threadIdx.x < n", 2)
    assert (fault.kind, fault.thread) == ("trap", (5, 0, 0))
