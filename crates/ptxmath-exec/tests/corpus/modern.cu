// Tensor cores, pipelines, barriers, clusters and a cooperative launch, through CUDA's own headers.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_bf16.h>
#include <mma.h>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using namespace nvcuda;
#define KERNEL extern "C" __global__ void

static __device__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Each warp computes one tile of a product of 128 x 128 matrices.
template <int M, int N, int K, class Tag, class Layout, class Sum, class Factor>
__device__ void tile_product(Sum *out, const Factor *a, const Factor *b) {
    constexpr int SIDE = 128;
    int warp = thread() / 32, row = warp / (SIDE / N) * M, column = warp % (SIDE / N) * N;
    wmma::fragment<wmma::matrix_a, M, N, K, Tag, wmma::row_major> x;
    wmma::fragment<wmma::matrix_b, M, N, K, Tag, Layout> y;
    wmma::fragment<wmma::accumulator, M, N, K, Sum> sums;
    wmma::fill_fragment(sums, Sum(1));
    for (int k = 0; k < SIDE; k += K) {
        bool by_rows = cuda::std::is_same_v<Layout, wmma::row_major>;
        wmma::load_matrix_sync(x, a + row * SIDE + k, SIDE);
        wmma::load_matrix_sync(y, b + (by_rows ? k * SIDE + column : column * SIDE + k), SIDE);
        wmma::mma_sync(sums, x, y, sums);
    }
    // This depends on which thread holds which element.
    for (int i = 0; i < sums.num_elements; i++)
        if ((i + threadIdx.x) % 3 == 0) sums.x[i] = -sums.x[i];
    wmma::store_matrix_sync(out + row * SIDE + column, sums, SIDE, wmma::mem_row_major);
}

KERNEL wmma_f16(half *out, const half *a, const half *b) {
    tile_product<8, 32, 16, half, wmma::row_major>(out, a, b);
}
KERNEL wmma_bf16(float *out, const nv_bfloat16 *a, const nv_bfloat16 *b) {
    tile_product<16, 16, 16, nv_bfloat16, wmma::col_major>(out, a, b);
}
KERNEL wmma_tf32(float *out, const float *a, const float *b) {
    tile_product<16, 16, 8, wmma::precision::tf32, wmma::row_major>(out, a, b);
}
KERNEL wmma_s8(int *out, const signed char *a, const signed char *b) {
    tile_product<32, 8, 16, signed char, wmma::col_major>(out, a, b);
}

constexpr int THREADS = 256, BATCHES = 8;

// The first warp copies, and the others use what it copied.
KERNEL pipeline(unsigned *out, const unsigned *x) {
    __shared__ unsigned stages[2][THREADS];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state, size_t(32));
    unsigned sum = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        if (threadIdx.x < 32) {
            pipe.producer_acquire();
            for (int i = threadIdx.x; i < THREADS; i += 32)
                cuda::memcpy_async(&stages[batch % 2][i], x + (blockIdx.x + batch) * THREADS + i, 4, pipe);
            pipe.producer_commit();
        } else {
            pipe.consumer_wait();
            sum = 3 * sum + stages[batch % 2][(threadIdx.x * 7 + batch) % THREADS];
            pipe.consumer_release();
        }
    }
    out[thread()] = sum;
}

// On Hopper an aligned copy with a barrier is a bulk copy.
KERNEL barrier(unsigned *out, const unsigned *x) {
    __shared__ alignas(16) unsigned words[THREADS];
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;
    auto block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&ready, block.size());
    block.sync();
    unsigned sum = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        const unsigned *from = x + (blockIdx.x + batch) * THREADS;
        cuda::memcpy_async(block, words, from, cuda::aligned_size_t<16>(sizeof words), ready);
        ready.arrive_and_wait();
        unsigned word = words[255 - threadIdx.x];
        auto token = ready.arrive();
        sum = 3 * sum + word;
        ready.wait(cuda::std::move(token));
    }
    cg::memcpy_async(block, words, x, sizeof words);
    cg::wait(block);
    out[thread()] = sum + words[threadIdx.x ^ 77];
}

// Each block of a cluster keeps a quarter of the bins.
KERNEL __cluster_dims__(4) histogram(unsigned *out, const unsigned *x) {
    __shared__ unsigned bins[THREADS];
    auto cluster = cg::this_cluster();
    bins[threadIdx.x] = 0;
    cluster.sync();
    for (int batch = 0; batch < BATCHES; batch++) {
        unsigned bin = x[thread() + batch * THREADS] % (cluster.num_blocks() * THREADS);
        atomicAdd(cluster.map_shared_rank(bins, bin / THREADS) + bin % THREADS, 1 + cluster.block_rank());
    }
    cluster.sync();
    out[thread()] = bins[threadIdx.x];
}

KERNEL grid_sync(unsigned *out, const unsigned *x) {
    auto grid = cg::this_grid();
    unsigned v = x[thread()];
    for (int round = 0; round < 3; round++) {
        out[thread()] = v;
        grid.sync();
        v = 3 * v + out[(thread() + 777) % grid.size()];
        grid.sync();
    }
    out[thread()] = v;
}

struct Node { unsigned value; Node *next; };

KERNEL linked_list(unsigned *out, const unsigned *x) {
    Node *head = nullptr;
    for (unsigned i = 0; i <= x[thread()] % 4; i++) head = new Node{x[thread() + i], head};
    while (Node *node = head) {
        out[thread()] = 3 * out[thread()] + node->value;
        head = node->next;
        delete node;
    }
}
