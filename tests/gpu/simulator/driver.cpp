// A CUDA runtime on the host, for the real CuPy. Each m_NAME takes the place of CuPy's own NAME.
//
// Work waits in its stream until something synchronises that stream, so a use after free or a
// missing wait gives a wrong answer. New memory holds garbage. A kernel may not be given the memory
// of another device. The GIL guards everything here but the work itself, which runs without it.

#include <Python.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

typedef const char* (*RunGrid)(void**, unsigned, unsigned, const long long*);

// One of Serrate's kernels or, if it has no words, CuPy's own copy of items of some size.
struct Function {
  void* copies[3];
  long words, item_size, device;
};

struct Stream {
  std::vector<std::function<void()>> queue;
  long flushes = 0;
};

struct Block {
  size_t size;
  int device;
  std::vector<bool> touched;
};

constexpr int PINNED = -1, NOT_READY = 600, OUT_OF_MEMORY = 2, ILLEGAL_ADDRESS = 700;

static std::map<intptr_t, Stream> streams;
static std::map<intptr_t, Block> blocks;
static std::map<intptr_t, std::pair<intptr_t, long>> events;
static std::mutex working, queues;
static thread_local int device;
static intptr_t serial = 100;

extern "C" {
RunGrid run_grid;
int (*build_kernels)();

// Settings. An idle driver skips kernels, and repeats the download that followed a like upload.
long devices = 2, device_bytes = 8L << 30, is_idle, is_broken;
// Counters.
long kernels, fills, waits, uploads, uploaded_bytes, downloaded_bytes, touched_bytes;
}

static PyObject* raise(int status) {
  PyObject* runtime = PyImport_ImportModule("cupy_backends.cuda.api.runtime");
  PyObject* kind = PyObject_GetAttrString(runtime, "CUDARuntimeError");
  PyErr_SetObject(kind, PyObject_CallFunction(kind, "i", status));
  return nullptr;
}

static std::pair<const intptr_t, Block>* find(intptr_t address) {
  auto after = blocks.upper_bound(address);
  if (after == blocks.begin()) return nullptr;
  auto& found = *--after;
  return address < found.first + (intptr_t)found.second.size ? &found : nullptr;
}

static Stream& stream_of(intptr_t handle) { return streams[handle ? handle : -1 - device]; }

static PyObject* enqueue(intptr_t handle, std::function<void()> work) {
  if (is_broken) return raise(ILLEGAL_ADDRESS);
  std::lock_guard lock(queues);
  stream_of(handle).queue.push_back(work);
  Py_RETURN_NONE;
}

static PyObject* flush(Stream& stream) {
  Py_BEGIN_ALLOW_THREADS
  {
    std::lock_guard lock(working);
    std::vector<std::function<void()>> taken;
    queues.lock(), taken.swap(stream.queue), queues.unlock();
    for (auto& work : taken) work();
  }
  Py_END_ALLOW_THREADS
  ++stream.flushes;
  return is_broken ? raise(ILLEGAL_ADDRESS) : Py_NewRef(Py_None);
}

static PyObject* wait_for(Stream& stream) { return ++waits, flush(stream); }

static void flush_all() {
  for (auto& each : streams) Py_XDECREF(flush(each.second));
  PyErr_Clear();
}

static long used_bytes() {
  long used = 0;
  for (auto& each : blocks) used += each.second.device == device ? each.second.size : 0;
  return used;
}

static intptr_t allocate(size_t size, int owner) {
  if (size > (size_t)(owner == PINNED ? 4L << 30 : std::max(device_bytes - used_bytes(), 0L)))
    return raise(OUT_OF_MEMORY), 0;
  void* memory = aligned_alloc(512, (size + 511) / 512 * 512);
  Py_BEGIN_ALLOW_THREADS
  memset(memory, 0xa5, size);
  Py_END_ALLOW_THREADS
  blocks[(intptr_t)memory] = {size, owner};
  return (intptr_t)memory;
}

// Kernels that are built to be watched call this for each access. Only one thread may be running.
static void touch(intptr_t address, size_t size) {
  auto found = find(address);
  if (!found) return;
  std::vector<bool>& touched = found->second.touched;
  touched.resize(found->second.size);
  for (size_t k = address - found->first; size-- && k < touched.size(); ++k) {
    touched_bytes += !touched[k];
    touched[k] = true;
  }
}

extern "C" {
#define WATCH(size) \
  void __asan_load##size##_noabort(intptr_t address) { touch(address, size); } \
  void __asan_store##size##_noabort(intptr_t address) { touch(address, size); }
WATCH(1) WATCH(2) WATCH(4) WATCH(8) WATCH(16)
void __asan_loadN_noabort(intptr_t address, size_t size) { touch(address, size); }
void __asan_storeN_noabort(intptr_t address, size_t size) { touch(address, size); }

// Devices

int m_getDevice(int) { return device; }
int m_getDeviceCount(int) {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  return visible && !*visible ? (raise(100), -1) : devices;
}
PyObject* m_setDevice(int number, int) { return device = number, Py_NewRef(Py_None); }
PyObject* m__ensure_context() { Py_RETURN_NONE; }
int m_driverGetVersion(int) { return 12090; }
int m_runtimeGetVersion(int) { return 12090; }
int m_deviceCanAccessPeer(int, int, int) { return 0; }
int m_deviceGetAttribute(int name, int, int) { return name == 75 ? 9 : name == 16 ? 132 : 0; }
PyObject* m_deviceSynchronize(int) { return ++waits, flush_all(), Py_NewRef(Py_None); }

// Memory

PyObject* m_memGetInfo(int) { return Py_BuildValue("ll", device_bytes - used_bytes(), device_bytes); }
intptr_t m_malloc(size_t size, int) { return allocate(size, device); }
intptr_t m_hostAlloc(size_t size, unsigned, int) { return allocate(size, PINNED); }
PyObject* m_free(intptr_t address, int) {
  flush_all();
  blocks.erase(address);
  free((void*)address);
  Py_RETURN_NONE;
}
PyObject* m_freeHost(intptr_t address, int) { return m_free(address, 0); }
int m_pointerGetMemoryType(intptr_t address, int) {
  auto found = find(address);
  return !found ? 0 : found->second.device == PINNED ? 1 : 2;
}
PyObject* m_memsetAsync(intptr_t address, int value, size_t size, intptr_t stream, int) {
  return ++fills, enqueue(stream, [=] { memset((void*)address, value, size); });
}
PyObject* m_memcpyAsync(intptr_t to, intptr_t from, size_t size, int kind, intptr_t stream, int) {
  if (kind == 1) ++uploads, uploaded_bytes += size;
  else if (kind == 2) downloaded_bytes += size;
  else ++fills;
  PyObject* queued = enqueue(stream, [=] {
    static std::map<std::pair<size_t, size_t>, std::string> downloads;
    static size_t uploaded;
    if (kind == 1) uploaded = size;
    const bool is_kept = kind == 2 && size < 1 << 20;
    if (is_kept && !is_idle) downloads[{uploaded, size}].assign((char*)from, size);
    memcpy((void*)to, is_kept ? downloads.at({uploaded, size}).data() : (void*)from, size);
  });
  // A copy to or from pageable memory waits for the stream.
  return queued && !(find(to) && find(from)) ? wait_for(stream_of(stream)) : queued;
}
PyObject* m_memcpy(intptr_t to, intptr_t from, size_t size, int kind, int) {
  return flush_all(), m_memcpyAsync(to, from, size, kind, 0, 0) ? wait_for(stream_of(0)) : nullptr;
}

// Streams and events

intptr_t m_streamCreate(int) { return ++serial; }
intptr_t m_streamCreateWithFlags(unsigned, int) { return ++serial; }
intptr_t m_streamCreateWithPriority(unsigned, int, int) { return ++serial; }
int m_streamIsCapturing(intptr_t, int) { return 0; }
PyObject* m_streamDestroy(intptr_t, int) { return flush_all(), Py_NewRef(Py_None); }
PyObject* m_streamSynchronize(intptr_t stream, int) { return wait_for(stream_of(stream)); }
int stream_status(intptr_t stream) {
  return is_broken ? ILLEGAL_ADDRESS : stream_of(stream).queue.empty() ? 0 : NOT_READY;
}
PyObject* m_streamQuery(intptr_t stream, int) { return PyLong_FromLong(stream_status(stream)); }
intptr_t m_eventCreateWithFlags(unsigned, int) { return ++serial; }
PyObject* m_eventDestroy(intptr_t event, int) { return events.erase(event), Py_NewRef(Py_None); }
PyObject* m_eventRecord(intptr_t event, intptr_t stream, int) {
  events[event] = {stream ? stream : -1 - device, stream_of(stream).flushes};
  Py_RETURN_NONE;
}
PyObject* m_eventQuery(intptr_t event, int) {
  auto [stream, flushes] = events[event];
  return PyLong_FromLong(streams[stream].flushes > flushes ? 0 : NOT_READY);
}
PyObject* m_eventSynchronize(intptr_t event, int) { return wait_for(streams[events[event].first]); }
PyObject* m_streamWaitEvent(intptr_t, intptr_t event, int, void*) {
  return flush(streams[events[event].first]);
}

// Kernels

PyObject* m_moduleUnload(intptr_t, int) { Py_RETURN_NONE; }

PyObject* m_launchKernel(intptr_t handle, unsigned grid, unsigned, unsigned, unsigned block,
                         unsigned, unsigned, unsigned, intptr_t stream, intptr_t given, intptr_t,
                         int) {
  Function* function = (Function*)handle;
  long long** arguments = (long long**)given;
  ++kernels;
  if (function->device != device) return PyErr_Format(PyExc_RuntimeError, "invalid handle");
  if (!function->words) {
    // With one dimension, CuPy passes an array as its data, size, shape and stride.
    const long long from = arguments[0][0], step = arguments[0][3], to = arguments[1][0];
    const long long count = arguments[1][1], size = function->item_size;
    return enqueue(stream, [=] {
      for (long i = 0; i < count; ++i) memcpy((char*)to + i * size, (char*)from + i * step, size);
    });
  }
  if (8 * function->words > 4096) return PyErr_Format(PyExc_RuntimeError, "too many parameters");
  const std::vector<long long> words(arguments[0], arguments[0] + function->words);
  for (long long word : words)
    if (auto found = find(word); found && found->second.device != device)
      return raise(ILLEGAL_ADDRESS);
  if (is_idle) Py_RETURN_NONE;
  if (!function->copies[0] && build_kernels()) return PyErr_Format(PyExc_RuntimeError, "g++ failed");
  return enqueue(stream, [=] {
    if (const char* fault = run_grid(function->copies, grid, block, words.data())) {
      fprintf(stderr, "simulated GPU: %s\n", fault);
      is_broken = 1;
    }
    if (touched_bytes)
      for (auto& each : blocks) each.second.touched.clear();
  });
}
}
