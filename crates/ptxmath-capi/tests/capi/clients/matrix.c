#include <ptxmath.h>

#include "check.h"

#define FAILS(call, status, text) CHECK((call) == (status) && strstr(ptxmath_last_error(), text))

static const char *const BF16 = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32";

/* 1 + 4 * 2^-25: Hopper keeps the small products, and Ampere does not. */
static void generations_differ(void) {
    const uint16_t a[] = {0x3f80, 0x3300, 0x3300, 0x3300, 0x3300};
    const uint16_t b[] = {0x3f80, 0x3f80, 0x3f80, 0x3f80, 0x3f80};
    ptxmath_tensor_core *hopper, *ampere;
    float d;
    CHECK(ptxmath_tensor_core_new(BF16, NULL, &hopper) == PTXMATH_OK);
    CHECK(ptxmath_tensor_core_for_types("bf16", "BF16", NULL, "8.0", &ampere) == PTXMATH_OK);
    CHECK(ptxmath_dot(hopper, a, b, 5, NULL, &d) == PTXMATH_OK && to_bits(d) == 0x3f800001);
    CHECK(ptxmath_dot(ampere, a, b, 5, NULL, &d) == PTXMATH_OK && d == 1);
    CHECK(ptxmath_dot(ampere, a, b, 1, &d, &d) == PTXMATH_OK && d == 2);
    CHECK(ptxmath_dot(ampere, NULL, NULL, 0, &d, &d) == PTXMATH_OK && d == 2);
    ptxmath_tensor_core_free(hopper);
    ptxmath_tensor_core_free(ampere);
}

/* The second slice's products are cut to nothing beside 1, unless they are summed apart. */
static void split_k_changes_the_sum(void) {
    uint16_t a[32] = {0x3f80}, b[32];
    ptxmath_tensor_core *core;
    float d;
    for (int k = 0; k < 32; k++) b[k] = 0x3f80;
    for (int k = 16; k < 32; k++) a[k] = 0x3200;
    CHECK(ptxmath_tensor_core_new(BF16, "sm_90", &core) == PTXMATH_OK);
    CHECK(ptxmath_dot(core, a, b, 32, NULL, &d) == PTXMATH_OK && d == 1);
    FAILS(ptxmath_tensor_core_set_split_k(core, 20), PTXMATH_BAD_ARGUMENT, "multiple");
    CHECK(ptxmath_tensor_core_set_split_k(core, 16) == PTXMATH_OK);
    CHECK(ptxmath_dot(core, a, b, 32, NULL, &d) == PTXMATH_OK && to_bits(d) == 0x3f800001);
    ptxmath_tensor_core_free(core);
}

static void strides_overlap_and_errors(void) {
    const int8_t values[] = {1, 2, 3, -4, 5, 6};
    const int32_t bias[] = {100, 200}, once[] = {114, 224, 124, 277}, twice[] = {128, 248, 148, 354};
    int32_t d[4];
    ptxmath_matrix a = {values, 2, 3, 3, 1}, b = {values, 3, 2, 1, 3}, c = {bias, 2, 2, 0, 1};
    ptxmath_matrix in_place = {d, 2, 2, 2, 1}, empty = {NULL, 0, 3, 3, 1}, bad = a;
    ptxmath_tensor_core *core;
    CHECK(ptxmath_tensor_core_for_types("s8", "s8", "s32", NULL, &core) == PTXMATH_OK);
    CHECK(ptxmath_tensor_core_set_threads(core, 4) == PTXMATH_OK);
    CHECK(ptxmath_matmul(core, &a, &b, &c, d) == PTXMATH_OK && !memcmp(d, once, sizeof d));
    CHECK(ptxmath_matmul(core, &a, &b, &in_place, d) == PTXMATH_OK && !memcmp(d, twice, sizeof d));
    CHECK(ptxmath_matmul(core, &empty, &b, NULL, NULL) == PTXMATH_OK);

    FAILS(ptxmath_matmul(core, &b, &b, NULL, d), PTXMATH_BAD_ARGUMENT, "as many columns");
    FAILS(ptxmath_matmul(NULL, &a, &b, NULL, d), PTXMATH_BAD_ARGUMENT, "core is null");
    FAILS(ptxmath_matmul(core, &a, NULL, NULL, d), PTXMATH_BAD_ARGUMENT, "b is null");
    FAILS(ptxmath_matmul(core, &a, &b, NULL, NULL), PTXMATH_BAD_ARGUMENT, "d is null");
    FAILS(ptxmath_matmul(core, &a, &b, NULL, (char *)d + 1), PTXMATH_BAD_ARGUMENT, "aligned");
    bad.row_stride = (size_t)-3;
    FAILS(ptxmath_matmul(core, &bad, &b, NULL, d), PTXMATH_BAD_ARGUMENT, "no array holds");
    CHECK(!memcmp(d, twice, sizeof d));
    ptxmath_tensor_core_free(core);

    FAILS(ptxmath_tensor_core_new("mma.f32", NULL, &core), PTXMATH_UNKNOWN_INSTRUCTION, "shape");
    FAILS(ptxmath_tensor_core_new(BF16, "sm_75", &core), PTXMATH_UNAVAILABLE, "needs sm_80");
    FAILS(ptxmath_tensor_core_new(BF16, "sm_120", &core), PTXMATH_UNAVAILABLE, "no rule");
    FAILS(ptxmath_tensor_core_new(BF16, "big", &core), PTXMATH_UNKNOWN_ARCH, "big");
    FAILS(ptxmath_tensor_core_for_types("f32", "f32", NULL, NULL, &core),
          PTXMATH_UNKNOWN_INSTRUCTION, "tf32");
    CHECK(core == NULL);
    ptxmath_tensor_core_free(core);
}

int main(void) {
    generations_differ();
    split_k_changes_the_sum();
    strides_overlap_and_errors();
}
