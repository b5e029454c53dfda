// The operators written plainly, and seeded clouds to try them on.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

struct Clouds {
  int batch, size;
  std::vector<float> xyz;

  // With a `grid`, coordinates are whole numbers below it: many duplicates, and many ties.
  Clouds(int batch, int size, int grid, unsigned seed)
      : batch(batch), size(size), xyz(size_t{3} * batch * size) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<float> coordinate(-2, 2);
    for (float& value : xyz) value = grid > 0 ? random() % grid : coordinate(random);
  }

  float const* point(int item, int index) const { return &xyz[3 * (item * size + index)]; }

  std::vector<float> squared_distances(int item, float const* to) const {
    std::vector<float> distances(size);
    for (int i = 0; i < size; ++i) {
      float const* from = point(item, i);
      float const dx = from[0] - to[0], dy = from[1] - to[1], dz = from[2] - to[2];
      distances[i] = (dx * dx + dy * dy) + dz * dz;
    }
    return distances;
  }
};

namespace reference {

inline std::vector<int> farthest_points(Clouds const& points, int count) {
  std::vector<int> indices;
  for (int item = 0; item < points.batch; ++item) {
    std::vector<float> gaps(points.size, INFINITY);
    for (int step = 0; step < count; ++step) {
      int const latest = std::max_element(gaps.begin(), gaps.end()) - gaps.begin();
      indices.push_back(latest);
      auto const distances = points.squared_distances(item, points.point(item, latest));
      for (int i = 0; i < points.size; ++i) gaps[i] = std::min(gaps[i], distances[i]);
      gaps[latest] = -1;
    }
  }
  return indices;
}

// `choose` maps one query's distances to its points, which are then cut or padded to `count`.
template <typename Choose>
std::vector<int> search(Clouds const& points, Clouds const& queries, int count, Choose choose) {
  std::vector<int> indices;
  for (int item = 0; item < points.batch; ++item) {
    for (int query = 0; query < queries.size; ++query) {
      std::vector<int> chosen = choose(points.squared_distances(item, queries.point(item, query)));
      int const padding = chosen.empty() ? 0 : chosen[0];
      chosen.resize(count, padding);
      indices.insert(indices.end(), chosen.begin(), chosen.end());
    }
  }
  return indices;
}

inline std::vector<int> nearest_neighbours(Clouds const& points, Clouds const& queries, int count) {
  return search(points, queries, count, [](std::vector<float> const& distances) {
    std::vector<int> order(distances.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return distances[a] < distances[b]; });
    return order;
  });
}

inline std::vector<int> ball_query(Clouds const& points, Clouds const& queries, int count,
                                   float radius) {
  return search(points, queries, count, [=](std::vector<float> const& distances) {
    std::vector<int> inside;
    for (size_t i = 0; i < distances.size(); ++i) {
      if (distances[i] < radius * radius) inside.push_back(i);
    }
    return inside;
  });
}

}  // namespace reference
