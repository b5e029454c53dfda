// Ball query. A warp tests 32 points at a time, and stops once its query's ball is full.
#include "kernels/common.cuh"

namespace pc_enhance {
namespace {

__global__ void __launch_bounds__(kSearchWarps* kWarp)
    ball_query(float const* __restrict__ points, float const* __restrict__ queries, int size,
               int query_size, int count, float squared_radius, unsigned blocks_per_cloud,
               int32_t* __restrict__ indices) {
  size_t const item = blockIdx.x / blocks_per_cloud;
  int const place = blockIdx.x % blocks_per_cloud * kSearchWarps + threadIdx.x / kWarp;
  if (place >= query_size) return;
  int const lane = threadIdx.x % kWarp;
  float const* cloud = points + item * size * 3;
  float3 const query = load_point(queries + item * query_size * 3, place);
  int32_t* out = indices + (item * query_size + place) * count;

  int found = 0, padding = 0;
  for (int first = 0; first < size && found < count; first += kWarp) {
    int const index = first + lane;
    bool const inside =
        index < size && squared_distance(load_point(cloud, index), query) < squared_radius;
    unsigned const hits = __ballot_sync(kAllLanes, inside);
    if (hits == 0) continue;
    if (found == 0) padding = first + __ffs(hits) - 1;
    int const slot = found + __popc(hits & ((1u << lane) - 1));
    if (inside && slot < count) out[slot] = index;
    found += __popc(hits);
  }
  for (int slot = found + lane; slot < count; slot += kWarp) out[slot] = padding;
}

}  // namespace
}  // namespace pc_enhance

cudaError_t pc_enhance_ball_query(float const* points, float const* queries, int32_t batch,
                                  int32_t size, int32_t query_size, int32_t count, float radius,
                                  int32_t* indices, cudaStream_t stream) {
  using namespace pc_enhance;
  int64_t const per_cloud = divide_up(query_size, kSearchWarps);
  if (!valid_sizes(batch, size, query_size, count) || per_cloud * batch > INT_MAX) {
    return cudaErrorInvalidValue;
  }
  if (batch == 0 || query_size == 0) return cudaSuccess;
  unsigned const blocks = per_cloud * batch;
  ball_query<<<blocks, kSearchWarps * kWarp, 0, stream>>>(points, queries, size, query_size, count,
                                                          radius * radius, per_cloud, indices);
  return cudaGetLastError();
}
