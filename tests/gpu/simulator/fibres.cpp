// Runs a grid on the host. Each thread of a block is a fibre, which yields at barriers and at warp
// operations. One warp runs as far as it can before the next starts, so a missing barrier shows.

#undef _FORTIFY_SOURCE  // It forbids jumping between stacks.
#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>

constexpr unsigned WARP = 32, MAX_THREADS = 1024, STACK_BYTES = 128 << 10, ALL_LANES = ~0u;

enum Wait { READY, WARP_OPERATION, BARRIER, FINISHED };
typedef void (*Entry)(const long long*);

// swapcontext makes a system call, so contexts only start the fibres, and jumps switch them.
static struct Fibre {
  jmp_buf place;
  bool started;
  Wait wait;
  unsigned long long offered;
} fibres[MAX_THREADS];

static jmp_buf scheduler;
static Entry entry;
static const long long* words;
static unsigned long long exchanged[WARP];
static const char* fault;

extern "C" {
struct Dimensions { unsigned x; };
__thread Dimensions threadIdx, blockIdx, gridDim;
}

static void yield(Wait wait) {
  fibres[threadIdx.x].wait = wait;
  if (!_setjmp(fibres[threadIdx.x].place)) _longjmp(scheduler, 1);
}

static void serve() {
  for (;;) {
    entry(words);
    yield(FINISHED);
  }
}

static void resume(unsigned thread) {
  threadIdx.x = thread;
  if (_setjmp(scheduler)) return;
  if (fibres[thread].started) _longjmp(fibres[thread].place, 1);
  static char* stacks = (char*)malloc((size_t)MAX_THREADS * STACK_BYTES);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stacks + (size_t)thread * STACK_BYTES;
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, serve, 0);
  fibres[thread].started = true;
  setcontext(&context);
}

static Wait run_warp(unsigned first) {
  for (;;) {
    for (unsigned lane = 0; lane < WARP; ++lane) resume(first + lane);
    for (unsigned lane = 0; lane < WARP; ++lane) {
      exchanged[lane] = fibres[first + lane].offered;
      if (fibres[first + lane].wait != fibres[first].wait) fault = "a warp's lanes diverged";
    }
    if (fault || fibres[first].wait != WARP_OPERATION) return fibres[first].wait;
  }
}

static void run_block(unsigned threads) {
  for (Wait wait = BARRIER; wait == BARRIER && !fault;) {
    wait = run_warp(0);
    for (unsigned first = WARP; first < threads && !fault; first += WARP)
      if (run_warp(first) != wait) fault = "only some warps reached a barrier";
  }
}

static void exchange(unsigned mask, unsigned long long value) {
  if (mask != ALL_LANES) fault = "only whole warps are supported";
  fibres[threadIdx.x].offered = value;
  yield(WARP_OPERATION);
}

extern "C" {
void __syncthreads() { yield(BARRIER); }

unsigned long long __shfl_sync(unsigned mask, unsigned long long value, int lane) {
  exchange(mask, value);
  return exchanged[lane % WARP];
}

unsigned __ballot_sync(unsigned mask, int predicate) {
  exchange(mask, predicate != 0);
  unsigned votes = 0;
  for (unsigned lane = 0; lane < WARP; ++lane) votes |= exchanged[lane] << lane;
  return votes;
}

// Returns what went wrong, or null. Blocks have no order on a GPU; here the last goes first.
const char* run_grid(Entry* copies, unsigned blocks, unsigned threads, const long long* arguments) {
  // A fibre may remember where the variables of the host thread that started it are.
  static const void* host_thread;
  if (fault || host_thread != &threadIdx)
    for (Fibre& fibre : fibres) fibre.started = false;
  host_thread = &threadIdx;
  entry = copies[0], words = arguments, gridDim.x = blocks, fault = nullptr;
  for (blockIdx.x = blocks; blockIdx.x-- && !fault;) run_block(threads);
  return fault;
}
}
