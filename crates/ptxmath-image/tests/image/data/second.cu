// A second source file. ptxas alone decides whether `fused` is fused.

static __global__ void which(int *out) { *out = 2; }
void use_second() { which<<<1, 1>>>(nullptr); }

__global__ void fused(float *out, float a, float c) {
    asm("mul.f32 %0, %1, %1; add.f32 %0, %0, %2;" : "=&f"(*out) : "f"(a), "f"(c));
}
