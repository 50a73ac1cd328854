// Slow and obvious float64 definitions of what a device computes. They share no formula with the
// core.
#pragma once

#include <cstdint>
#include <vector>

#include "reference/problem.hpp"

namespace flashsom::reference {

double map_distance(const Grid& grid, int a, int b);
double pull(const Grid& grid, int a, int b, Neighborhood kind, double sigma);

// NaN in missing cells and features left out, and all NaN for a row that takes no part.
Vector prepared(const Space& space, const Vector& row);
bool takes_part(const Space& space, const Vector& row);
// From a row to each unit; NaN for a row that takes no part.
Vector distances(const Space& space, const Vector& row, const Table& units);

Summary summary(const Problem& problem);
// (prepared row - point) · factor, with gaps taken from `fill` and zero in features left out.
Vector scaled_offset(const Space& space, const Vector& row, const Vector& fill,
                     const Vector& point);
Table scatter(const Problem& problem, const Vector& mean);

struct EpochSums {
  Table totals;
  Table mass;  // for each feature
  ErrorTotal error;
};

EpochSums sums(const Problem& problem, const Table& units,
               const std::vector<std::int64_t>& winners);
Table smooth(const Space& space, const Grid& grid, const EpochSums& sums, const Table& previous,
             Neighborhood kind, double sigma);

struct OnlineRun {
  std::vector<Table> maps;  // after each epoch
  std::vector<ErrorTotal> errors;
};

OnlineRun train_online(const Problem& problem, const Grid& grid, Table units,
                       const OnlinePlan& plan);

// The rows at the lower left, upper right, upper left and lower right, gaps filled with means.
Table corners(const Problem& problem);

}  // namespace flashsom::reference
