/* Modules, launches and calls. DATA is the folder of the test binaries. */
#include "check.h"
#include <fenv.h>
#include <ptxmath.h>

#define FAILS(call, status, text) CHECK((call) == (status) && strstr(ptxmath_last_error(), text))
#define BUFFER(array) ptxmath_arg_buffer(array, sizeof array)

static const char PTX[] =
    ".version 8.0 .target sm_80 .address_size 64\n"
    ".global .u32 total;\n"
    ".entry count() .reqntid 4 { red.global.add.u32 [total], 1; }\n"
    ".entry unpack(.param .align 8 .b8 s[16]) { .reg .b64 p; .reg .b32 x;\n"
    "    ld.param.s16 x, [s]; ld.param.u64 p, [s+8]; st.global.s32 [p], x; }\n"
    ".entry number(.param .u64 to) { .reg .b64 p; .reg .b32 x;\n"
    "    ld.param.u64 p, [to]; mov.u32 x, %ctaid.x; st.global.u32 [p], x; }\n"
    ".entry spin() { again: bra again; }\n"
    ".entry unknown() { frobnicate; }\n"
    ".func (.reg .f32 r) add(.reg .f32 a, .reg .f32 b) { add.rn.f32 r, a, b; }\n"
    ".func (.reg .f64 r) decimal() { mov.f64 r, 0.3; }\n"
    ".func (.reg .f64 r) third() { mov.f64 r, 1.0 / 3.0; }\n";

static const ptxmath_launch ONE = {.struct_size = sizeof ONE, .grid = {1}, .block = {1}};

static void kernels_of_a_library(void) {
    ptxmath_module *module;
    const char *path = DATA "/two-modules.elf";
    FAILS(ptxmath_module_open(path, NULL, NULL, 0, &module), PTXMATH_BAD_ARGUMENT, "2 PTX modules");
    CHECK(module == NULL);
    CHECK(ptxmath_module_open(path, "vectorAdd", NULL, 0, &module) == PTXMATH_OK);

    /* Overlapping buffers are one piece of memory. */
    float x[] = {1, 2, 3, 4};
    ptxmath_launch three = ONE;
    three.block[0] = 3;
    ptxmath_argument views[] = {ptxmath_arg_const_buffer(x + 1, 12), BUFFER(x), ptxmath_arg_buffer(x, 12)};
    CHECK(ptxmath_module_launch(module, "vectorAdd", &three, views, 3) == PTXMATH_OK);
    CHECK(x[0] == 3 && x[1] == 5 && x[2] == 7 && x[3] == 4);

    /* Neighbours stay apart. */
    ptxmath_argument halves[] = {ptxmath_arg_buffer(x, 4), ptxmath_arg_buffer(x + 1, 4)};
    FAILS(ptxmath_module_launch(module, "reduce<float>", &ONE, halves, 2), PTXMATH_FAULT,
          "thread (0, 0, 0): out of bounds");
    ptxmath_argument frozen[] = {ptxmath_arg_const_buffer(x, 8), ptxmath_arg_const_buffer(x + 2, 4)};
    FAILS(ptxmath_module_launch(module, "reduce<float>", &ONE, frozen, 2), PTXMATH_FAULT, "not writable");
    FAILS(ptxmath_module_launch(module, "reduce", &ONE, frozen, 2), PTXMATH_UNKNOWN_NAME, "reduce<unsigned int>");
    FAILS(ptxmath_module_launch(module, "vectorAdd", &ONE, frozen, 2), PTXMATH_BAD_ARGUMENT, "must be 3");
    ptxmath_module_free(module);

    for (uint32_t flags = 0; flags <= PTXMATH_NO_FMAD; flags++) {
        ptxmath_argument terms[] = {BUFFER(x), ptxmath_arg_float(1 + 0x1p-12), ptxmath_arg_float(-1 - 0x1p-11)};
        CHECK(ptxmath_module_open(path, "1", "8.6", flags, &module) == PTXMATH_OK);
        CHECK(ptxmath_module_launch(module, "fused", &ONE, terms, 3) == PTXMATH_OK);
        CHECK(x[0] == (flags ? 0 : 0x1p-24f));
        ptxmath_module_free(module);
    }
}

static void append(void *context, const char *text, size_t size) { strncat(context, text, size); }

static void printing_in_clusters(void) {
    static const char RANKS[] =
        ".version 8.0 .target sm_90 .address_size 64\n"
        ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);\n"
        ".global .b8 text[] = {37, 100, 0};\n"
        ".entry ranks() { .local .b32 list; .reg .b64 a, b; .reg .b32 x;\n"
        "    mov.u32 x, %cluster_ctarank; st.local.b32 [list], x;\n"
        "    cvta.local.u64 b, list; cvta.global.u64 a, text; call (x), vprintf, (a, b); }\n";
    char printed[16] = "";
    ptxmath_module *module;
    ptxmath_launch launch = ONE;
    launch.grid[0] = 6, launch.cluster[0] = 3;
    CHECK(ptxmath_module_new(RANKS, strlen(RANKS), NULL, NULL, 0, &module) == PTXMATH_OK);
    CHECK(ptxmath_module_launch(module, "ranks", &launch, NULL, 0) == PTXMATH_OK);
    launch.print = append, launch.print_context = printed;
    CHECK(ptxmath_module_launch(module, "ranks", &launch, NULL, 0) == PTXMATH_OK);
    CHECK(strcmp(printed, "012012") == 0);
    ptxmath_module_free(module);
}

static void launches(const ptxmath_module *module) {
    uint32_t total = 100;
    ptxmath_variable variable = {"total", &total, sizeof total};
    ptxmath_launch launch = {
        .struct_size = sizeof launch, .grid = {2, 3}, .threads = 2, .variables = &variable, .variable_count = 1};
    CHECK(ptxmath_module_launch(module, "count", &launch, NULL, 0) == PTXMATH_OK && total == 124);
    FAILS(ptxmath_module_launch(module, "spin", &launch, NULL, 0), PTXMATH_BAD_ARGUMENT, "block size");

    int16_t small = -7;
    int32_t out[1];
    ptxmath_argument fields[] = {ptxmath_arg_scalar(&small, sizeof small), BUFFER(out)};
    ptxmath_argument argument = ptxmath_arg_struct(fields, 2);
    CHECK(ptxmath_module_launch(module, "unpack", &ONE, &argument, 1) == PTXMATH_OK && out[0] == -7);
    fields[1] = ptxmath_arg_buffer(NULL, 0);
    FAILS(ptxmath_module_launch(module, "unpack", &ONE, &argument, 1), PTXMATH_FAULT, "line 5");
    fields[1] = ptxmath_arg_buffer(&total, sizeof total);
    FAILS(ptxmath_module_launch(module, "unpack", &launch, &argument, 1), PTXMATH_BAD_ARGUMENT, "of its own");
    fields[1] = argument;
    FAILS(ptxmath_module_launch(module, "unpack", &ONE, &argument, 1), PTXMATH_BAD_ARGUMENT, "nest");
    memset(&argument, 0, sizeof argument);
    FAILS(ptxmath_module_launch(module, "unpack", &ONE, &argument, 1), PTXMATH_BAD_ARGUMENT, "ptxmath_arg_");

    launch = ONE;
    launch.step_budget = 1000;
    FAILS(ptxmath_module_launch(module, "spin", &launch, NULL, 0), PTXMATH_FAULT, "budget of 1000");
    FAILS(ptxmath_module_launch(module, "unknown", &ONE, NULL, 0), PTXMATH_UNSUPPORTED, "frobnicate");
    FAILS(ptxmath_module_launch(module, "count", NULL, NULL, 0), PTXMATH_BAD_ARGUMENT, "launch is null");
    launch.struct_size = 0;
    FAILS(ptxmath_module_launch(module, "count", &launch, NULL, 0), PTXMATH_BAD_ARGUMENT, "struct_size");

    struct { ptxmath_launch known; uint64_t added; } later = {{.struct_size = sizeof later, .grid = {1}}, 0};
    CHECK(ptxmath_module_launch(module, "count", &later.known, NULL, 0) == PTXMATH_OK);
    later.added = 1;
    FAILS(ptxmath_module_launch(module, "count", &later.known, NULL, 0), PTXMATH_BAD_ARGUMENT, "later version");
}

static void sanitizing(const ptxmath_module *module) {
    uint32_t word = 0;
    ptxmath_argument argument = ptxmath_arg_buffer(&word, sizeof word);
    ptxmath_launch launch = ONE;
    launch.sanitize = PTXMATH_SANITIZE;
    CHECK(ptxmath_module_launch(module, "number", &launch, &argument, 1) == PTXMATH_OK);
    launch.grid[0] = 2;
    FAILS(ptxmath_module_launch(module, "number", &launch, &argument, 1), PTXMATH_HAZARD, "race: argument 0");
    CHECK(word == 1 && strstr(ptxmath_last_report(), "\"kind\":\"race\""));
    launch.grid[0] = 1, launch.block[0] = 2;
    CHECK(ptxmath_module_launch(module, "number", &launch, &argument, 1) == PTXMATH_OK);
    launch.sanitize = PTXMATH_SANITIZE_STRICT;
    CHECK(ptxmath_module_launch(module, "number", &launch, &argument, 1) == PTXMATH_HAZARD);
    launch.sanitize = 3;
    FAILS(ptxmath_module_launch(module, "number", &launch, &argument, 1), PTXMATH_BAD_ARGUMENT, "sanitize");
    CHECK(!*ptxmath_last_report());

    /* A caller that was compiled before the field existed. */
    launch.struct_size = offsetof(ptxmath_launch, sanitize);
    CHECK(ptxmath_module_launch(module, "number", &launch, &argument, 1) == PTXMATH_OK);
}

static void calls(const ptxmath_module *module) {
    float x[] = {1, 2, 3};
    ptxmath_argument arguments[] = {BUFFER(x), ptxmath_arg_integer(10)};
    CHECK(ptxmath_module_call(module, "add", arguments, 2, x, sizeof x) == PTXMATH_OK);
    CHECK(x[0] == 11 && x[2] == 13);
    FAILS(ptxmath_module_call(module, "add", arguments, 2, x, 8), PTXMATH_BAD_ARGUMENT, "2 elements");
    FAILS(ptxmath_module_call(module, "add", arguments, 1, x, 12), PTXMATH_BAD_ARGUMENT, "takes 2");
    FAILS(ptxmath_module_call(module, "add", arguments, 2, NULL, 12), PTXMATH_BAD_ARGUMENT, "null");

    arguments[1] = ptxmath_arg_float(0x1p-30);
    fesetround(FE_UPWARD);
    CHECK(ptxmath_module_call(module, "add", arguments, 2, x, sizeof x) == PTXMATH_OK);
    CHECK(fegetround() == FE_UPWARD && x[0] == 11);
    fesetround(FE_TONEAREST);
}

static void constants_ignore_the_rounding_mode(void) {
    ptxmath_module *module;
    fesetround(FE_UPWARD);
    CHECK(ptxmath_module_new(PTX, strlen(PTX), NULL, NULL, 0, &module) == PTXMATH_OK);
    CHECK(fegetround() == FE_UPWARD);
    fesetround(FE_TONEAREST);
    double x;
    CHECK(ptxmath_module_call(module, "decimal", NULL, 0, &x, sizeof x) == PTXMATH_OK && x == 0x1.3333333333333p-2);
    CHECK(ptxmath_module_call(module, "third", NULL, 0, &x, sizeof x) == PTXMATH_OK && x == 0x1.5555555555555p-2);
    ptxmath_module_free(module);
}

int main(void) {
    ptxmath_module *module;
    FAILS(ptxmath_module_new("int x;", 6, NULL, NULL, 0, &module), PTXMATH_BAD_MODULE, "line 1");
    FAILS(ptxmath_module_new(PTX, sizeof PTX, NULL, "sm_75", 0, &module), PTXMATH_UNAVAILABLE, "sm_80");
    FAILS(ptxmath_module_open(DATA "/absent", NULL, NULL, 0, &module), PTXMATH_BAD_MODULE, "absent");
    FAILS(ptxmath_module_open(DATA "/cuda13-host.elf", NULL, NULL, 0, &module), PTXMATH_BAD_MODULE, "no PTX");
    CHECK(ptxmath_module_new(PTX, sizeof PTX, NULL, NULL, 0, &module) == PTXMATH_OK);
    launches(module);
    sanitizing(module);
    calls(module);
    ptxmath_module_free(module);
    ptxmath_module_free(NULL);
    kernels_of_a_library();
    printing_in_clusters();
    constants_ignore_the_rounding_mode();
}
