/* Every instruction, and every plain function, gives the same bits in every floating-point
 * environment, and leaves that environment alone. The test writes the two .inc files. */

#include <fenv.h>
#include <ptxmath.h>

#include "check.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
/* Without the sticky exception flags. */
static uint64_t get_control(void) { return _mm_getcsr() & ~0x3fu; }
static void set_control(uint64_t value) { _mm_setcsr((unsigned)value); }
static const uint64_t FLUSH = 0x8040;
#elif defined(__aarch64__)
static uint64_t get_control(void) {
    uint64_t value;
    __asm__ volatile("mrs %0, fpcr" : "=r"(value));
    return value;
}
static void set_control(uint64_t value) { __asm__ volatile("msr fpcr, %0" : : "r"(value)); }
static const uint64_t FLUSH = 1 << 24 | 1 << 19;
#else
static uint64_t get_control(void) { return (uint64_t)fegetround(); }
static void set_control(uint64_t value) { (void)value; }
static const uint64_t FLUSH = 0;
#endif

enum { COUNT = 203, MOST_OPERANDS = 8, MOST_RESULT_BYTES = 16 };

static const char *const INSTRUCTIONS[] = {
#include "instructions.inc"
};

static unsigned char inputs[MOST_OPERANDS][8 * COUNT];
static const void *operands[MOST_OPERANDS];
static unsigned char expected[MOST_RESULT_BYTES * COUNT], got[MOST_RESULT_BYTES * COUNT];

/* Random bits, of which a third are near the subnormals and a third near 1. */
static void fill(const char *instruction) {
    static uint64_t state = 1;
    ptxmath_types types;
    CHECK(ptxmath_signature(instruction, &types) == PTXMATH_OK);
    for (size_t k = 0; k < types.operand_count; k++) {
        size_t bytes = types.operands[k].bytes;
        for (size_t i = 0; i < COUNT; i++) {
            state ^= state << 13, state ^= state >> 7, state ^= state << 17;
            uint64_t top = state % 3 == 0 ? state : state % 3 == 1 ? state >> 11 : state >> 6 | UINT64_C(0xf) << 58;
            uint64_t bits = strcmp(types.operands[k].name, "pred") ? top >> (64 - 8 * bytes) : state >> 63;
            memcpy(inputs[k] + i * bytes, &bits, bytes);
        }
        operands[k] = inputs[k];
    }
}

static void compare(const char *instruction, void (*evaluate)(const char *)) {
    static const int MODES[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    fill(instruction);
    memset(expected, 0, sizeof expected);
    CHECK(ptxmath_eval(instruction, NULL, operands, expected, COUNT) == PTXMATH_OK);
    for (int setting = 0; setting < 8; setting++) {
        CHECK(fesetround(MODES[setting / 2]) == 0);
        uint64_t control = get_control() | (setting % 2 ? FLUSH : 0);
        set_control(control);
        memset(got, 0, sizeof got);
        evaluate(instruction);
        CHECK(get_control() == control);
        CHECK(fesetenv(FE_DFL_ENV) == 0);
        if (memcmp(got, expected, sizeof got) != 0) {
            printf("%s differs in environment %d\n", instruction, setting);
            exit(1);
        }
    }
}

static void by_name(const char *instruction) {
    CHECK(ptxmath_eval(instruction, NULL, operands, got, COUNT) == PTXMATH_OK);
}

/* The first half one by one, and the second as an array. */
#define PLAIN(type, name, scalar_operands, ...)                             \
    static void call_##name(const char *instruction) {                      \
        type a[COUNT], b[COUNT], results[COUNT];                            \
        memcpy(a, inputs[0], sizeof a);                                     \
        memcpy(b, inputs[1], sizeof b);                                     \
        size_t i = 0;                                                       \
        for (; i < COUNT / 2; i++) results[i] = name scalar_operands;       \
        CHECK(name##_array(__VA_ARGS__, results + i, COUNT - i) == 0);      \
        memcpy(got, results, sizeof results);                               \
        (void)instruction;                                                  \
    }
#define UNARY(type, name, instruction) PLAIN(type, name, (a[i]), a + i)
#define BINARY(type, name, instruction) PLAIN(type, name, (a[i], b[i]), a + i, b + i)
#include "plain.inc"
#undef UNARY
#undef BINARY

int main(void) {
    for (size_t i = 0; i < sizeof INSTRUCTIONS / sizeof *INSTRUCTIONS; i++) {
        compare(INSTRUCTIONS[i], by_name);
    }
#define UNARY(type, name, instruction) compare(instruction, call_##name);
#define BINARY UNARY
#include "plain.inc"
}
