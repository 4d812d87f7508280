#define ROUNDING(name)                               \
    INLINE f32 name##_(f32 x) { return name##f(x); } \
    INLINE f64 name##_(f64 x) { return name(x); }    \
    template <class T> INLINE T name##_(T x) { return x; }
ROUNDING(floor)
ROUNDING(ceil)
ROUNDING(round)

// The most negative integer is its own absolute value.
INLINE i32 abs_(i32 x) { return x < 0 ? 0 - u32(x) : x; }
INLINE i8 abs_(i8 x) { return abs_(i32(x)); }
INLINE u32 abs_(u32 x) { return x; }
INLINE u8 abs_(u8 x) { return x; }
INLINE f32 abs_(f32 x) { return fabsf(x); }
INLINE f64 abs_(f64 x) { return fabs(x); }
INLINE f32 abs_(c32 z) { return hypotf(z.x, z.y); }
INLINE f64 abs_(c64 z) { return hypot(z.x, z.y); }

LIBRARY_1(tgamma)
LIBRARY_1(lgamma)
LIBRARY_2(hypot)

#define EXTREME(name, op)                                                              \
    template <class T> INLINE T name##_(T a, T b) { return a op b ? a : b; }           \
    INLINE f32 name##_(f32 a, f32 b) { return f##name##f(a, b); }                      \
    INLINE f64 name##_(f64 a, f64 b) { return f##name(a, b); }                         \
    INLINE c32 name##_(c32 p, c32 q) { return compare_magnitudes(p, q) op 0 ? p : q; } \
    INLINE c64 name##_(c64 p, c64 q) { return compare_magnitudes(p, q) op 0 ? p : q; }
EXTREME(min, <)
EXTREME(max, >)

#define REMAINDER(name, of_floats)                                                    \
    template <class T> INLINE T name(T a, T b) { return b == 0 ? T(-1) : T(a % b); }  \
    INLINE f32 name(f32 a, f32 b) { return of_floats##f(a, b); }                      \
    INLINE f64 name(f64 a, f64 b) { return of_floats(a, b); }
REMAINDER(mod_, fmod)
REMAINDER(rem_, remainder)
