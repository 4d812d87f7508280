// Passage to and from the toolkit's half types. Included only when one of their intrinsics is used,
// because reading these headers takes longer than compiling a function.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

INLINE __half to_native(f16 x) { return __half(__half_raw{(unsigned short)x}); }
INLINE __nv_bfloat16 to_native(bf16 x) { return __nv_bfloat16(__nv_bfloat16_raw{(unsigned short)x}); }

INLINE f16 from_native(__half x) { return f16(__half_raw(x).x); }
INLINE bf16 from_native(__nv_bfloat16 x) { return bf16(__nv_bfloat16_raw(x).x); }
INLINE bool from_native(bool x) { return x; }
