// GPUs, and arrays that live on them.
#include <pybind11/stl.h>

#include <optional>

#include "bindings/bindings.hpp"

#ifdef FLASHSOM_WITH_CUDA
#include "cuda_device.hpp"
#endif

namespace flashsom {

#ifdef FLASHSOM_WITH_CUDA

namespace {

using namespace py::literals;

// The layout of DLPack's DLTensor, which is what a capsule named "dltensor" begins with.
struct Tensor {
  char* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t ndim;
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;  // in items; null when compact
  std::uint64_t byte_offset;
};

constexpr int kCudaMemory = 2;
constexpr int kManagedMemory = 13;
constexpr int kIntegerCode = 0;
constexpr int kFloatCode = 2;

// A matrix with contiguous rows on a device's GPU. Its owner makes our stream wait for the work
// already queued on the caller's. The capsule stays unclaimed, so dropping it frees the export.
struct Borrowed {
  Borrowed(const Device& device, const py::object& array, int code) {
    const int ordinal = cuda_ordinal(device);
    require(ordinal >= 0, "Only a CUDA device takes arrays that are on a GPU.");
    capsule = array.attr("__dlpack__")("stream"_a = cuda_stream(ordinal));
    const auto* tensor = static_cast<Tensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    if (tensor == nullptr) throw py::error_already_set();
    // DLPack gives managed memory the number 0, whichever GPU it was made on.
    require(tensor->device_type == kManagedMemory ||
                (tensor->device_type == kCudaMemory && tensor->device_id == ordinal),
            "The array is not on this device's GPU.");
    require(tensor->ndim == 2, "Expected a two-dimensional array.");
    bytes = tensor->bits / 8;
    if (tensor->code != code || tensor->lanes != 1 || (bytes != 4 && bytes != 8)) {
      throw py::type_error("Rows on a GPU must be float32 or float64, and units int64.");
    }
    data = tensor->data + tensor->byte_offset;
    rows = tensor->shape[0];
    cols = tensor->shape[1];
    stride = tensor->strides == nullptr || rows <= 1 ? cols : tensor->strides[0];
    require(reinterpret_cast<std::uintptr_t>(data) % bytes == 0 &&
                (tensor->strides == nullptr || rows == 0 || cols <= 1 || tensor->strides[1] == 1),
            "Each row must be contiguous and aligned.");
  }

  template <class T>
  T* result(Index height, Index width) const {
    require(rows == height && cols == width && stride == width && bytes == sizeof(T),
            "A result needs a compact array of its shape, with 64-bit items.");
    return reinterpret_cast<T*>(data);
  }

  py::object capsule;
  char* data;
  Index rows, cols, stride, bytes;
};

std::unique_ptr<HeldRows> hold_dlpack(Device& device, const py::object& array,
                                      const SpacePointer& space, const py::object& weights) {
  const Borrowed values(device, array, kFloatCode);
  const RowView view{.values = values.data,
                     .precision = values.bytes == 8 ? Precision::kFloat64 : Precision::kFloat32,
                     .count = values.rows,
                     .features = values.cols,
                     .stride = values.stride,
                     .on_device = true};
  return hold_view(device, view, values.rows * values.cols, space, weights, values.capsule);
}

void winners_into(Device& device, HeldRows& held, const Codebook& codebook, int k,
                  const py::object& units, const py::object& distances) {
  check_search(held, codebook, k);
  const Index count = held.rows->view.count;
  const Borrowed units_out(device, units, kIntegerCode);
  const auto distances_out = distances.is_none()
                                 ? std::nullopt
                                 : std::make_optional<Borrowed>(device, distances, kFloatCode);
  const Working working(held);
  device.search(*held.rows, codebook, k, units_out.result<std::int64_t>(count, k),
                distances_out ? distances_out->result<double>(count, k) : nullptr);
}

void distances_into(Device& device, HeldRows& held, const Codebook& codebook,
                    const py::object& distances) {
  check_search(held, codebook);
  const Borrowed out(device, distances, kFloatCode);
  const Working working(held);
  device.distances(*held.rows, codebook,
                   out.result<double>(held.rows->view.count, codebook.grid.units()));
}

}  // namespace

std::shared_ptr<Device> open_cuda_device(int ordinal, const DeviceOptions& options) {
  const WithoutGil release;
  return make_cuda_device(ordinal, options);
}

void bind_cuda(py::module_& module, DeviceClass& device) {
  module.attr("CUDA_BUILD") = cuda_build();
  module.def("cuda_devices", cuda_devices, py::call_guard<WithoutGil>());
  device
      .def("hold_dlpack", hold_dlpack, "X"_a, py::arg("space").none(false),
           "weights"_a = py::none())
      .def("winners_into", winners_into, "rows"_a, "codebook"_a, "k"_a, "units"_a,
           "distances"_a = py::none())
      .def("distances_into", distances_into, "rows"_a, "codebook"_a, "distances"_a);
}

#else

namespace {

[[noreturn]] void refuse_cuda() {
  throw std::runtime_error(
      "This flashsom was built without CUDA. On Linux, install it again with nvcc on the PATH "
      "(pip install -C cmake.define.FLASHSOM_CUDA=ON .), or use device='cpu'.");
}

}  // namespace

std::shared_ptr<Device> open_cuda_device(int /*ordinal*/, const DeviceOptions& /*options*/) {
  refuse_cuda();
}

void bind_cuda(py::module_& module, DeviceClass& /*device*/) {
  module.attr("CUDA_BUILD") = py::none();
  module.def("cuda_devices", refuse_cuda);
}

#endif

}  // namespace flashsom
