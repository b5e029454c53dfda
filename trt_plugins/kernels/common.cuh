// Distances and warp-wide helpers that the kernels share.
#pragma once

#include <climits>
#include <cstdint>

#include "kernels/kernels.h"

namespace pc_enhance {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffffu;
// The search kernels give each query to one warp, and need no shared memory.
constexpr int kSearchWarps = 4;

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

// Three times an index, and a little more, must fit an int.
constexpr bool valid_sizes(int batch, int size, int query_size, int count) {
  constexpr int kMost = 1 << 29;
  return batch >= 0 && size >= 1 && size <= kMost && query_size >= 0 && query_size <= kMost &&
         count >= 1 && count <= kMost;
}

__device__ __forceinline__ float3 load_point(float const* __restrict__ cloud, int index) {
  float const* point = cloud + 3 * index;
  return make_float3(__ldg(point), __ldg(point + 1), __ldg(point + 2));
}

// The _rn forms are never fused, so the result has the CPU's bits, and the same ties.
__device__ __forceinline__ float squared_distance(float3 a, float3 b) {
  float const dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z;
  return __fadd_rn(__fadd_rn(__fmul_rn(dx, dx), __fmul_rn(dy, dy)), __fmul_rn(dz, dz));
}

__device__ __forceinline__ int warp_max(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kAllLanes, value);
#else
  for (int offset = kWarp / 2; offset > 0; offset /= 2) {
    value = max(value, __shfl_xor_sync(kAllLanes, value, offset));
  }
  return value;
#endif
}

}  // namespace pc_enhance
