// A way to take online steps. Each gives what the sequential rule gives.
#pragma once

#include <span>

#include "cpu/kernels/online_map.hpp"

FLASHSOM_BEGIN_TARGET

class Form : public Handle {
 public:
  // How many steps it takes at once.
  virtual Index block() const = 0;
  // Reads the row of a block's step. False for a row that takes no part.
  virtual bool take(Index row, Index slot) = 0;
  virtual void train(std::span<const Step> steps, ErrorTotal& error) = 0;
  // Units × features, in the data's units.
  virtual void write(double* weights) = 0;
};

std::unique_ptr<Form> direct_form(const OnlineJob& job, Precision precision);
// For the Euclidean metric on complete rows. `block` is a multiple of kBlock.
std::unique_ptr<Form> table_form(const OnlineJob& job, Precision precision, Index block);
// The same for few rows that are very wide: after the start, no step looks at a feature.
std::unique_ptr<Form> whole_table_form(const OnlineJob& job, Index block);

FLASHSOM_END_TARGET
