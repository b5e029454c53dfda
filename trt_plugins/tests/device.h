// Test support: expectations, and arrays on the GPU.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

// CTest's SKIP_RETURN_CODE.
constexpr int kSkipped = 77;

// Ends the test with a failure unless `holds`.
void expect(bool holds, std::string const& what);

// Says why, if there is none.
bool has_gpu();

class DeviceBytes {
 public:
  // Left uninitialised, so that compute-sanitizer sees a read that comes before the write.
  explicit DeviceBytes(size_t bytes);
  explicit DeviceBytes(std::vector<float> const& values);
  DeviceBytes(DeviceBytes const&) = delete;
  ~DeviceBytes();

  template <typename Value>
  Value* as() const {
    return static_cast<Value*>(data_);
  }
  // Waits for the GPU.
  std::vector<int> to_indices() const;

 private:
  void* data_ = nullptr;
  size_t bytes_;
};
