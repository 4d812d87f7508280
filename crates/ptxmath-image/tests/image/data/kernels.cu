// Kernels for the tests of embedded PTX and of C++ names.

__global__ void vectorAdd(const float *a, const float *b, float *sum) {
    sum[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

template <class T> __global__ void reduce(const T *values, T *total) { *total = values[0] + values[1]; }
template __global__ void reduce<float>(const float *, float *);
template __global__ void reduce<unsigned>(const unsigned *, unsigned *);

__global__ void architecture(int *out) {
#ifdef __CUDA_ARCH__
    *out = __CUDA_ARCH__;
#endif
}

static __global__ void which(int *out) { *out = 1; }
void use_first() { which<<<1, 1>>>(nullptr); }
