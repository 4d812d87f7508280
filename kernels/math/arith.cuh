// Integers wrap: signed ones are computed as unsigned.
#define RING(name, op)                                            \
    template <class T> INLINE T name(T a, T b) { return a op b; } \
    INLINE i32 name(i32 a, i32 b) { return u32(a) op u32(b); }    \
    INLINE i64 name(i64 a, i64 b) { return u64(a) op u64(b); }
RING(add_, +)
RING(sub_, -)
RING(mul_, *)

// An integer divided by zero has every bit set, as on the hardware. Left undefined, an 8-bit result
// would spill out of its byte.
template <class T> INLINE T div_(T a, T b) { return b == 0 ? T(-1) : T(a / b); }
INLINE f32 div_(f32 a, f32 b) { return a / b; }
INLINE f64 div_(f64 a, f64 b) { return a / b; }

INLINE f32 fma_(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
INLINE f64 fma_(f64 a, f64 b, f64 c) { return fma(a, b, c); }

// For halves. A sum or quotient rounded twice through float comes out right, but an fma does not.
INLINE f32 fma_to_odd(f32 a, f32 b, f32 c) { return odd_of(__fmaf_rd(a, b, c), __fmaf_ru(a, b, c)); }

// Smith's method, which squares nothing and so keeps the range.
template <class Complex> INLINE Complex divide(Complex p, Complex q) {
    if (fabs(q.x) < fabs(q.y)) {
        p = {p.y, -p.x};
        q = {q.y, -q.x};
    }
    auto ratio = q.y / q.x, scale = q.x + q.y * ratio;
    return {(p.x + p.y * ratio) / scale, (p.y - p.x * ratio) / scale};
}

#define COMPLEX_FIELD(C)                                                               \
    INLINE C add_(C p, C q) { return {p.x + q.x, p.y + q.y}; }                         \
    INLINE C sub_(C p, C q) { return {p.x - q.x, p.y - q.y}; }                         \
    INLINE C mul_(C p, C q) { return {p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x}; } \
    INLINE C div_(C p, C q) { return divide(p, q); }
COMPLEX_FIELD(c32)
COMPLEX_FIELD(c64)
