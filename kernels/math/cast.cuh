#define CAST(name, To) \
    template <class From> INLINE To name(From x) { return convert<To>(x); }
CAST(mkS_, f32)
CAST(mkD_, f64)
CAST(mkI_, i32)
CAST(mkU_, u32)
CAST(mkV_, u8)
CAST(mkX_, i64)
CAST(mkY_, u64)
CAST(mkC_, c32)
CAST(mkZ_, c64)
CAST(mkH_, f16)
CAST(mkB_, bf16)

// char is the truth type of the naming scheme, so this cast tests for non-zero.
template <class From> INLINE i8 mkJ_(From x) { return widen(x) != 0; }

template <class Complex> INLINE auto real_(Complex z) { return z.x; }
template <class Complex> INLINE auto imag_(Complex z) { return z.y; }
template <class Complex> INLINE Complex conj_(Complex z) { return {z.x, -z.y}; }
INLINE c32 cplx_(f32 real, f32 imaginary) { return {real, imaginary}; }
INLINE c64 cplx_(f64 real, f64 imaginary) { return {real, imaginary}; }
