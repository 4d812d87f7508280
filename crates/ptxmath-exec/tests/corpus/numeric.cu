// Floating-point kernels. Each takes (out, x, count).
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void
#define EACH(i) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

KERNEL float_library(float4 *out, const float *x, int count) {
    EACH(i) {
        float v = x[i];
        out[i] = {expf(v) * sinf(v * 1e5f), powf(fabsf(v), v) + erfcf(v), lgammaf(v), atan2f(v, 3) / tanf(v)};
    }
}

KERNEL double_library(double2 *out, const double *x, int count) {
    EACH(i) out[i] = {cos(x[i] * 1e12) + log1p(fabs(x[i])), tgamma(x[i]) * rsqrt(2 + erf(x[i])) + fmod(1e30, x[i])};
}

KERNEL half_pairs(__half2 *out, const __half2 *x, int count) {
    EACH(i) {
        __half2 v = x[i], w = __lowhigh2highlow(v);
        out[i] = __hmax2(v * w + h2exp(-__habs2(v)), h2sin(w)) + __halves2half2(v.x * v.y - w.x, v.x / v.y);
    }
}

KERNEL bfloat_pairs(__nv_bfloat162 *out, const __nv_bfloat162 *x, int count) {
    EACH(i) {
        __nv_bfloat162 v = x[i], w = __lowhigh2highlow(v);
        out[i] = v * w - w * w + h2log(__habs2(v)) + __halves2bfloat162(v.x * v.y + w.x, hsqrt(__habs(v.y)));
    }
}

// Neighbouring threads leave the loop after very different numbers of rounds.
KERNEL mandelbrot(float2 *out, const float2 *x, int count) {
    EACH(i) {
        float2 c = {x[i].x / 5, x[i].y / 7}, z = c;
        int rounds = 0;
        for (; rounds < 200 && z.x * z.x + z.y * z.y < 4; rounds++)
            z = {z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y};
        out[i] = {rounds - log2f(fabsf(z.x) + 1), z.y};
    }
}

KERNEL gravity(float4 *out, const float4 *x, int count) {
    extern __shared__ float4 bodies[];
    for (int i = threadIdx.x; i < count; i += blockDim.x) bodies[i] = x[i];
    __syncthreads();
    EACH(i) {
        float4 pull = {};
        for (int j = 0; j < count; j++) {
            float dx = bodies[j].x - x[i].x, dy = bodies[j].y - x[i].y, dz = bodies[j].z - x[i].z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float force = bodies[j].w * inverse * inverse * inverse;
            pull = {pull.x + dx * force, pull.y + dy * force, pull.z + dz * force, pull.w + force};
        }
        out[i] = pull;
    }
}

// One warp a row, with Welford's running mean and variance.
KERNEL welford_norm(float *out, const float *x, int count) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 96, lane = threadIdx.x % 32;
    if (row >= count) return;
    float mean = 0, squares = 0, seen = 0;
    for (int i = lane; i < 96; i += 32) {
        float delta = x[row + i] - mean;
        mean += delta / ++seen;
        squares += delta * (x[row + i] - mean);
    }
    for (int distance = 16; distance; distance /= 2, seen *= 2) {
        float delta = __shfl_xor_sync(~0u, mean, distance) - mean;
        squares += __shfl_xor_sync(~0u, squares, distance) + delta * delta * seen / 2;
        mean += delta / 2;
    }
    for (int i = lane; i < 96; i += 32) out[row + i] = (x[row + i] - mean) / sqrtf(squares / 96 + 1e-5f);
}
