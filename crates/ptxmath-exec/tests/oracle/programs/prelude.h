// What every random program starts with. It builds as CUDA and as plain C++.
#include <stdio.h>
#include <string.h>

#ifdef __CUDACC__
#define NOINLINE __noinline__
#define popcount __popcll
#define leading_zeros __clzll
#else
#define __device__
#define __constant__
#define NOINLINE
#define popcount __builtin_popcountll
#define leading_zeros(x) ((x) ? __builtin_clzll(x) : 64)
#endif

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

struct Record {
    u8 byte;
    i16 halves[2];
    u32 low : 5;
    i32 high : 11;
    i64 wide;
};

__device__ inline u64 fold(u64 sum, u64 value) { return (sum ^ sum >> 29) * 0x9e3779b97f4a7c15 + value; }

__device__ inline u64 fold_record(u64 sum, Record r) {
    return fold(fold(fold(fold(fold(fold(sum, r.byte), r.halves[0]), r.halves[1]), r.low), r.high), r.wide);
}

__device__ inline Record make_record(u64 x) {
    return {(u8)x, {(i16)(x >> 8), (i16)(x >> 24)}, (u32)(x >> 40) & 31, (i32)(x >> 32) >> 21, (i64)~x};
}

// These have a result for all operands.
template <class T> __device__ T quotient(T a, T b) { return b == 0 || b == (T)-1 ? a : a / b; }
template <class T> __device__ T modulo(T a, T b) { return b == 0 || b == (T)-1 ? a : a % b; }
template <class T> __device__ T least(T a, T b) { return a < b ? a : b; }
template <class T> __device__ T greatest(T a, T b) { return a > b ? a : b; }
template <class T> __device__ i64 to_integer(T x) { return x > (T)-9e18 && x < (T)9e18 ? (i64)x : 7; }

// A program's `run` gets a thread's own words of global and of shared memory.
typedef void Run(u32 *words, u32 *scratch);

#ifdef __CUDACC__
#define KERNEL(name, run)                                                                \
    extern "C" __global__ void name(u32 *words) {                                        \
        __shared__ u32 scratch[BLOCK_THREADS][4];                                        \
        run(words + WORDS * (blockIdx.x * blockDim.x + threadIdx.x), scratch[threadIdx.x]); \
    }
#else
#define KERNEL(name, run)

// Takes every thread's words from stdin to stdout.
static void on_host(Run *run) {
    u32 words[WORDS], scratch[4];
    rewind(stdin);
    while (fread(words, sizeof words, 1, stdin)) {
        run(words, scratch);
        fwrite(words, sizeof words, 1, stdout);
    }
}
#endif
