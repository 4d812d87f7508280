/* CUDA's expf, from the file PTX that nvcc wrote. */
#include "check.h"
#include <ptxmath.h>

int main(void) {
    ptxmath_module *module;
    CHECK(ptxmath_module_open(PTX, NULL, NULL, 0, &module) == PTXMATH_OK);
    uint32_t bits;
    ptxmath_argument x = ptxmath_arg_float(-4.75);
    CHECK(ptxmath_module_call(module, "exp_f32", &x, 1, &bits, sizeof bits) == PTXMATH_OK);
    CHECK(bits == 0x3c0dbfd7);
    ptxmath_module_free(module);
}
