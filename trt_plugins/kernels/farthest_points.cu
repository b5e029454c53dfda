// Farthest-point sampling: one block for each cloud, and one barrier for each sample.
#include "kernels/common.cuh"

namespace pc_enhance {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kPointsPerThread = 8;
constexpr int kMostInRegisters = kMostThreads * kPointsPerThread;

// A point's gap is the bits of its squared distance from the samples, which sort as the distance
// does. Without its sign, a NaN is above every gap and so never replaces one.
constexpr int kInfiniteGap = 0x7f800000;
constexpr int kTaken = -1;

struct Candidate {
  int gap;
  int index;
};

__device__ __forceinline__ int narrowed(int gap, float3 point, float3 sample) {
  return min(gap, __float_as_int(fabsf(squared_distance(point, sample))));
}

__device__ __forceinline__ Candidate warp_farthest(Candidate own) {
  int const gap = warp_max(own.gap);
  return {gap, -warp_max(own.gap == gap ? -own.index : -INT_MAX)};
}

// Steps alternate between two rows, so that no warp overwrites what a slower one is still reading.
__device__ __forceinline__ int block_farthest(Candidate own, int step) {
  __shared__ Candidate winners[2][kMostThreads / kWarp];
  own = warp_farthest(own);
  if (blockDim.x == kWarp) return own.index;

  unsigned const lane = threadIdx.x % kWarp;
  if (lane == 0) winners[step % 2][threadIdx.x / kWarp] = own;
  __syncthreads();
  if (lane < blockDim.x / kWarp) own = winners[step % 2][lane];
  return warp_farthest(own).index;
}

// Clouds of up to kMostInRegisters points. Thread t holds points 8t to 8t + 7.
struct InRegisters {
  float3 points[kPointsPerThread];
  int gaps[kPointsPerThread];
  int first;

  __device__ __forceinline__ InRegisters(float const* cloud, int size, int*)
      : first(threadIdx.x * kPointsPerThread) {
#pragma unroll
    for (int i = 0; i < kPointsPerThread; ++i) {
      points[i] = load_point(cloud, min(first + i, size - 1));
      gaps[i] = first + i < size ? kInfiniteGap : kTaken;
    }
  }

  __device__ __forceinline__ Candidate take(int latest, float3 sample) {
    if (static_cast<unsigned>(latest - first) < kPointsPerThread) {
#pragma unroll
      for (int i = 0; i < kPointsPerThread; ++i) {
        if (first + i == latest) gaps[i] = kTaken;
      }
    }
    Candidate best{kTaken, 0};
#pragma unroll
    for (int i = 0; i < kPointsPerThread; ++i) {
      gaps[i] = narrowed(gaps[i], points[i], sample);
      if (gaps[i] > best.gap) best = {gaps[i], first + i};
    }
    return best;
  }
};

// Larger clouds. Each thread reads and writes only its own gaps.
struct InMemory {
  float const* cloud;
  int size;
  int* gaps;

  __device__ __forceinline__ InMemory(float const* points, int count, int* workspace)
      : cloud(points), size(count), gaps(workspace + size_t{blockIdx.x} * count) {
    for (int i = threadIdx.x; i < size; i += kMostThreads) gaps[i] = kInfiniteGap;
  }

  __device__ __forceinline__ Candidate take(int latest, float3 sample) {
    Candidate best{kTaken, 0};
#pragma unroll 4
    for (int i = threadIdx.x; i < size; i += kMostThreads) {
      int const gap = narrowed(i == latest ? kTaken : gaps[i], load_point(cloud, i), sample);
      gaps[i] = gap;
      if (gap > best.gap) best = {gap, i};
    }
    return best;
  }
};

template <typename Gaps>
__global__ void __launch_bounds__(kMostThreads)
    farthest_points(float const* __restrict__ points, int size, int count, int* workspace,
                    int32_t* __restrict__ indices) {
  float const* cloud = points + size_t{blockIdx.x} * size * 3;
  int32_t* out = indices + size_t{blockIdx.x} * count;
  int const samples = min(count, size);

  Gaps gaps(cloud, size, workspace);
  int latest = 0;
  if (threadIdx.x == 0) out[0] = latest;
  for (int step = 1; step < samples; ++step) {
    latest = block_farthest(gaps.take(latest, load_point(cloud, latest)), step);
    if (threadIdx.x == 0) out[step] = latest;
  }
  for (int step = samples + threadIdx.x; step < count; step += blockDim.x) out[step] = 0;
}

}  // namespace
}  // namespace pc_enhance

size_t pc_enhance_farthest_points_workspace(int32_t batch, int32_t size) {
  return size > pc_enhance::kMostInRegisters ? sizeof(int) * batch * size : 0;
}

cudaError_t pc_enhance_farthest_points(float const* points, int32_t batch, int32_t size,
                                       int32_t count, void* workspace, int32_t* indices,
                                       cudaStream_t stream) {
  using namespace pc_enhance;
  if (!valid_sizes(batch, size, 0, count)) return cudaErrorInvalidValue;
  if (batch == 0) return cudaSuccess;

  if (size <= kMostInRegisters) {
    int const threads = kWarp * divide_up(size, kWarp * kPointsPerThread);
    farthest_points<InRegisters>
        <<<batch, threads, 0, stream>>>(points, size, count, nullptr, indices);
  } else {
    if (workspace == nullptr) return cudaErrorInvalidValue;
    int* gaps = static_cast<int*>(workspace);
    farthest_points<InMemory>
        <<<batch, kMostThreads, 0, stream>>>(points, size, count, gaps, indices);
  }
  return cudaGetLastError();
}
