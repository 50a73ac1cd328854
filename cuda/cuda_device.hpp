// The CUDA device. This is all of cuda/ that the rest sees, and it needs no CUDA header.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace flashsom {

// Where work is cut. Tests shrink these to reach every seam with little data.
struct CudaLimits {
  // Of dense rows. Sums add chunk by chunk, so this alone decides their bits.
  Index chunk_bytes = Index{256} << 20;
  // Of the scratch of one batch of a search, or of one window of online steps.
  Index batch_bytes = Index{256} << 20;
  // Of rows that one Rows keeps on the GPU, free memory permitting. The rest are streamed.
  Index kept_bytes = Index{1} << 62;
  // Of shared memory for one block's weights in online training, if the GPU has as much.
  Index shared_bytes = Index{1} << 62;
};

// The toolkit and the architectures that the kernels were compiled for.
std::string cuda_build();

// A line on each GPU. This and the next two throw std::runtime_error, saying what to do, when there
// is no driver or no such GPU, and in a process forked from one that used a GPU.
std::vector<std::string> cuda_devices();

// The stream on which all kernels on this GPU are queued. No call leaves one there that reads or
// writes the caller's arrays.
std::uintptr_t cuda_stream(int ordinal);

// Results may be written to host memory or to this GPU's, wherever the rows are.
std::shared_ptr<Device> make_cuda_device(int ordinal, const DeviceOptions& options,
                                         const CudaLimits& limits = {});

// Which GPU a device is, or -1 for another kind of device.
int cuda_ordinal(const Device& device);

}  // namespace flashsom
