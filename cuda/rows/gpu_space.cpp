#include "rows/gpu_space.hpp"

#include <map>
#include <mutex>

namespace flashsom::gpu {

std::shared_ptr<const GpuSpace> GpuSpace::of(Gpu& gpu, const std::shared_ptr<const Space>& space) {
  // A copy keeps its space alive, so no other space can have that address meanwhile.
  using Copies = std::map<std::pair<const Gpu*, const Space*>, std::weak_ptr<const GpuSpace>>;
  static auto& copies = *new Copies;
  static std::mutex looking;
  const std::lock_guard lock(looking);
  if (auto known = copies[{&gpu, space.get()}].lock()) return known;
  std::erase_if(copies, [](const auto& entry) { return entry.second.expired(); });
  auto made = std::make_shared<const GpuSpace>(
      GpuSpace{space, {gpu, space->factors}, {gpu, space->origin}});
  copies[{&gpu, space.get()}] = made;
  return made;
}

Matrix GpuSpace::matrix(Index count, Precision precision) const {
  const bool wide = precision == Precision::kFloat64;
  return {.row_bytes = space->features() * (wide ? 8 : 4),
          .wide = wide,
          .count = static_cast<int>(count),
          .features = static_cast<int>(space->features()),
          .live = static_cast<int>(space->live),
          .metric = space->metric,
          .factors = factors.data()};
}

}  // namespace flashsom::gpu
