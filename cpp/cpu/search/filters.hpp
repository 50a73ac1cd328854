// The list of candidate filters. A search chains each that serves it and costs less than all those
// after it, and a filter passes on the rows that it cannot take. DeviceOptions::filter forces one,
// as `_core.Device(filter="ball_tree")` does from Python.
//
//   byte_product_scan     dense rows under the Euclidean and angular metrics, in 8-bit integers
//   byte_difference_scan  the same under Manhattan
//   int16_product_scan    as byte_product_scan in 16 bits, which leaves fewer candidates
//   ball_tree             narrow rows on an ordered map
//   projection            40 features or more; it walks the same tree, in a subspace
//   sparse                CSR rows
//   product_scan          the Euclidean and angular metrics
//   difference_scan       other metrics, and rows for which products cancel
//   angle_scan            gaps under an angular metric
//   exact_scan            every other row
//
// tiles/ has the packed map, the tiles of rows and the shortlists that they share.
#pragma once

#include <array>
#include <string_view>

#include "cpu/search/candidate_filter.hpp"

FLASHSOM_BEGIN_TARGET

using FilterPointer = std::unique_ptr<CandidateFilter>;

FilterPointer make_byte_product_scan(const SearchJob& job);
FilterPointer make_byte_difference_scan(const SearchJob& job);
FilterPointer make_int16_product_scan(const SearchJob& job);
FilterPointer make_ball_tree_filter(const SearchJob& job);
FilterPointer make_projection_filter(const SearchJob& job);
FilterPointer make_sparse_filter(const SearchJob& job);
FilterPointer make_product_scan(const SearchJob& job);
FilterPointer make_difference_scan(const SearchJob& job);
FilterPointer make_angle_scan(const SearchJob& job);
FilterPointer make_exact_scan(const SearchJob& job);

struct FilterKind {
  std::string_view name;
  FilterPointer (*make)(const SearchJob&);
  bool prunes = false;  // DeviceOptions::prune can switch it off
};

// From the most special to the most general. The last one serves every row.
inline constexpr std::array kFilters{
    FilterKind{"byte_product_scan", make_byte_product_scan, true},
    FilterKind{"byte_difference_scan", make_byte_difference_scan, true},
    FilterKind{"int16_product_scan", make_int16_product_scan, true},
    FilterKind{"ball_tree", make_ball_tree_filter, true},
    FilterKind{"projection", make_projection_filter, true},
    FilterKind{"sparse", make_sparse_filter},
    FilterKind{"product_scan", make_product_scan},
    FilterKind{"difference_scan", make_difference_scan},
    FilterKind{"angle_scan", make_angle_scan},
    FilterKind{"exact_scan", make_exact_scan},
};

FLASHSOM_END_TARGET
