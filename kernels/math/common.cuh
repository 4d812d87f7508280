// The types of the catalogue, and conversion between any two of them.
//
// Each module's file defines `name_` for the catalogue's function `name` (the underscore, because
// `and`, `or` and `not` are keywords). ptxmath-gen appends an `extern "C"` wrapper for each symbol.

#define INLINE __device__ __forceinline__

using i8 = signed char;
using u8 = unsigned char;
using i32 = int;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
using c32 = float2;
using c64 = double2;

// Bits, so that they are passed like any small integer and need no header.
enum class f16 : unsigned short {};
enum class bf16 : unsigned short {};

// Exact widening, after which one conversion per target type is enough.
template <class T> INLINE T widen(T x) { return x; }
INLINE f32 widen(bf16 x) { return __uint_as_float(u32(x) << 16); }
INLINE f32 widen(f16 x) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"((unsigned short)x));
    return wide;
}

// Of the two floats around an inexact value, the odd one. Rounding that to 16 bits gives what
// rounding the value itself would, which the nearest float does not.
INLINE f32 odd_of(f32 below, f32 above) { return __float_as_uint(below) & 1 ? below : above; }
template <class T> INLINE f32 to_odd(T x) { return f32(x); }
INLINE f32 to_odd(f64 x) { return odd_of(__double2float_rd(x), __double2float_ru(x)); }
INLINE f32 to_odd(i32 x) { return odd_of(__int2float_rd(x), __int2float_ru(x)); }
INLINE f32 to_odd(u32 x) { return odd_of(__uint2float_rd(x), __uint2float_ru(x)); }
INLINE f32 to_odd(i64 x) { return odd_of(__ll2float_rd(x), __ll2float_ru(x)); }
INLINE f32 to_odd(u64 x) { return odd_of(__ull2float_rd(x), __ull2float_ru(x)); }

template <class To> struct Convert {
    template <class From> static INLINE To from(From x) { return To(x); }
};

// The intrinsics truncate and saturate. An 8-bit result is the low byte of the 32-bit one.
#define TO_INTEGER(To, from_float, from_double)                               \
    template <> struct Convert<To> {                                          \
        template <class From> static INLINE To from(From x) { return To(x); } \
        static INLINE To from(f32 x) { return To(from_float(x)); }            \
        static INLINE To from(f64 x) { return To(from_double(x)); }           \
    };
TO_INTEGER(i8, __float2int_rz, __double2int_rz)
TO_INTEGER(u8, __float2uint_rz, __double2uint_rz)
TO_INTEGER(i32, __float2int_rz, __double2int_rz)
TO_INTEGER(u32, __float2uint_rz, __double2uint_rz)
TO_INTEGER(i64, __float2ll_rz, __double2ll_rz)
TO_INTEGER(u64, __float2ull_rz, __double2ull_rz)

#define TO_COMPLEX(To, Part, Other)                                                  \
    template <> struct Convert<To> {                                                 \
        template <class From> static INLINE To from(From x) { return {Part(x), 0}; } \
        static INLINE To from(Other z) { return {Part(z.x), Part(z.y)}; }            \
    };
TO_COMPLEX(c32, f32, c64)
TO_COMPLEX(c64, f64, c32)

template <> struct Convert<f16> {
    template <class From> static INLINE f16 from(From x) {
        unsigned short bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(to_odd(x)));
        return f16(bits);
    }
};

template <> struct Convert<bf16> {
    template <class From> static INLINE bf16 from(From x) {
#if __CUDA_ARCH__ >= 800
        unsigned short bits;
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(to_odd(x)));
        return bf16(bits);
#else
        u32 bits = __float_as_uint(to_odd(x));
        bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
        return bf16(is_nan ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
    }
};

template <class To, class From> INLINE To convert(From x) { return Convert<To>::from(widen(x)); }

// A function of CUDA's math library. Integers go through float and back.
#define LIBRARY_1(name)                              \
    INLINE f32 name##_(f32 x) { return name##f(x); } \
    INLINE f64 name##_(f64 x) { return name(x); }    \
    template <class T> INLINE T name##_(T x) { return convert<T>(name##f(f32(x))); }
#define LIBRARY_2(name)                                        \
    INLINE f32 name##_(f32 x, f32 y) { return name##f(x, y); } \
    INLINE f64 name##_(f64 x, f64 y) { return name(x, y); }    \
    template <class T> INLINE T name##_(T x, T y) { return convert<T>(name##f(f32(x), f32(y))); }
