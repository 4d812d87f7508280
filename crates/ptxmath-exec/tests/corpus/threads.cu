// How threads work together and reach memory. No result depends on the GPU's scheduling.
#define KERNEL extern "C" __global__ void

static __device__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL warp_functions(uint4 *out, const unsigned *x) {
    unsigned v = x[thread()], lane = threadIdx.x % 32, odd = __ballot_sync(~0u, v & 1);
    uint4 r;
    r.x = __shfl_up_sync(~0u, v, 3, 8) + 3 * __shfl_down_sync(~0u, v, 5, 16) + 5 * __shfl_sync(~0u, v, v >> 8, 4);
    r.y = __match_any_sync(~0u, v % 5) ^ __match_any_sync(~0u, (unsigned long long)(v % 3) << 40);
    if (v & 1) {
        int same;
        r.z = __reduce_add_sync(odd, v) + __reduce_min_sync(odd, (int)v) + __match_all_sync(odd, v & 1, &same);
        r.w = __any_sync(odd, v % 16 == 1) + 2 * __all_sync(odd, v > 1 << 28) + 4 * same;
    } else {
        r.z = __reduce_max_sync(~odd, v) ^ __reduce_xor_sync(~odd, v) ^ __reduce_or_sync(~odd, 1u << lane);
        r.w = __uni_sync(~odd, v & 2) + __shfl_sync(~odd, v, __ffs(~odd) - 1);
    }
    out[thread()] = r;
}

KERNEL barriers(unsigned *out, const unsigned *x) {
    __shared__ unsigned ring[256];
    unsigned v = x[thread()], t = threadIdx.x;
    v += __syncthreads_count(v & 4) + 512 * __syncthreads_and(v % 300) + 1024 * __syncthreads_or(v % 300 == 0);
    ring[t] = v;
    // Pairs of warps wait at a barrier of their own.
    asm volatile("bar.sync %0, 64;" ::"r"(1 + t / 64) : "memory");
    v += ring[t ^ 37];
    __syncthreads();
    if (t < 128) {
        ring[t] = v;
        asm volatile("bar.arrive 7, 256;" ::: "memory");
    } else {
        asm volatile("bar.sync 7, 256;" ::: "memory");
        v ^= ring[255 - t];
    }
    out[thread()] = v;
}

KERNEL atomics(unsigned *out, const unsigned *x) {
    __shared__ unsigned bins[64];
    unsigned v = x[thread()];
    if (threadIdx.x < 64) bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[v % 64], 1);
    __syncthreads();
    if (threadIdx.x < 64) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
    atomicMax(&out[64], v), atomicMin((int *)&out[65], (int)v), atomicXor(&out[66], v);
    atomicOr(&out[67], v & v >> 7 & v >> 13 & 0xf0f0f0f0), atomicInc(&out[68], 100), atomicDec(&out[69], 77);
    atomicAdd((unsigned long long *)&out[70], v);
    // Small whole numbers add up exactly in any order.
    atomicAdd((float *)&out[72], v % 8), atomicAdd((double *)&out[74], v);
    for (unsigned seen = 0, was; (was = atomicCAS(&out[76], seen, (seen + 1) * (v | 1) - 1)) != seen;) seen = was;
}

KERNEL spin_lock(unsigned *out, const unsigned *x) {
    if (threadIdx.x % 8) return;
    while (atomicCAS(&out[0], 0, 1)) __nanosleep(20);
    __threadfence();
    *(volatile unsigned *)&out[1] += x[thread()];
    __threadfence();
    atomicExch(&out[0], 0);
}

// Each warp waits for the one after it, and each block for the one before.
KERNEL relay(unsigned *out, const unsigned *x) {
    __shared__ volatile unsigned baton[9];
    volatile unsigned *chain = out;
    unsigned warp = threadIdx.x / 32;
    if (threadIdx.x < 9) baton[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x % 32) return;
    if (warp == 7) {
        while (blockIdx.x && !chain[blockIdx.x - 1]) {}
        baton[8] = blockIdx.x ? chain[blockIdx.x - 1] : 1;
    }
    while (!baton[warp + 1]) {}
    baton[warp] = (baton[warp + 1] * 31 + x[thread()]) | 1;
    if (warp == 0) chain[blockIdx.x] = baton[0];
}

static __device__ __noinline__ unsigned ackermann(unsigned m, unsigned n) {
    return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}
static __device__ __noinline__ unsigned collatz(unsigned m, unsigned n) {
    unsigned steps = 0;
    for (n += 27 * m + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}
__device__ unsigned (*functions[])(unsigned, unsigned) = {ackermann, collatz};

KERNEL calls(unsigned *out, const unsigned *x) {
    unsigned v = x[thread()], r = functions[v >> 31](v % 3, v / 3 % 4);
    switch (v >> 8 & 7) {
        case 0: r += v / 7; break;
        case 1: r ^= __brev(v); break;
        case 2: r *= __popc(v);
        case 3: r -= __clz(v); break;
        case 4: r = __byte_perm(r, v, v & 0x7777); break;
        case 5: r = __funnelshift_l(r, v, v); break;
        case 6: r = (unsigned long long)v * v / (r + 1) % 1000003; break;
    }
    out[thread()] = r;
}

__constant__ short taps[5] = {-3, 12, 17, 12, -3};
__device__ signed char table[8] = {1, -2, 3, -4, 5, -6, 7, -8};
struct Triple { char a; double b; short c[3]; };

static __device__ __noinline__ Triple visit(Triple t, const signed char *anywhere, int at) {
    t.c[at % 3] += anywhere[at];
    return {char(t.a + __isShared(anywhere) + 2 * __isLocal(anywhere)), t.b * 3, {t.c[2], t.c[0], t.c[1]}};
}

KERNEL spaces(unsigned *out, const unsigned *x) {
    __shared__ signed char shared[256];
    signed char local[8];
    unsigned v = x[thread()];
    for (int i = 0; i < 8; i++) local[(i + v) % 8] = v >> 3 * i;
    shared[threadIdx.x] = v;
    __syncthreads();
    const signed char *places[] = {shared + v % 200, local, table, (signed char *)taps, (signed char *)x};
    Triple t = visit({char(v), v * 0.5, {taps[v % 5], 1, 2}}, places[v / 8 % 5], v % 8);
    out[thread()] = t.a + (unsigned long long)t.b + t.c[0] * 3 + t.c[1] * 5 + t.c[2] * 7;
}

struct View { int pitch; const unsigned *x; unsigned weights[4]; };

KERNEL grid_3d(unsigned *out, View view) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned z = blockIdx.z * blockDim.z + threadIdx.z, lane, below;
    asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt;" : "=r"(lane), "=r"(below));
    unsigned at = (z * gridDim.y * blockDim.y + y) * view.pitch + x;
    out[at] = view.x[at] * view.weights[(x + y + z) % 4] + lane + below + gridDim.z;
}
