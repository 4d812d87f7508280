/* Written for bcarlet/ptx-math. Built against that library, it passes too: the digests are its. */

#include <ptxm/models.h>

#include "check.h"

static uint64_t digest(float (*function)(float)) {
    uint64_t sum = 0;
    for (uint64_t bits = 0; bits < UINT64_C(1) << 32; bits += 32749) {
        sum = (sum ^ to_bits(function(from_bits((uint32_t)bits)))) * UINT64_C(0x100000001b3);
    }
    return sum;
}

#define CHECK_ALL(op, sm5x, sm6x, later)                 \
    CHECK(digest(ptxm_##op##_sm5x) == UINT64_C(sm5x));   \
    CHECK(digest(ptxm_##op##_sm6x) == UINT64_C(sm6x));   \
    CHECK(digest(ptxm_##op##_sm70) == UINT64_C(later));  \
    CHECK(digest(ptxm_##op##_sm75) == UINT64_C(later))

int main(void) {
    CHECK_ALL(rcp, 0x1c373d920fe52842, 0x1c373d920fe52842, 0x1c373d920fe52842);
    CHECK_ALL(sqrt, 0xfcd8413b90bbc720, 0x54e7d134db6b7182, 0x54e7d134db6b7182);
    CHECK_ALL(rsqrt, 0xade8a1f1bb20e8da, 0xade8a1f1bb20e8da, 0xade8a1f1bb20e8da);
    CHECK_ALL(sin, 0x1e1eea86e79f3bb6, 0x1e1eea86e79f3bb6, 0x492d7fe74a0246ca);
    CHECK_ALL(cos, 0x47aac7e7c1bd641e, 0x47aac7e7c1bd641e, 0x84e86dd305a31c72);
    CHECK_ALL(lg2, 0xcb4a5103b29ec49b, 0xcb4a5103b29ec49b, 0xcb4a5103b29ec49b);
    CHECK_ALL(ex2, 0x6e5f2047dbf426cb, 0x6e5f2047dbf426cb, 0x6e5f2047dbf426cb);
}
