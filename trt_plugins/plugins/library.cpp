// The plugins' creators, and the two entry points that IPluginRegistry::loadLibrary looks for.
#include <cmath>
#include <cstring>
#include <iterator>

#include "plugins/plugin.h"

namespace pc_enhance {
namespace {

template <typename Value>
void read_field(trt::PluginField const& field, trt::PluginField const& declared, Value& value) {
  if (field.name && std::strcmp(field.name, declared.name) == 0 && field.type == declared.type &&
      field.length == 1 && field.data) {
    // A serialised field need not be aligned.
    std::memcpy(&value, field.data, sizeof value);
  }
}

template <typename Operator>
class Creator final : public trt::IPluginCreatorV3One {
 public:
  trt::IPluginV3* createPlugin(char const*, trt::PluginFieldCollection const* given,
                               trt::TensorRTPhase) noexcept override {
    trt::PluginField const* declared = fields_.get()->fields;
    Settings settings;
    for (int32_t i = 0; given && i < given->nbFields; ++i) {
      read_field(given->fields[i], declared[0], settings.count);
      if (Operator::kHasRadius) read_field(given->fields[i], declared[1], settings.radius);
    }
    if (settings.count < 1) return refuse("an int32 count of at least 1");
    if (Operator::kHasRadius && !(settings.radius >= 0 && std::isfinite(settings.radius))) {
      return refuse("a finite float32 radius of at least 0");
    }
    return new (std::nothrow) Plugin<Operator>(settings);
  }

  trt::PluginFieldCollection const* getFieldNames() noexcept override { return fields_.get(); }
  char const* getPluginName() const noexcept override { return Operator::kName; }
  char const* getPluginVersion() const noexcept override { return kVersion; }
  char const* getPluginNamespace() const noexcept override { return kNamespace; }

 private:
  static trt::IPluginV3* refuse(char const* need) {
    std::fprintf(stderr, "%s needs %s\n", Operator::kName, need);
    return nullptr;
  }

  Fields<Operator> fields_{nullptr};
};

}  // namespace
}  // namespace pc_enhance

extern "C" nvinfer1::IPluginCreatorInterface* const* getCreators(int32_t& count) {
  using namespace pc_enhance;
  static Creator<FarthestPoints> farthest_points;
  static Creator<NearestNeighbours> nearest_neighbours;
  static Creator<BallQuery> ball_query;
  static trt::IPluginCreatorInterface* const creators[] = {&farthest_points, &nearest_neighbours,
                                                           &ball_query};
  count = std::size(creators);
  return creators;
}

// TensorRT refuses a library without this.
extern "C" void setLoggerFinder(nvinfer1::ILoggerFinder*) {}
