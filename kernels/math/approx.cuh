// One PTX instruction each, which no compiler option changes.

#define INSTRUCTION_1(name, opcode, T, Register, constraint)                  \
    INLINE T name(T x) {                                                      \
        Register y;                                                           \
        asm(opcode " %0, %1;" : "=" constraint(y) : constraint((Register)x)); \
        return T(y);                                                          \
    }
#define SINGLE(name, opcode) INSTRUCTION_1(name, opcode ".f32", f32, f32, "f")
#define DOUBLE(name, opcode) INSTRUCTION_1(name, opcode ".f64", f64, f64, "d")
#define HALF(name, opcode, T) INSTRUCTION_1(name, opcode "." #T, T, unsigned short, "h")
#define WITH_AND_WITHOUT_FTZ(unit)          \
    SINGLE(unit##_approx_, #unit ".approx") \
    SINGLE(unit##_approx_ftz_, #unit ".approx.ftz")

WITH_AND_WITHOUT_FTZ(rcp)
WITH_AND_WITHOUT_FTZ(sqrt)
WITH_AND_WITHOUT_FTZ(rsqrt)
WITH_AND_WITHOUT_FTZ(sin)
WITH_AND_WITHOUT_FTZ(cos)
WITH_AND_WITHOUT_FTZ(lg2)
WITH_AND_WITHOUT_FTZ(ex2)
SINGLE(tanh_approx_, "tanh.approx")

DOUBLE(rcp_approx_ftz_, "rcp.approx.ftz")
DOUBLE(rsqrt_approx_, "rsqrt.approx")
DOUBLE(rsqrt_approx_ftz_, "rsqrt.approx.ftz")

HALF(ex2_approx_, "ex2.approx", f16)
HALF(tanh_approx_, "tanh.approx", f16)
HALF(ex2_approx_ftz_, "ex2.approx.ftz", bf16)
HALF(tanh_approx_, "tanh.approx", bf16)

#define DIVISION(name, opcode)                                            \
    INLINE f32 name(f32 a, f32 b) {                                       \
        f32 quotient;                                                     \
        asm(opcode ".f32 %0, %1, %2;" : "=f"(quotient) : "f"(a), "f"(b)); \
        return quotient;                                                  \
    }
DIVISION(div_approx_, "div.approx")
DIVISION(div_approx_ftz_, "div.approx.ftz")
DIVISION(div_full_, "div.full")
DIVISION(div_full_ftz_, "div.full.ftz")
