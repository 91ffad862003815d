"""Every name that a printed loop may use. It includes no header, since NVRTC has none."""

from minigrad.ops.threefry import PARITY, ROTATIONS, ROUNDS

THREADS = 256
"""In every block. A power of two."""

OPTIONS = ("--fmad=false",)
"""No fused multiply-add: argmax needs a value to be the same bits wherever it is computed."""

_CONSTANTS = f"""\
#define THREADS {THREADS}
#define THREEFRY_ROUNDS {ROUNDS}
#define THREEFRY_PARITY {PARITY:#x}
#define THREEFRY_ROTATIONS {", ".join(map(str, ROTATIONS))}
"""

_SCALARS = """\
#define HELPER __device__ inline
#define INF __longlong_as_double(0x7ff0000000000000)
#define NOT_A_NUMBER __longlong_as_double(0x7ff8000000000000)

typedef signed char int8;
typedef short int16;
typedef int int32;
typedef long long int64;
typedef unsigned char uint8;
typedef unsigned short uint16;
typedef unsigned int uint32;
typedef unsigned long long uint64;
typedef float float32;
typedef double float64;

// A float that does not fit, or a NaN, becomes the lowest integer, as on the CPU.
template <class T> HELPER int64 to_int64(T x) { return x; }
HELPER int64 to_int64(float64 x) { return fabs(x) < 0x1p63 ? (int64)x : -0x7fffffffffffffff - 1; }
HELPER int64 to_int64(float32 x) { return fabs(x) < 0x1p63f ? (int64)x : -0x7fffffffffffffff - 1; }
template <class T> HELPER int32 to_int32(T x) { return x; }
HELPER int32 to_int32(float64 x) { return fabs(x) < 0x1p31 ? (int32)x : -0x7fffffff - 1; }
HELPER int32 to_int32(float32 x) { return fabs(x) < 0x1p31f ? (int32)x : -0x7fffffff - 1; }
template <class T> HELPER int16 to_int16(T x) { return to_int64(x); }
template <class T> HELPER int8 to_int8(T x) { return to_int64(x); }
template <class T> HELPER uint32 to_uint32(T x) { return to_int64(x); }
template <class T> HELPER uint16 to_uint16(T x) { return to_int64(x); }
template <class T> HELPER uint8 to_uint8(T x) { return to_int64(x); }
template <class T> HELPER float64 to_float64(T x) { return x; }
template <class T> HELPER float32 to_float32(T x) { return x; }
template <class T> HELPER bool to_bool(T x) { return x != 0; }

// Integers wrap around in NumPy, and C promises that only of unsigned ones.
template <class T> HELPER uint32 wrapping(T x) { return x; }
HELPER uint64 wrapping(int64 x) { return x; }

template <class T> HELPER T select(bool condition, T a, T b) { return condition ? a : b; }
template <class T> HELPER T maximum(T a, T b) { return a > b || a != a ? a : b; }
template <class T> HELPER T minimum(T a, T b) { return a < b || a != a ? a : b; }
template <class T> HELPER T invert(T x) { return ~x; }
HELPER bool invert(bool x) { return !x; }
template <class T> HELPER bool is_negative(T x) { return x < 1 && x != 0; }
template <class T> HELPER T absolute(T x) { return is_negative(x) ? T(-wrapping(x)) : x; }
HELPER float32 absolute(float32 x) { return fabs(x); }
HELPER float64 absolute(float64 x) { return fabs(x); }
HELPER bool absolute(bool x) { return x; }

HELPER float32 power(float32 base, float32 exponent) { return pow(base, exponent); }
HELPER float64 power(float64 base, float64 exponent) { return pow(base, exponent); }
template <class T> HELPER T power(T base, T exponent) {
    auto result = wrapping(T(1)), square = wrapping(base);
    for (int bit = 0; bit < 8 * (int)sizeof(T); bit++, square *= square)
        if (exponent >> bit & 1) result *= square;
    return result;
}

// C divides towards zero, and NumPy downwards. An integer divided by 0 gives 0.
template <class T> HELPER bool is_minus_one(T x) { return is_negative(x) && x == T(-1); }
template <class T> HELPER T c_remainder(T a, T b) { return b == 0 || is_minus_one(b) ? 0 : a % b; }
template <class T> HELPER T c_quotient(T a, T b) {
    return b == 0 ? T(0) : is_minus_one(b) ? T(-wrapping(a)) : T(a / b);
}
HELPER float32 c_remainder(float32 a, float32 b) { return fmod(a, b); }
HELPER float64 c_remainder(float64 a, float64 b) { return fmod(a, b); }
HELPER float32 c_quotient(float32 a, float32 b) { return b ? rint((a - fmod(a, b)) / b) : a / b; }
HELPER float64 c_quotient(float64 a, float64 b) { return b ? rint((a - fmod(a, b)) / b) : a / b; }
template <class T> HELPER bool overshoots(T a, T b) {
    const T rest = c_remainder(a, b);
    return rest != 0 && rest == rest && (rest > 0) != (b > 0);
}
template <class T> HELPER T floor_divide(T a, T b) { return c_quotient(a, b) - overshoots(a, b); }
template <class T> HELPER T modulo(T a, T b) {
    return overshoots(a, b) ? T(c_remainder(a, b) + b) : c_remainder(a, b);
}

HELPER int64 threefry(int64 key, int64 counter) {
    const int rotations[] = {THREEFRY_ROTATIONS};
    const uint32 key0 = key, key1 = key >> 32, keys[] = {key0, key1, key0 ^ key1 ^ THREEFRY_PARITY};
    uint32 x0 = uint32(counter) + key0, x1 = uint32(counter >> 32) + key1;
#pragma unroll
    for (int round = 1; round <= THREEFRY_ROUNDS; round++) {
        const int rotation = rotations[(round - 1) % 8], injection = round / 4;
        x0 += x1;
        x1 = (x1 << rotation | x1 >> (32 - rotation)) ^ x0;
        if (round % 4 == 0) x0 += keys[injection % 3], x1 += keys[(injection + 1) % 3] + injection;
    }
    return uint64(x1) << 32 | x0;
}

// A kernel cannot raise, so it leaves a note of the failure for the host to find.
HELPER int64 checked(int64 index, int64 limit, volatile int64* failed, int64 failure) {
    if (-limit <= index && index < limit) return index < 0 ? index + limit : index;
    if (!*failed) *failed = failure;
    return 0;
}
"""

_TEAMS = """\
__shared__ int64 team_totals[THREADS];

// The `size` threads of a block that share one position of a reduction, `spacing` threads apart.
struct Team {
    int size, spacing, member;
    int64 position;
    bool leads;

    __device__ Team(int64 block, int64 positions, int size, int spacing)
        : size(size), spacing(spacing), member(threadIdx.x / spacing % size) {
        const int team = threadIdx.x / (spacing * size) * spacing + threadIdx.x % spacing;
        position = block * (THREADS / size) + team;
        leads = member == 0 && position < positions;
        // Every thread must reach the barriers, so a spare team repeats the last position.
        position = minimum(position, positions - 1);
    }

    // Gives the leader the total of all members. The tree is fixed, so results repeat.
    template <class T, class Pair> __device__ T combine(T total, Pair pair) const {
        T* const totals = (T*)team_totals + threadIdx.x;
        __syncthreads();
        *totals = total;
        for (int half = size / 2; half > 0; half /= 2) {
            __syncthreads();
            if (member < half) *totals = total = pair(total, totals[half * spacing]);
        }
        return total;
    }
};
"""

PRELUDE = f"{_CONSTANTS}{_SCALARS}\n{_TEAMS}"
