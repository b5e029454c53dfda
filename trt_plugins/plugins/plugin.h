// The IPluginV3 around an operator: float32 (batch, n, 3) clouds in, int32 indices out.
#pragma once

#include <NvInferRuntime.h>

#include <array>
#include <cstdio>
#include <new>

#include "plugins/operators.h"

namespace pc_enhance {

namespace trt = nvinfer1;

constexpr char const* kVersion = "1";
// Empty, with the project's name in each plugin's own, since parsers differ on namespaces.
constexpr char const* kNamespace = "";

// Describes `settings` as TensorRT's fields, which point into it.
template <typename Operator>
class Fields {
 public:
  explicit Fields(Settings const* settings)
      : fields_{{{"count", settings ? &settings->count : nullptr, trt::PluginFieldType::kINT32, 1},
                 {"radius", settings ? &settings->radius : nullptr, trt::PluginFieldType::kFLOAT32,
                  1}}},
        collection_{Operator::kHasRadius ? 2 : 1, fields_.data()} {}
  Fields(Fields const&) = delete;
  Fields& operator=(Fields const&) = delete;

  trt::PluginFieldCollection const* get() const { return &collection_; }

 private:
  std::array<trt::PluginField, 2> fields_;
  trt::PluginFieldCollection collection_;
};

template <typename Operator>
class Plugin final : public trt::IPluginV3,
                     public trt::IPluginV3OneCore,
                     public trt::IPluginV3OneBuild,
                     public trt::IPluginV3OneRuntime {
 public:
  explicit Plugin(Settings const& settings) : settings_(settings), fields_(&settings_) {
    std::snprintf(timing_id_, sizeof timing_id_, "%d,%a", settings.count, settings.radius);
  }

  trt::IPluginCapability* getCapabilityInterface(trt::PluginCapabilityType type) noexcept override {
    switch (type) {
      case trt::PluginCapabilityType::kCORE: return static_cast<trt::IPluginV3OneCore*>(this);
      case trt::PluginCapabilityType::kBUILD: return static_cast<trt::IPluginV3OneBuild*>(this);
      case trt::PluginCapabilityType::kRUNTIME: return static_cast<trt::IPluginV3OneRuntime*>(this);
    }
    return nullptr;
  }
  trt::IPluginV3* clone() noexcept override { return new (std::nothrow) Plugin(settings_); }

  char const* getPluginName() const noexcept override { return Operator::kName; }
  char const* getPluginVersion() const noexcept override { return kVersion; }
  char const* getPluginNamespace() const noexcept override { return kNamespace; }

  int32_t getNbOutputs() const noexcept override { return 1; }
  char const* getTimingCacheID() noexcept override { return timing_id_; }

  int32_t getOutputDataTypes(trt::DataType* outputs, int32_t output_count, trt::DataType const*,
                             int32_t) const noexcept override {
    if (output_count != 1) return kFailure;
    outputs[0] = trt::DataType::kINT32;
    return kSuccess;
  }

  int32_t getOutputShapes(trt::DimsExprs const* inputs, int32_t input_count, trt::DimsExprs const*,
                          int32_t, trt::DimsExprs* outputs, int32_t output_count,
                          trt::IExprBuilder& expressions) noexcept override {
    if (input_count != Operator::kInputs || output_count != 1) return kFailure;
    for (int32_t i = 0; i < input_count; ++i) {
      if (inputs[i].nbDims != 3) return kFailure;
    }
    trt::DimsExprs& shape = outputs[0];
    shape.nbDims = 0;
    shape.d[shape.nbDims++] = inputs[0].d[0];
    if (Operator::kInputs == 2) shape.d[shape.nbDims++] = inputs[1].d[1];
    shape.d[shape.nbDims++] = expressions.constant(settings_.count);
    return kSuccess;
  }

  bool supportsFormatCombination(int32_t position, trt::DynamicPluginTensorDesc const* tensors,
                                 int32_t input_count, int32_t) noexcept override {
    trt::PluginTensorDesc const& tensor = tensors[position].desc;
    auto const type = position < input_count ? trt::DataType::kFLOAT : trt::DataType::kINT32;
    return tensor.type == type && tensor.format == trt::TensorFormat::kLINEAR;
  }

  int32_t configurePlugin(trt::DynamicPluginTensorDesc const* inputs, int32_t input_count,
                          trt::DynamicPluginTensorDesc const*, int32_t) noexcept override {
    if (input_count != Operator::kInputs) return kFailure;
    return are_clouds(inputs[0].max, inputs[kQueries].max) ? kSuccess : kFailure;
  }

  size_t getWorkspaceSize(trt::DynamicPluginTensorDesc const* inputs, int32_t,
                          trt::DynamicPluginTensorDesc const*, int32_t) const noexcept override {
    return Operator::workspace(inputs[0].max.d[0], inputs[0].max.d[1]);
  }

  int32_t onShapeChange(trt::PluginTensorDesc const*, int32_t, trt::PluginTensorDesc const*,
                        int32_t) noexcept override {
    return kSuccess;
  }

  int32_t enqueue(trt::PluginTensorDesc const* shapes, trt::PluginTensorDesc const*,
                  void const* const* inputs, void* const* outputs, void* workspace,
                  cudaStream_t stream) noexcept override {
    trt::Dims const &points = shapes[0].dims, &queries = shapes[kQueries].dims;
    if (!are_clouds(points, queries) || points.d[0] != queries.d[0]) return kFailure;
    Call const call{static_cast<float const*>(inputs[0]),
                    static_cast<float const*>(inputs[kQueries]),
                    static_cast<int32_t>(points.d[0]),
                    static_cast<int32_t>(points.d[1]),
                    static_cast<int32_t>(queries.d[1]),
                    workspace,
                    static_cast<int32_t*>(outputs[0]),
                    stream};
    return Operator::run(call, settings_) == cudaSuccess ? kSuccess : kFailure;
  }

  trt::IPluginV3* attachToContext(trt::IPluginResourceContext*) noexcept override {
    return clone();
  }
  trt::PluginFieldCollection const* getFieldsToSerialize() noexcept override {
    return fields_.get();
  }

 private:
  static constexpr int32_t kSuccess = 0, kFailure = -1;
  static constexpr int32_t kQueries = Operator::kInputs - 1;

  static bool are_clouds(trt::Dims const& points, trt::Dims const& queries) {
    return points.nbDims == 3 && queries.nbDims == 3 && points.d[2] == 3 && queries.d[2] == 3;
  }

  Settings settings_;
  Fields<Operator> fields_;
  char timing_id_[48];
};

}  // namespace pc_enhance
