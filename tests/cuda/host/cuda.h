// What a kernel takes from CUDA, for g++. Like NVRTC, it offers no header and no INFINITY.

#define __global__
#define __device__
#define __shared__ static __attribute__((used, section("shared_memory")))

struct Coordinates { unsigned x; };
extern "C" Coordinates threadIdx, blockIdx;
extern "C" void __syncthreads();
extern "C" __attribute__((visibility("hidden"))) char __start_shared_memory, __stop_shared_memory;

#define UNARY(name)                                               \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name)                                                          \
    inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
    inline double name(double x, double y) { return __builtin_##name(x, y); }

namespace {  // so that these do not clash with the C library's, which they call
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(sqrt) UNARY(erf)
UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(log2) UNARY(log10)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) BINARY(pow) BINARY(fmod)
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
}
