// What sets each plugin apart. Names and fields match pc_enhance/backends/onnx/nodes.py.
#pragma once

#include <cstdint>

#include "kernels/kernels.h"

namespace pc_enhance {

struct Settings {
  int32_t count = 0;
  float radius = -1;
};

// One call's tensors. Without a second input, the queries are the points.
struct Call {
  float const* points;
  float const* queries;
  int32_t batch, size, query_size;
  void* workspace;
  int32_t* indices;
  cudaStream_t stream;
};

struct FarthestPoints {
  static constexpr char const* kName = "PcEnhanceFarthestPoints";
  static constexpr int32_t kInputs = 1;
  static constexpr bool kHasRadius = false;

  static size_t workspace(int32_t batch, int32_t size) {
    return pc_enhance_farthest_points_workspace(batch, size);
  }
  static cudaError_t run(Call const& c, Settings const& settings) {
    return pc_enhance_farthest_points(c.points, c.batch, c.size, settings.count, c.workspace,
                                      c.indices, c.stream);
  }
};

struct NearestNeighbours {
  static constexpr char const* kName = "PcEnhanceNearestNeighbours";
  static constexpr int32_t kInputs = 2;
  static constexpr bool kHasRadius = false;

  static size_t workspace(int32_t, int32_t) { return 0; }
  static cudaError_t run(Call const& c, Settings const& settings) {
    return pc_enhance_nearest_neighbours(c.points, c.queries, c.batch, c.size, c.query_size,
                                         settings.count, c.indices, c.stream);
  }
};

struct BallQuery {
  static constexpr char const* kName = "PcEnhanceBallQuery";
  static constexpr int32_t kInputs = 2;
  static constexpr bool kHasRadius = true;

  static size_t workspace(int32_t, int32_t) { return 0; }
  static cudaError_t run(Call const& c, Settings const& settings) {
    return pc_enhance_ball_query(c.points, c.queries, c.batch, c.size, c.query_size, settings.count,
                                 settings.radius, c.indices, c.stream);
  }
};

}  // namespace pc_enhance
