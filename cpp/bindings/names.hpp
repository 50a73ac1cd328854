// The names by which Python knows the core's enumerations, in the enumerations' order.
#pragma once

#include <array>
#include <stdexcept>
#include <string>

#include "device/online_plan.hpp"
#include "init/initial_map.hpp"

namespace flashsom {

template <class Enum, std::size_t kCount>
struct Names {
  const char* parameter;
  std::array<const char*, kCount> names;

  const char* of(Enum value) const { return names.at(static_cast<std::size_t>(value)); }

  Enum parse(const std::string& name) const {
    std::string allowed;
    for (std::size_t at = 0; at < kCount; ++at) {
      if (name == names[at]) return static_cast<Enum>(at);
      allowed.append(at == 0 ? "'" : ", '").append(names[at]).append("'");
    }
    throw std::invalid_argument(parameter + (" must be one of " + allowed) + ", but got '" + name +
                                "'.");
  }
};

inline constexpr Names<Lattice, 2> kLattices{"lattice", {"rectangular", "hexagonal"}};
inline constexpr Names<Boundary, 3> kBoundaries{"boundary", {"planar", "cylinder", "torus"}};
inline constexpr Names<Neighborhood, 4> kNeighborhoods{
    "neighborhood", {"gaussian", "bubble", "cut_gaussian", "triangle"}};
inline constexpr Names<Metric, kMetricCount> kMetrics{
    "metric",
    std::apply([](auto... types) { return std::array{decltype(types)::kName...}; }, MetricTypes())};
inline constexpr Names<Init, 7> kInits{
    "init", {"pca", "corners", "uniform", "gaussian", "samples", "trials", "grid"}};
inline constexpr Names<TrainerKind, 3> kTrainers{"trainer", {"cheapest", "direct", "table"}};

}  // namespace flashsom
