LIBRARY_1(exp)
LIBRARY_1(exp2)
LIBRARY_1(expm1)
LIBRARY_1(erf)
LIBRARY_1(erfc)
LIBRARY_1(log)
LIBRARY_1(log2)
LIBRARY_1(log10)
LIBRARY_1(log1p)
LIBRARY_1(sqrt)
LIBRARY_1(rsqrt)
LIBRARY_1(cbrt)
LIBRARY_2(pow)

// In polar form, at the precision of the base.
template <class Complex, class T> INLINE Complex complex_power(Complex z, T power) {
    T length = pow_(hypot(z.x, z.y), power), angle = atan2(z.y, z.x) * power;
    return {length * cos(angle), length * sin(angle)};
}
INLINE c32 pow_(c32 z, f32 power) { return complex_power(z, power); }
INLINE c64 pow_(c64 z, f32 power) { return complex_power(z, f64(power)); }
