// Cooperative groups, a grid-wide barrier, a packed result and an assertion.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;
#define KERNEL extern "C" __global__ void

static __device__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL group_sync(unsigned *out, const unsigned *x) {
    __shared__ unsigned words[256];
    words[threadIdx.x] = x[thread()];
    cg::this_thread_block().sync();
    out[thread()] = words[255 - threadIdx.x];
}

// Tiles above a warp keep their barriers in the reserved shared memory.
KERNEL wide_tiles(uint4 *out, const unsigned *x) {
    auto block = cg::this_thread_block();
    auto half = cg::tiled_partition<128>(block);
    auto quarter = cg::tiled_partition<64>(half);
    unsigned v = x[thread()];
    uint4 r;
    r.x = cg::reduce(half, v, cg::plus<unsigned>());
    r.y = cg::reduce(quarter, v, cg::greater<unsigned>());
    r.z = quarter.shfl(v, 37);
    r.w = half.any(v % 100 == 0) + 2 * cg::reduce(cg::tiled_partition<8>(block), v, cg::bit_xor<unsigned>());
    out[thread()] = r;
}

// Every block waits for all the others, three times. The grid must fit the GPU at once.
KERNEL grid_barrier(unsigned *out, const unsigned *x) {
    unsigned count = gridDim.x * blockDim.x, v = x[thread()], *arrivals = out + 3 * count;
    for (unsigned round = 0; round < 3; round++) {
        out[round * count + thread()] = v;
        __threadfence();
        __syncthreads();
        if (threadIdx.x == 0) {
            atomicAdd(arrivals, 1);
            while (atomicAdd(arrivals, 0) < (round + 1) * gridDim.x) {}
        }
        __syncthreads();
        v = 3 * v + ((volatile unsigned *)out)[round * count + (thread() + 777) % count];
    }
}

struct __attribute__((packed)) Packed { char a; short b; };
__device__ __noinline__ Packed make(int x) { return {(char)x, (short)(x * 3)}; }

KERNEL packed_result(int *out, const int *x) {
    Packed p = make(x[thread()] & 0xffff);
    out[thread()] = p.a + p.b;
}

KERNEL checked(unsigned *out, const unsigned *x) {
    assert(thread() != 300);
    out[thread()] = x[thread()];
}
