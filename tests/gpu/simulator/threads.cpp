// Runs a grid on real threads, a few blocks at a time, for ThreadSanitizer to watch. This file is
// not instrumented. So the sanitizer sees only what CUDA promises: that __syncthreads orders the
// memory accesses of a block, and that a launch follows the one before. Shuffles order nothing.

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <vector>

constexpr unsigned WARP = 32, MAX_WARPS = 32, BLOCKS_AT_ONCE = 3;
typedef void (*Entry)(const long long*);

struct Warp {
  std::atomic<unsigned> arrived{0}, round{0};
  // A lane can be at most one exchange ahead of another, so two sets of values are enough.
  unsigned long long offered[2][WARP];
};

struct Block {
  pthread_barrier_t barrier;
  Warp warps[MAX_WARPS];
};

struct Thread {
  Entry entry;
  const long long* words;
  Block* block;
  unsigned number, block_number, blocks;
  pthread_t handle;
};

static __thread Block* own_block;

extern "C" {
struct Dimensions { unsigned x; };
__thread Dimensions threadIdx, blockIdx, gridDim;
}

static const unsigned long long* exchange(unsigned long long value) {
  Warp& warp = own_block->warps[threadIdx.x / WARP];
  const unsigned round = warp.round;
  warp.offered[round % 2][threadIdx.x % WARP] = value;
  if (++warp.arrived == WARP) {
    warp.arrived = 0, ++warp.round;
    syscall(SYS_futex, &warp.round, FUTEX_WAKE_PRIVATE, INT_MAX);
  }
  while (warp.round == round) syscall(SYS_futex, &warp.round, FUTEX_WAIT_PRIVATE, round, nullptr);
  return warp.offered[round % 2];
}

static void* serve(void* given) {
  const Thread& own = *(Thread*)given;
  own_block = own.block;
  threadIdx.x = own.number, blockIdx.x = own.block_number, gridDim.x = own.blocks;
  own.entry(own.words);
  return nullptr;
}

extern "C" {
void __syncthreads() { pthread_barrier_wait(&own_block->barrier); }

unsigned long long __shfl_sync(unsigned, unsigned long long value, int lane) {
  return exchange(value)[lane % WARP];
}

unsigned __ballot_sync(unsigned, int predicate) {
  const unsigned long long* votes = exchange(predicate != 0);
  unsigned all = 0;
  for (unsigned lane = 0; lane < WARP; ++lane) all |= votes[lane] << lane;
  return all;
}

// In CUDA, a volatile access is a relaxed atomic one.
void __tsan_volatile_read8(void*) {}
void __tsan_volatile_write8(void*) {}

const char* run_grid(Entry* copies, unsigned blocks, unsigned threads, const long long* words) {
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 1 << 20);
  for (unsigned first = 0; first < blocks; first += BLOCKS_AT_ONCE) {
    std::vector<Block> running(BLOCKS_AT_ONCE);
    std::vector<Thread> all;
    for (unsigned k = 0; k < BLOCKS_AT_ONCE && first + k < blocks; ++k) {
      pthread_barrier_init(&running[k].barrier, nullptr, threads);
      for (unsigned number = 0; number < threads; ++number)
        all.push_back({copies[k], words, &running[k], number, first + k, blocks});
    }
    for (Thread& each : all)
      if (pthread_create(&each.handle, &small_stack, serve, &each)) _exit(1);
    for (Thread& each : all) pthread_join(each.handle, nullptr);
  }
  return nullptr;
}
}
