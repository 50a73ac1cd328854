// The two leading eigenpairs of a covariance matrix that is known only by its products.
#pragma once

#include <functional>
#include <vector>

#include "init/pca/symmetric_eigen.hpp"

namespace flashsom {

using Vectors = std::vector<std::vector<double>>;

// `times` multiplies each vector by the size × size matrix. Gives min(2, size) pairs.
std::vector<Eigenpair> leading_eigen(const std::function<Vectors(const Vectors&)>& times,
                                     Index size);

}  // namespace flashsom
