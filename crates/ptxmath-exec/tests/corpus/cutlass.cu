// Two of CUTLASS's products, D = 1.5 A B + 0.5 C. With HOPPER it is the warp-specialised pipeline
// of TMA and wgmma in clusters of two, and otherwise Ampere's of cp.async and mma.
//
// The program needs no GPU. It prints the launch as JSON, with buffer i at address (i + 1) << 40.
#include <cstdio>
#include <cstring>
#include <cuda.h>

#ifdef HOPPER
#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/kernel/gemm_universal.hpp"
#else
#include "cutlass/gemm/device/gemm.h"
#endif
#include "cutlass/device_kernel.h"

constexpr int M = 264, N = 200, K = 328;

static cutlass::half_t *buffer(unsigned long index) { return (cutlass::half_t *)((index + 1) << 40); }

template <class T> static void print_list(const char *name, const T *values, size_t count) {
    printf("\"%s\": [", name);
    for (size_t i = 0; i < count; i++) printf("%s%lu", i ? ", " : "", (unsigned long)values[i]);
    printf("]");
}

template <class Params> static void print_launch(const Params &params, dim3 grid, int threads, size_t shared) {
    printf("{\"grid\": [%u, %u, %u], \"threads\": %d, \"shared\": %zu, ", grid.x, grid.y, grid.z, threads, shared);
    print_list("bytes", (const unsigned char *)&params, sizeof params);
    printf("}\n");
}

using cutlass::half_t;
using cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;

#ifdef HOPPER
// Stands in for the driver: it prints its arguments, and leaves only the address in the map.
CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address, const cuuint64_t *sizes,
    const cuuint64_t *strides, const cuuint32_t *box, const cuuint32_t *, CUtensorMapInterleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
    printf("{\"address\": %lu, \"element\": %d, \"swizzle\": %d, ", (unsigned long)address, type, swizzle);
    print_list("sizes", sizes, rank), printf(", "), print_list("strides", strides, rank - 1), printf(", ");
    print_list("box_sizes", box, rank), printf("}\n");
    memset(map, 0, sizeof *map), memcpy(map, &address, sizeof address);
    return CUDA_SUCCESS;
}

using namespace cute;
using Block = Shape<_128, _64, _64>;
using Cluster = Shape<_2, _1, _1>;
using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Block, Cluster, cutlass::epilogue::collective::EpilogueTileAuto,
    float, float, half_t, RowMajor, 8, half_t, RowMajor, 8, cutlass::epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, half_t, RowMajor, 8, half_t, ColumnMajor, 8, float, Block, Cluster,
    cutlass::gemm::collective::StageCount<4>, cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
using Gemm = cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int, int>, Mainloop, Epilogue>;
void *kernel = (void *)cutlass::device_kernel<Gemm>;

int main() {
    auto rows = [](int64_t pitch) { return make_stride(pitch, _1{}, int64_t(0)); };
    Gemm::Arguments arguments{
        cutlass::gemm::GemmUniversalMode::kGemm,
        {M, N, K, 1},
        {buffer(0), rows(K), buffer(1), rows(K)},
        {{1.5f, 0.5f}, buffer(2), rows(N), buffer(3), rows(N)},
    };
    // Fewer than there are tiles, so that each block takes several.
    arguments.hw_info.sm_count = 4;
    static auto params = Gemm::to_underlying_arguments(arguments, nullptr);
    print_launch(params, Gemm::get_grid_shape(params), Gemm::MaxThreadsPerBlock, Gemm::SharedStorageSize);
}
#else
using Product = cutlass::gemm::device::Gemm<
    half_t, RowMajor, half_t, ColumnMajor, half_t, RowMajor, float, cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80,
    cutlass::gemm::GemmShape<128, 64, 32>, cutlass::gemm::GemmShape<64, 32, 32>, cutlass::gemm::GemmShape<16, 8, 16>>;
using Gemm = Product::GemmKernel;
void *kernel = (void *)cutlass::Kernel<Gemm>;

int main() {
    Product::ThreadblockSwizzle swizzle;
    auto tiles = swizzle.get_tiled_shape({M, N, K}, {128, 64, 32}, 1);
    static Gemm::Params params({M, N, K}, tiles, {buffer(0), K}, {buffer(1), K}, {buffer(2), N}, {buffer(3), N}, {1.5f, 0.5f});
    print_launch(params, swizzle.get_grid_shape(tiles), Gemm::kThreadCount, sizeof(Gemm::SharedStorage));
}
#endif
