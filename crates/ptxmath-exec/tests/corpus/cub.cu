// CUB's block-wide algorithms in kernels of our own, and the kernels behind its device-wide ones.
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

constexpr int THREADS = 128, ITEMS = 4, TILE = THREADS * ITEMS;

extern "C" __global__ void block_reduce(float *sums, const float *x) {
    float items[ITEMS];
    cub::LoadDirectStriped<THREADS>(threadIdx.x, x + blockIdx.x * TILE, items);
    float sum = cub::BlockReduce<float, THREADS>().Sum(items);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

extern "C" __global__ void block_scan(double *x) {
    double items[ITEMS];
    cub::BlockLoad<double, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>().Load(x + blockIdx.x * TILE, items);
    cub::BlockScan<double, THREADS>().InclusiveSum(items, items);
    cub::StoreDirectBlocked(threadIdx.x, x + blockIdx.x * TILE, items);
}

extern "C" __global__ void block_radix_sort(float *keys, int *places) {
    float items[ITEMS];
    int from[ITEMS];
    cub::LoadDirectBlocked(threadIdx.x, keys + blockIdx.x * TILE, items);
    for (int i = 0; i < ITEMS; i++) from[i] = threadIdx.x * ITEMS + i;
    cub::BlockRadixSort<float, THREADS, ITEMS, int>().Sort(items, from);
    cub::StoreDirectBlocked(threadIdx.x, keys + blockIdx.x * TILE, items);
    cub::StoreDirectBlocked(threadIdx.x, places + blockIdx.x * TILE, from);
}

extern "C" __global__ void block_merge_sort(long long *keys) {
    long long items[ITEMS];
    cub::LoadDirectBlocked(threadIdx.x, keys + blockIdx.x * TILE, items);
    cub::BlockMergeSort<long long, THREADS, ITEMS>().Sort(items, cuda::std::less<>());
    cub::StoreDirectBlocked(threadIdx.x, keys + blockIdx.x * TILE, items);
}

// Never called: it makes nvcc emit the kernels.
void instantiate(void *scratch, size_t bytes, float *floats, unsigned *words, int count) {
    cub::DeviceReduce::Sum(scratch, bytes, floats, floats, count);
    cub::DeviceScan::InclusiveSum(scratch, bytes, words, words, count);
    cub::DeviceRadixSort::SortKeys(scratch, bytes, words, words, count);
}
