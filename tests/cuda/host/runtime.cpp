// Plays a kernel's blocks and threads on one CPU thread, and watches every access to memory.
//
// A thread is a fiber that runs until it returns or meets a barrier. Kernels are compiled with
// -fsanitize=kernel-address, which makes g++ call the __asan_ functions below before each access.

#undef _FORTIFY_SOURCE  // which forbids a longjmp to another stack
#include <setjmp.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum Access { READ_ONLY, WRITABLE, VOLATILE };
struct Range { uintptr_t start, end, access; };
struct Coordinates { unsigned x; };
extern "C" { Coordinates threadIdx, blockIdx; }

namespace {

const int MOST_THREADS = 1024, STACK_BYTES = 1 << 16, SEVERAL = -1;

struct Fiber { jmp_buf resume; bool exists, finished; } fibers[MOST_THREADS];
alignas(16) char stacks[MOST_THREADS][STACK_BYTES];
jmp_buf scheduler;

void (*kernel)(const int64_t*);
const int64_t* arguments;
const Range* ranges;
int range_count;
Range shared;
const char* fault;

// Who last touched an address. A collision forgets an entry, so a race is never invented.
struct Touch { uintptr_t address; int64_t phase; int block, thread; bool written; } touches[1 << 18];
int64_t phase, first_phase;  // A phase is one block's run from one barrier to the next.

void yield() {
    if (!_setjmp(fibers[threadIdx.x].resume)) _longjmp(scheduler, 1);
}

void fail(const char* message) {
    fault = message;
    _longjmp(scheduler, 1);
}

void fiber_main() {
    for (;;) {
        kernel(arguments);
        fibers[threadIdx.x].finished = true;
        yield();
    }
}

void resume(int thread) {
    static ucontext_t start;
    threadIdx.x = thread;
    if (_setjmp(scheduler)) return;
    if (fibers[thread].exists) _longjmp(fibers[thread].resume, 1);
    fibers[thread].exists = true;
    getcontext(&start);
    start.uc_stack = {stacks[thread], 0, STACK_BYTES};
    makecontext(&start, fiber_main, 0);
    setcontext(&start);
}

void run_block(int threads) {
    memset((void*)shared.start, 0xff, shared.end - shared.start);
    for (int finished = 0; !finished && !fault;) {
        phase++;
        for (int thread = 0; thread < threads && !fault; thread++) {
            fibers[thread].finished = false;
            resume(thread);
            finished += fibers[thread].finished;
        }
        if (!fault && finished && finished < threads) fault = "only some threads met a barrier";
    }
}

void check_race(uintptr_t address, int size, bool writes, bool is_shared) {
    Touch& last = touches[address / size % (sizeof touches / sizeof *touches)];
    const int block = blockIdx.x, thread = threadIdx.x;
    const bool known = last.address == address && last.phase >= (is_shared ? phase : first_phase);
    if (!known || (last.block == block && last.phase < phase)) {
        last = {address, phase, block, thread, writes};
    } else if (last.block == block && last.thread == thread) {
        last.written |= writes;
    } else if (writes || last.written) {
        fail("a race: one thread wrote what another used, with no barrier between");
    } else {
        (last.block == block ? last.thread : last.block) = SEVERAL;
    }
}

bool within(const Range& range, uintptr_t address, int size) {
    return range.start <= address && address + size <= range.end;
}

void check(uintptr_t address, int size, bool writes) {
    if (address - (uintptr_t)stacks[threadIdx.x] < STACK_BYTES) return;
    if (address % size) fail("a misaligned access");
    if (within(shared, address, size)) return check_race(address, size, writes, true);
    static int latest;
    for (int tried = 0; tried < range_count; tried++, latest++) {
        if (latest >= range_count) latest = 0;
        const Range& range = ranges[latest];
        if (within(range, address, size) && (!writes || range.access != READ_ONLY)) {
            if (range.access != VOLATILE) check_race(address, size, writes, false);
            return;
        }
    }
    fail(writes ? "a store out of bounds" : "a load out of bounds");
}

}  // namespace

#define WATCH(size)                                                                   \
    void __asan_load##size##_noabort(void* at) { check((uintptr_t)at, size, false); } \
    void __asan_store##size##_noabort(void* at) { check((uintptr_t)at, size, true); }

extern "C" {

WATCH(1) WATCH(2) WATCH(4) WATCH(8) WATCH(16)

void __syncthreads() { yield(); }

// What a module exports for each of its kernels.
struct Entry { void (*run)(const int64_t*); char *shared_start, *shared_end; };

// Returns what went wrong, or null.
const char* launch(const Entry* entry, const int64_t* words, const Range* allowed, int count,
                   int blocks, int threads) {
    kernel = entry->run, arguments = words, ranges = allowed, range_count = count;
    shared = {(uintptr_t)entry->shared_start, (uintptr_t)entry->shared_end, WRITABLE};
    fault = nullptr, first_phase = phase + 1;
    // Last block first, since a GPU promises no order.
    for (blockIdx.x = blocks; blockIdx.x-- && !fault;) run_block(threads);
    if (fault) memset(fibers, 0, sizeof fibers);
    return fault;
}

// cuBLAS's entry points, with the types of cublas_api.h. They pass their arguments on to Python.
int (*cublas)(const char* name, const int64_t* words, int count);

#define FORWARD(...)                                              \
    const int64_t words[] = {__VA_ARGS__};                        \
    return cublas(__func__, words, sizeof words / sizeof *words);
#define AT(pointer) (int64_t)(pointer)

int cublasCreate_v2(void** handle) { FORWARD(AT(handle)) }
int cublasSetStream_v2(void* handle, void* stream) { FORWARD(AT(handle), AT(stream)) }
int cublasSetWorkspace_v2(void* handle, void* workspace, size_t bytes) {
    FORWARD(AT(handle), AT(workspace), (int64_t)bytes)
}
int cublasGemmEx(void* handle, int transa, int transb, int m, int n, int k, const void* alpha,
                 const void* A, int Atype, int lda, const void* B, int Btype, int ldb,
                 const void* beta, void* C, int Ctype, int ldc, int computeType, int algo) {
    FORWARD(AT(handle), transa, transb, m, n, k, AT(alpha), AT(A), Atype, lda, AT(B), Btype, ldb,
            AT(beta), AT(C), Ctype, ldc, computeType, algo)
}

}
