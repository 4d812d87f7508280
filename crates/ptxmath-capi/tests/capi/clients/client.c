#include <ptxmath.h>

#include "check.h"

enum { COUNT = 2500 };

static int failed(int status, int expected, const char *text) {
    return status == expected && strstr(ptxmath_last_error(), text);
}

/* Reported from a GB200, an sm_120 and an RTX 5090. */
static void published_values(void) {
    CHECK(to_bits(ptxmath_ex2(from_bits(0xc1238d46))) == 0x3a5b7d5c);
    CHECK(to_bits(ptxmath_div_full(4.6875f, 0.9375f)) == 0x40a00001);
    CHECK(ptxmath_rsqrt_f64(2.0) == 0x1.6a09e667f3bcdp-1);
}

static void arrays_in_place_and_misaligned(void) {
    static float x[COUNT], expected[COUNT];
    static char odd[sizeof x + 1];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i / 64;
        expected[i] = ptxmath_sin(x[i]);
    }
    memcpy(odd + 1, x, sizeof x);
    const void *operands[] = {odd + 1};
    CHECK(ptxmath_eval("sin.approx.f32", NULL, operands, odd + 1, COUNT) == PTXMATH_OK);
    CHECK(memcmp(odd + 1, expected, sizeof x) == 0);
    CHECK(ptxmath_sin_array(x, x, COUNT) == PTXMATH_OK);
    CHECK(memcmp(x, expected, sizeof x) == 0);
    CHECK(failed(ptxmath_sin_array(x, x + 1, 8), PTXMATH_BAD_ARGUMENT, "overlap"));
}

static void several_results_are_interleaved(void) {
    ptxmath_types types;
    CHECK(ptxmath_signature("addc.cc.u32", &types) == PTXMATH_OK);
    CHECK(types.operand_count == 3 && types.result_count == 2);
    CHECK(strcmp(types.operands[2].name, "pred") == 0 && types.results[0].bytes == 4);

    static uint32_t a[COUNT], b[COUNT];
    static uint8_t carry[COUNT], records[5 * COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        a[i] = i, b[i] = 0u - 2000, carry[i] = i & 1;
    }
    const void *operands[] = {a, b, carry};
    CHECK(ptxmath_eval("addc.cc.u32", "9.0", operands, records, COUNT) == PTXMATH_OK);
    for (int i = 0; i < COUNT; i++) {
        uint64_t sum = (uint64_t)a[i] + b[i] + carry[i];
        uint32_t low;
        memcpy(&low, records + 5 * i, sizeof low);
        CHECK(low == (uint32_t)sum && records[5 * i + 4] == sum >> 32);
    }
}

static void errors(void) {
    float x = 1, y;
    const void *operands[] = {&x, NULL};
    const char *ex2 = "ex2.approx.f32";
    CHECK(failed(ptxmath_eval("ex2.aprox.f32", NULL, operands, &y, 1), PTXMATH_UNKNOWN_INSTRUCTION, ex2));
    CHECK(ptxmath_eval("\xff", NULL, operands, &y, 1) == PTXMATH_UNKNOWN_INSTRUCTION);
    CHECK(failed(ptxmath_eval(ex2, "sm_80a", operands, &y, 1), PTXMATH_UNKNOWN_ARCH, "sm_80a"));
    CHECK(failed(ptxmath_eval("tanh.approx.f32", "sm_70", operands, &y, 1), PTXMATH_UNAVAILABLE, "sm_75"));
    CHECK(failed(ptxmath_eval(NULL, NULL, operands, &y, 1), PTXMATH_BAD_ARGUMENT, "instruction is null"));
    CHECK(failed(ptxmath_eval(ex2, NULL, NULL, &y, 1), PTXMATH_BAD_ARGUMENT, "operands is null"));
    CHECK(failed(ptxmath_eval(ex2, NULL, operands, NULL, 1), PTXMATH_BAD_ARGUMENT, "results is null"));
    CHECK(failed(ptxmath_eval("add.f32", NULL, operands, &y, 1), PTXMATH_BAD_ARGUMENT, "operand 1 is null"));
    CHECK(failed(ptxmath_ex2_array(&x, &y, SIZE_MAX), PTXMATH_BAD_ARGUMENT, "no array holds"));
    CHECK(ptxmath_signature(ex2, NULL) == PTXMATH_BAD_ARGUMENT);
    CHECK(ptxmath_evaluator_new(ex2, NULL, NULL) == PTXMATH_BAD_ARGUMENT);
    CHECK(ptxmath_evaluator_run(NULL, operands, &y, 1) == PTXMATH_BAD_ARGUMENT);
    CHECK(ptxmath_ex2_array(NULL, NULL, 0) == PTXMATH_OK);
}

int main(void) {
    CHECK(*ptxmath_last_error() == '\0');
    published_values();
    arrays_in_place_and_misaligned();
    several_results_are_interleaved();
    errors();
    puts(ptxmath_version());
}
