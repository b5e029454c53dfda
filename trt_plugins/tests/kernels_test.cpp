// Runs every kernel against the reference, at the sizes where its code changes course.
#include "kernels/kernels.h"

#include <cstdio>

#include "tests/device.h"
#include "tests/reference.h"

namespace {

struct Case {
  int batch, size, query_size, count;
};

// Where coordinates are not finite, only the range of the indices is promised.
enum class Kind { kSpread, kGrid, kOnePlace, kNotFinite };

Clouds make_clouds(Kind kind, int batch, int size, unsigned seed) {
  Clouds clouds(batch, size, kind == Kind::kGrid ? 4 : kind == Kind::kOnePlace ? 1 : 0, seed);
  if (kind == Kind::kNotFinite) {
    float const values[] = {NAN, INFINITY, -NAN, -INFINITY, 3e38f};
    for (size_t i = 0; i < clouds.xyz.size(); i += 7) clouds.xyz[i] = values[i % 5];
  }
  return clouds;
}

template <typename Reference>
void compare(char const* name, Case c, Kind kind, cudaError_t status, DeviceBytes const& out,
             Reference expected) {
  char what[128];
  std::snprintf(what, sizeof what, "%s of %d x %d points, %d queries, count %d, kind %d", name,
                c.batch, c.size, c.query_size, c.count, static_cast<int>(kind));
  expect(status == cudaSuccess, what + std::string(": ") + pc_enhance_describe(status));
  std::vector<int> const indices = out.to_indices();
  auto const in_range = [&](int index) { return index >= 0 && index < c.size; };
  expect(std::all_of(indices.begin(), indices.end(), in_range), what);
  if (kind != Kind::kNotFinite) expect(indices == expected(), what);
}

void test_sampling(Case c, Kind kind) {
  Clouds const points = make_clouds(kind, c.batch, c.size, 1);
  DeviceBytes const xyz(points.xyz), out(sizeof(int) * c.batch * c.count);
  DeviceBytes const workspace(pc_enhance_farthest_points_workspace(c.batch, c.size));
  compare("farthest points", c, kind,
          pc_enhance_farthest_points(xyz.as<float>(), c.batch, c.size, c.count,
                                     workspace.as<void>(), out.as<int>(), nullptr),
          out, [&] { return reference::farthest_points(points, c.count); });
}

void test_searches(Case c, Kind kind) {
  Clouds const points = make_clouds(kind, c.batch, c.size, 2);
  Clouds const queries = make_clouds(kind, c.batch, c.query_size, 3);
  DeviceBytes const xyz(points.xyz), targets(queries.xyz);
  size_t const bytes = sizeof(int) * c.batch * c.query_size * c.count;

  DeviceBytes const nearest(bytes);
  compare("nearest neighbours", c, kind,
          pc_enhance_nearest_neighbours(xyz.as<float>(), targets.as<float>(), c.batch, c.size,
                                        c.query_size, c.count, nearest.as<int>(), nullptr),
          nearest, [&] { return reference::nearest_neighbours(points, queries, c.count); });
  for (float const radius : {0.f, 1.f, 9.f}) {
    DeviceBytes const inside(bytes);
    compare("ball query", c, kind,
            pc_enhance_ball_query(xyz.as<float>(), targets.as<float>(), c.batch, c.size,
                                  c.query_size, c.count, radius, inside.as<int>(), nullptr),
            inside, [&] { return reference::ball_query(points, queries, c.count, radius); });
  }
}

}  // namespace

int main() {
  if (!has_gpu()) return kSkipped;
  for (Kind const kind : {Kind::kSpread, Kind::kGrid, Kind::kOnePlace, Kind::kNotFinite}) {
    for (Case const c : {Case{1, 1, 0, 1}, {2, 1, 0, 3}, {3, 37, 0, 80}, {2, 256, 0, 256},
                         {2, 257, 0, 300}, {2, 1024, 0, 256}, {1, 8192, 0, 70}, {2, 8193, 0, 70}}) {
      test_sampling(c, kind);
    }
    for (Case const c : {Case{1, 1, 1, 1}, {2, 5, 7, 16}, {2, 32, 5, 32}, {2, 33, 5, 33},
                         {2, 40, 3, 100}, {3, 1024, 9, 16}, {1, 1025, 6, 3}, {1, 5000, 3, 200},
                         {3, 70, 5463, 16}, {2, 45, 8194, 50}}) {
      test_searches(c, kind);
    }
  }
  std::puts("the kernels match the reference");
}
