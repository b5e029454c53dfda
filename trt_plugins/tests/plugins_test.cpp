// Calls the plugins as TensorRT does. It needs only TensorRT's headers, and a GPU for `enqueue`.
#include <NvInferRuntime.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <memory>

#include "tests/device.h"
#include "tests/reference.h"

using namespace nvinfer1;

extern "C" IPluginCreatorInterface* const* getCreators(int32_t& count);

namespace {

int32_t const kCount = 12;
float const kRadius = 0.75f;
PluginField const kCountField{"count", &kCount, PluginFieldType::kINT32, 1};
PluginField const kRadiusField{"radius", &kRadius, PluginFieldType::kFLOAT32, 1};

struct Subject {
  std::string name;
  int32_t inputs;
  std::vector<PluginField> fields;
  std::vector<int> (*expected)(Clouds const& points, Clouds const& queries);
};

// The expression classes are abstract shells around these virtual interfaces.
struct Extent : IDimensionExpr, private apiv::VDimensionExpr {
  explicit Extent(int64_t value) : value(value) { mImpl = this; }
  bool isConstant() const override { return value >= 0; }
  int64_t getConstantValue() const override { return value; }
  bool isSizeTensor() const override { return false; }
  int64_t value;
};

struct Expressions : IExprBuilder, private apiv::VExprBuilder {
  Expressions() { mImpl = this; }
  IDimensionExpr const* constant(int64_t value) override { return &made.emplace_back(value); }
  IDimensionExpr const* operation(DimensionOperation, IDimensionExpr const&,
                                  IDimensionExpr const&) override {
    return nullptr;
  }
  IDimensionExpr const* declareSizeTensor(int32_t, IDimensionExpr const&,
                                          IDimensionExpr const&) override {
    return nullptr;
  }
  std::deque<Extent> made;
};

using Plugin = std::unique_ptr<IPluginV3>;

IPluginCreatorV3One& creator(Subject const& subject) {
  int32_t count = 0;
  auto const* creators = getCreators(count);
  auto const* found = std::find_if(creators, creators + count, [&](auto* candidate) {
    return subject.name == static_cast<IPluginCreatorV3One*>(candidate)->getPluginName();
  });
  expect(found != creators + count, subject.name + " has a creator");
  return *static_cast<IPluginCreatorV3One*>(*found);
}

Plugin create(Subject const& subject, std::vector<PluginField> const& fields,
              TensorRTPhase phase = TensorRTPhase::kBUILD) {
  PluginFieldCollection const collection{static_cast<int32_t>(fields.size()), fields.data()};
  return Plugin(creator(subject).createPlugin("layer", &collection, phase));
}

IPluginV3OneBuild& building(Plugin const& plugin) {
  return *static_cast<IPluginV3OneBuild*>(
      plugin->getCapabilityInterface(PluginCapabilityType::kBUILD));
}

IPluginV3OneRuntime& running(Plugin const& plugin) {
  return *static_cast<IPluginV3OneRuntime*>(
      plugin->getCapabilityInterface(PluginCapabilityType::kRUNTIME));
}

std::vector<PluginField> serialised(Plugin const& plugin) {
  PluginFieldCollection const* collection = running(plugin).getFieldsToSerialize();
  return {collection->fields, collection->fields + collection->nbFields};
}

DynamicPluginTensorDesc tensor(Dims dims, DataType type = DataType::kFLOAT) {
  return {{dims, type, TensorFormat::kLINEAR, 1}, dims, dims, dims};
}

void test_creation(Subject const& subject) {
  Plugin const plugin = create(subject, subject.fields);
  expect(plugin != nullptr, "creation");
  auto const* core =
      static_cast<IPluginV3OneCore*>(plugin->getCapabilityInterface(PluginCapabilityType::kCORE));
  expect(subject.name == core->getPluginName(), "the plugin has its creator's name");

  int32_t const negative = -1;
  for (size_t i = 0; i < subject.fields.size(); ++i) {
    auto missing = subject.fields, mistyped = missing, wrong = missing;
    missing.erase(missing.begin() + i);
    mistyped[i].type = PluginFieldType::kINT8;
    wrong[i].data = &negative;  // As a float, these bits are a NaN.
    expect(!create(subject, missing) && !create(subject, mistyped) && !create(subject, wrong),
           "a bad field is refused");
  }
}

void test_shapes(Subject const& subject) {
  Plugin const plugin = create(subject, subject.fields);
  Extent const batch(-1), size(100), query_size(40), three(3);
  DimsExprs inputs[] = {{3, {&batch, &size, &three}}, {3, {&batch, &query_size, &three}}};
  DimsExprs out{};
  Expressions expressions;
  auto const infer = [&] {
    return building(plugin).getOutputShapes(inputs, subject.inputs, nullptr, 0, &out, 1,
                                            expressions);
  };
  expect(infer() == 0 && out.nbDims == subject.inputs + 1, "the output's rank");
  expect(out.d[0] == &batch, "the batch stays dynamic");
  expect(subject.inputs == 1 || out.d[1] == &query_size, "one row for each query");
  expect(out.d[subject.inputs]->getConstantValue() == kCount, "the last axis is the count");
  inputs[0].nbDims = 2;
  expect(infer() != 0, "a cloud without a batch axis is refused");

  for (int64_t const width : {3, 4}) {
    std::vector const clouds(subject.inputs, tensor({3, {8, 100, width}}));
    int32_t const status =
        building(plugin).configurePlugin(clouds.data(), subject.inputs, nullptr, 1);
    expect((status == 0) == (width == 3), "only three coordinates are accepted");
  }
}

void test_formats(Subject const& subject) {
  Plugin const plugin = create(subject, subject.fields);
  DataType const input_types[] = {DataType::kFLOAT, DataType::kFLOAT};
  DataType type{};
  expect(building(plugin).getOutputDataTypes(&type, 1, input_types, subject.inputs) == 0 &&
             type == DataType::kINT32,
         "indices are int32");

  std::vector tensors(subject.inputs, tensor({3, {8, 100, 3}}));
  tensors.push_back(tensor({2, {8, kCount}}, type));
  for (int32_t position = 0; position <= subject.inputs; ++position) {
    auto half = tensors, packed = tensors;
    half[position].desc.type = DataType::kHALF;
    packed[position].desc.format = TensorFormat::kCHW32;
    auto const supports = [&](auto const& all) {
      return building(plugin).supportsFormatCombination(position, all.data(), subject.inputs, 1);
    };
    expect(supports(tensors) && !supports(half) && !supports(packed), "only linear 32-bit tensors");
  }
}

// What an engine holds after it is saved and loaded: each step outlives the plugin before it.
Plugin reloaded(Subject const& subject) {
  Plugin const clone(create(subject, subject.fields)->clone());
  Plugin const loaded = create(subject, serialised(clone), TensorRTPhase::kRUNTIME);
  expect(loaded != nullptr, "creation from serialised fields");
  return Plugin(running(loaded).attachToContext(nullptr));
}

void test_serialisation(Subject const& subject) {
  Plugin const plugin = reloaded(subject);
  auto const fields = serialised(plugin);
  expect(std::equal(fields.begin(), fields.end(), subject.fields.begin(), subject.fields.end(),
                    [](PluginField const& a, PluginField const& b) {
                      return std::strcmp(a.name, b.name) == 0 && a.type == b.type &&
                             a.length == b.length && std::memcmp(a.data, b.data, 4) == 0;
                    }),
         "the fields survive");
}

void test_enqueue(Subject const& subject) {
  Plugin const plugin = reloaded(subject);
  // The second size needs a workspace for sampling.
  for (auto const& [batch, size] : {std::pair{3, 300}, {2, 9000}}) {
    Clouds const points(batch, size, 0, 1), queries(batch, 21, 0, 2);
    DynamicPluginTensorDesc const ranges[] = {tensor({3, {batch, size, 3}}),
                                              tensor({3, {batch, queries.size, 3}})};
    PluginTensorDesc const shapes[] = {ranges[0].desc, ranges[1].desc};
    std::vector<int> const expected = subject.expected(points, queries);
    DeviceBytes const xyz(points.xyz), targets(queries.xyz), out(sizeof(int) * expected.size());
    DeviceBytes const workspace(
        building(plugin).getWorkspaceSize(ranges, subject.inputs, nullptr, 1));
    void const* const inputs[] = {xyz.as<void>(), targets.as<void>()};
    void* const outputs[] = {out.as<void>()};
    int32_t const status =
        running(plugin).enqueue(shapes, nullptr, inputs, outputs, workspace.as<void>(), nullptr);
    expect(status == 0 && out.to_indices() == expected, "enqueue matches the reference");
  }
}

}  // namespace

int main(int argc, char** argv) {
  bool const on_gpu = argc > 1 && std::strcmp(argv[1], "enqueue") == 0;
  if (on_gpu && !has_gpu()) return kSkipped;

  Subject const subjects[] = {
      {"PcEnhanceFarthestPoints",
       1,
       {kCountField},
       [](Clouds const& p, Clouds const&) { return reference::farthest_points(p, kCount); }},
      {"PcEnhanceNearestNeighbours",
       2,
       {kCountField},
       [](Clouds const& p, Clouds const& q) {
         return reference::nearest_neighbours(p, q, kCount);
       }},
      {"PcEnhanceBallQuery",
       2,
       {kCountField, kRadiusField},
       [](Clouds const& p, Clouds const& q) {
         return reference::ball_query(p, q, kCount, kRadius);
       }},
  };
  for (Subject const& subject : subjects) {
    std::puts(subject.name.c_str());
    if (on_gpu) {
      test_enqueue(subject);
    } else {
      test_creation(subject);
      test_shapes(subject);
      test_formats(subject);
      test_serialisation(subject);
    }
  }
}
