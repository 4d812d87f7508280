#define ORDER(name, op)                                                      \
    template <class T> INLINE bool name(T a, T b) { return a op b; }         \
    INLINE bool name(c32 p, c32 q) { return compare_magnitudes(p, q) op 0; } \
    INLINE bool name(c64 p, c64 q) { return compare_magnitudes(p, q) op 0; }
ORDER(lt_, <)
ORDER(gt_, >)
ORDER(le_, <=)
ORDER(ge_, >=)

template <class T> INLINE bool eq_(T a, T b) { return a == b; }
INLINE bool eq_(c32 p, c32 q) { return p.x == q.x && p.y == q.y; }
INLINE bool eq_(c64 p, c64 q) { return p.x == q.x && p.y == q.y; }
template <class T> INLINE bool neq_(T a, T b) { return !eq_(a, b); }

template <class T> INLINE bool not_(T x) { return eq_(x, T{}); }
template <class T> INLINE bool and_(T a, T b) { return !not_(a) && !not_(b); }
template <class T> INLINE bool or_(T a, T b) { return !not_(a) || !not_(b); }

template <class T> INLINE bool isNaN_(T x) { return isnan(x); }
template <class T> INLINE bool isINF_(T x) { return isinf(x); }
template <class T> INLINE bool iszero_(T x) { return x == 0; }

template <class T> INLINE T bitand_(T a, T b) { return a & b; }
template <class T> INLINE T bitor_(T a, T b) { return a | b; }
template <class T> INLINE T bitxor_(T a, T b) { return a ^ b; }

// A count that is negative, or the width or more, shifts every bit out, as PTX's shifts do.
template <class T> INLINE bool is_within_width(T count) { return u64(count) < 8 * sizeof(T); }
template <class T> INLINE T bitshiftl_(T a, T count) {
    return is_within_width(count) ? T(u64(a) << count) : T(0);
}
template <class T> INLINE T bitshiftr_(T a, T count) {
    return is_within_width(count) ? T(a >> count) : T(a >> (8 * sizeof(T) - 1) >> 1);
}
