// The functions that the benchmark maps over arrays.
extern "C" __device__ float exp_f32(float x) { return expf(x); }
extern "C" __device__ float log_f32(float x) { return logf(x); }
extern "C" __device__ float tanh_f32(float x) { return tanhf(x); }
extern "C" __device__ float sin_f32(float x) { return sinf(x); }
extern "C" __device__ double exp_f64(double x) { return exp(x); }
