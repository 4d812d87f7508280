// Exact comparison of complex magnitudes, over the whole range.

INLINE f32 add_rn(f32 a, f32 b) { return __fadd_rn(a, b); }
INLINE f64 add_rn(f64 a, f64 b) { return __dadd_rn(a, b); }
INLINE f32 mul_rn(f32 a, f32 b) { return __fmul_rn(a, b); }
INLINE f64 mul_rn(f64 a, f64 b) { return __dmul_rn(a, b); }

// Knuth's two-sum: afterwards `high` is the rounded sum and `low` what the rounding lost.
template <class T> INLINE void two_sum(T& high, T& low) {
    T sum = add_rn(high, low);
    T from_low = add_rn(sum, -high);
    low = add_rn(add_rn(high, -add_rn(sum, -from_low)), add_rn(low, -from_low));
    high = sum;
}

// A value with the sign of a^2 + b^2 - c^2 - d^2, where a >= b, c >= d, and a and c are finite,
// different, and within a factor of two.
template <class T> __device__ __noinline__ T compare_squares(T a, T b, T c, T d) {
    // With a near 2^20 no square overflows. A part below `least` can only break a tie between the
    // other three, which it still does when raised to `least`, so nothing underflows either.
    int shift = 20 - ilogb(a);
    T least = sizeof(T) == 4 ? 0x1p-26 : 0x1p-84;
    T parts[4] = {a, b, c, d}, terms[8];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        T part = parts[i] == 0 ? T(0) : fmax(scalbn(parts[i], shift), least);
        T signed_part = i < 2 ? part : -part;
        terms[2 * i] = mul_rn(signed_part, part);
        terms[2 * i + 1] = fma(signed_part, part, -terms[2 * i]);
    }
    // Shewchuk's expansion: the terms end up without overlap and rising, so the last one that is
    // not zero has the sum's sign.
    T sign = 0;
#pragma unroll
    for (int i = 1; i < 8; i++)
#pragma unroll
        for (int j = 0; j < i; j++) two_sum(terms[i], terms[j]);
#pragma unroll
    for (int i = 0; i < 8; i++) sign = terms[i] != 0 ? terms[i] : sign;
    return sign;
}

// A value with the sign of |p| - |q|; NaN if a part is NaN.
template <class Complex> INLINE auto compare_magnitudes(Complex p, Complex q) {
    using T = decltype(p.x);
    // Most pairs are settled by rounded squares that are neither tiny nor close nor infinite.
    T p2 = p.x * p.x + p.y * p.y, q2 = q.x * q.x + q.y * q.y;
    if (fabs(p2 - q2) > (p2 + q2) * T(0x1p-20) + T(0x1p-100)) return p2 - q2;

    T any_nan = fabs(p.x) + fabs(p.y) + fabs(q.x) + fabs(q.y);
    if (isnan(any_nan)) return any_nan;
    T a = fmax(fabs(p.x), fabs(p.y)), b = fmin(fabs(p.x), fabs(p.y));
    T c = fmax(fabs(q.x), fabs(q.y)), d = fmin(fabs(q.x), fabs(q.y));
    if (a == c) return isinf(a) ? T(0) : T(b > d) - T(b < d);
    if (a * T(0.5) > c) return T(1);
    if (c * T(0.5) > a) return T(-1);
    return compare_squares(a, b, c, d);
}
