// Nearest neighbours by exhaustive search. A warp reads 32 points at a time, and keeps each of its
// queries' sorted lists in registers, one entry in each lane, so no lane ever diverges.
//
// A list holds 32 neighbours. More are found in further rounds, each past the one before.
#include "kernels/common.cuh"

namespace pc_enhance {
namespace {

// A squared distance's bits above a point's index: one comparison orders them and breaks the tie.
using Key = unsigned long long;
constexpr Key kNoKey = ~Key{0};

// The first bound on a list's last distance comes from this many reads of 32 points.
constexpr int kBoundingReads = 32;
// With this many queries the GPU is full, and it pays for a warp to share its reads among several.
constexpr int64_t kManyQueries = 16384;
constexpr int kSharingQueries = 4;

__device__ __forceinline__ Key make_key(float3 point, float3 query, int index) {
  return Key{__float_as_uint(squared_distance(point, query))} << 32 | static_cast<unsigned>(index);
}

// A bitonic sort: lane i gets the i-th smallest value.
__device__ __forceinline__ unsigned warp_sorted(unsigned value, int lane) {
#pragma unroll
  for (int run = 2; run <= kWarp; run *= 2) {
#pragma unroll
    for (int stride = run / 2; stride > 0; stride /= 2) {
      unsigned const other = __shfl_xor_sync(kAllLanes, value, stride);
      bool const keeps_smaller = ((lane & stride) == 0) == ((lane & run) == 0);
      value = keeps_smaller ? min(value, other) : max(value, other);
    }
  }
  return value;
}

// Adds the keys of the lanes in `offers` to the list.
__device__ __forceinline__ Key inserted(Key entry, Key key, unsigned offers, int lane) {
  for (; offers != 0; offers &= offers - 1) {
    Key const offer = __shfl_sync(kAllLanes, key, __ffs(offers) - 1);
    Key const before = __shfl_up_sync(kAllLanes, entry, 1);
    if (offer < entry) entry = lane > 0 && offer < before ? before : offer;
  }
  return entry;
}

// Leaves in `entries` the `wanted` smallest keys, of those above `floors` if there are floors.
template <int kQueries, bool kHasFloors>
__device__ __forceinline__ void search(float const* __restrict__ cloud, int size,
                                       float3 const (&queries)[kQueries],
                                       Key const (&floors)[kQueries], int wanted, int lane,
                                       Key (&entries)[kQueries]) {
  // Each lane finds its nearest in a sample. Those are different points, so the `wanted`-th of
  // them bounds the search: few points are then inserted, even in a cloud that is in scan order.
  unsigned nearest[kQueries];
#pragma unroll
  for (int q = 0; q < kQueries; ++q) nearest[q] = UINT_MAX;
  int const stride = kWarp * ((size - 1) / (kWarp * kBoundingReads) + 1);
#pragma unroll 2
  for (int index = lane; index < size; index += stride) {
    float3 const point = load_point(cloud, index);
#pragma unroll
    for (int q = 0; q < kQueries; ++q) {
      Key const key = make_key(point, queries[q], index);
      if (!kHasFloors || key > floors[q]) {
        nearest[q] = min(nearest[q], static_cast<unsigned>(key >> 32));
      }
    }
  }

  Key limits[kQueries];
#pragma unroll
  for (int q = 0; q < kQueries; ++q) {
    unsigned const bound = __shfl_sync(kAllLanes, warp_sorted(nearest[q], lane), wanted - 1);
    limits[q] = Key{bound} << 32 | UINT_MAX;
    entries[q] = kNoKey;
  }

  for (int first = 0; first < size; first += kWarp) {
    int const index = first + lane;
    float3 const point = load_point(cloud, min(index, size - 1));
#pragma unroll
    for (int q = 0; q < kQueries; ++q) {
      Key const key = make_key(point, queries[q], index);
      bool const closer = index < size && key < limits[q] && (!kHasFloors || key > floors[q]);
      if (unsigned const offers = __ballot_sync(kAllLanes, closer)) {
        entries[q] = inserted(entries[q], key, offers, lane);
        limits[q] = min(limits[q], __shfl_sync(kAllLanes, entries[q], wanted - 1));
      }
    }
  }
}

template <int kQueries>
__global__ void __launch_bounds__(kSearchWarps* kWarp)
    nearest_neighbours(float const* __restrict__ points, float const* __restrict__ all_queries,
                       int size, int query_size, int count, unsigned blocks_per_cloud,
                       int32_t* __restrict__ indices) {
  size_t const item = blockIdx.x / blocks_per_cloud;
  int const first = (blockIdx.x % blocks_per_cloud * kSearchWarps + threadIdx.x / kWarp) * kQueries;
  if (first >= query_size) return;
  int const lane = threadIdx.x % kWarp;
  float const* cloud = points + item * size * 3;
  int32_t* out = indices + (item * query_size + first) * count;

  float3 queries[kQueries];
  Key entries[kQueries], floors[kQueries] = {};
  int32_t nearest[kQueries] = {};
#pragma unroll
  for (int q = 0; q < kQueries; ++q) {
    queries[q] = load_point(all_queries + item * query_size * 3, min(first + q, query_size - 1));
  }

  for (int done = 0; done < count; done += kWarp) {
    int const wanted = min(min(count, size) - done, kWarp);
    if (done == 0) {
      search<kQueries, false>(cloud, size, queries, floors, wanted, lane, entries);
    } else if (wanted > 0) {
      search<kQueries, true>(cloud, size, queries, floors, wanted, lane, entries);
    }
#pragma unroll
    for (int q = 0; q < kQueries; ++q) {
      int32_t const index = static_cast<int32_t>(entries[q]);
      if (done == 0) nearest[q] = __shfl_sync(kAllLanes, index, 0);
      floors[q] = __shfl_sync(kAllLanes, entries[q], kWarp - 1);
      if (first + q < query_size && done + lane < count) {
        out[static_cast<size_t>(q) * count + done + lane] = lane < wanted ? index : nearest[q];
      }
    }
  }
}

template <int kQueries>
cudaError_t launch(float const* points, float const* queries, int batch, int size, int query_size,
                   int count, int32_t* indices, cudaStream_t stream) {
  int64_t const per_cloud = divide_up(query_size, kSearchWarps * kQueries);
  if (per_cloud * batch > INT_MAX) return cudaErrorInvalidValue;
  unsigned const blocks = per_cloud * batch;
  nearest_neighbours<kQueries><<<blocks, kSearchWarps * kWarp, 0, stream>>>(
      points, queries, size, query_size, count, per_cloud, indices);
  return cudaGetLastError();
}

}  // namespace
}  // namespace pc_enhance

cudaError_t pc_enhance_nearest_neighbours(float const* points, float const* queries, int32_t batch,
                                          int32_t size, int32_t query_size, int32_t count,
                                          int32_t* indices, cudaStream_t stream) {
  using namespace pc_enhance;
  if (!valid_sizes(batch, size, query_size, count)) return cudaErrorInvalidValue;
  if (batch == 0 || query_size == 0) return cudaSuccess;
  auto const run =
      int64_t{batch} * query_size >= kManyQueries ? launch<kSharingQueries> : launch<1>;
  return run(points, queries, batch, size, query_size, count, indices, stream);
}
