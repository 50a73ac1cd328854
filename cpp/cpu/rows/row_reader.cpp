#include "cpu/rows/row_reader.hpp"

#include <bit>

FLASHSOM_BEGIN_TARGET

PaddedSpace::PaddedSpace(const Space& space)
    : metric(space.metric),
      features(space.features()),
      live(space.live),
      width(round_up(features, kStep)),
      factors(Buffer<double>::zeros(width)),
      scales(Buffer<double>::zeros(width)),
      origin(Buffer<double>::zeros(width)) {
  for (Index f = 0; f < features; ++f) {
    if (space.factors[f] == 0) continue;
    factors[f] = space.factors[f];
    scales[f] = 1 / space.factors[f];
    origin[f] = space.origin[f];
  }
}

Buffer<double> PaddedSpace::pad(const double* values) const {
  Buffer<double> padded = Buffer<double>::zeros(width);
  for (Index f = 0; f < features; ++f) padded[f] = factors[f] > 0 ? values[f] : 0;
  return padded;
}

LoadableRows::LoadableRows(const RowView& view, Index width)
    : view_(view),
      width_(width),
      item_(view.cell_bytes()),
      ahead_(view.sparse() ? 0 : std::min<Index>(view.features * item_ - 1, 511)),
      last_loadable_(std::max<Index>(0, (view.count - 1) * view.stride) + view.features - width) {}

void* LoadableRows::copy(const void* values, void* spare) const {
  std::memset(spare, 0, width_ * item_);
  return std::memcpy(spare, values, view_.features * item_);
}

void refuse_any_infinity(const RowView& view, const PaddedSpace& space) {
  for (Index row = 0; row < view.count; ++row) {
    const Index begin = view.sparse() ? view.starts[row] : row * view.stride;
    const Index end = view.sparse() ? view.starts[row + 1] : begin + view.features;
    for (Index at = begin; at < end; ++at) {
      const Index f = view.sparse() ? view.columns[at] : at - begin;
      if (std::isinf(stored_value(view, at)) && space.factors[f] > 0) refuse_infinity(view, row, f);
    }
  }
}

RowReader::RowReader(const RowView& view, const PaddedSpace& space)
    : view_(view),
      space_(space),
      rows_(view, space.width),
      values_(space.width),
      spare_(space.width),
      gap_factors_(space.width) {}

const double* RowReader::densify(Index row) {
  spare_.clear();
  for (Index at = view_.starts[row]; at < view_.starts[row + 1]; ++at) {
    spare_[view_.columns[at]] = stored_value(view_, at);
  }
  return spare_.data();
}

bool RowReader::mark_gaps() {
  bool infinite = false;
  Doubles count = splat(0.0);
  for (Index f = 0; f < space_.width; f += kStep) {
    const Doubles value = load(&values_[f]);
    const auto seen = abs(value) < kInfinity<double>;
    const Doubles factors = keep(seen, load(&space_.factors[f]));
    infinite |= any(abs(value) == kInfinity<double>);
    count = count + keep(factors > 0.0, splat(1.0));
    store(&values_[f], keep(seen, value));
    store(&gap_factors_[f], factors);
  }
  if (infinite) refuse_any_infinity(view_, space_);
  factors_ = gap_factors_.data();
  observed_ = static_cast<Index>(sum(count));
  return observed_ > 0;
}

double direction_of(const double* values, const double* factors, Index observed,
                    const PaddedSpace& space, double* out) {
  const Index width = space.width;
  Doubles squares = splat(0.0);
  for (Index f = 0; f < width; f += kStep) {
    const Doubles scaled = load(values + f) * load(factors + f);
    store(out + f, scaled);
    squares = squares + scaled * scaled;
  }
  if (!is_centred(space.metric)) return sum(squares);
  Index first = 0;
  while (factors[first] == 0) ++first;
  const double pivot = out[first];
  Doubles total = splat(0.0);
  for (Index f = 0; f < width; f += kStep) {
    total = total + keep(load(factors + f) > 0.0, load(out + f) - pivot);
  }
  const double mean = sum(total) / static_cast<double>(observed);
  squares = splat(0.0);
  for (Index f = 0; f < width; f += kStep) {
    const Doubles centred = keep(load(factors + f) > 0.0, load(out + f) - pivot - mean);
    store(out + f, centred);
    squares = squares + centred * centred;
  }
  return sum(squares);
}

bool RowReader::normalise() {
  double* values = values_.data();
  const double* scales = space_.scales.data();
  const bool centred = is_centred(space_.metric);
  const double squared = direction_of(values, factors_, observed_, space_, spare_.data());
  if (squared == 0) return false;
  if (!std::isfinite(squared)) refuse_overflow();
  // For a complete row under the cosine these are the bits that cosine_gains gives.
  const double gain = std::sqrt(static_cast<double>(observed_) / static_cast<double>(space_.live)) /
                      std::sqrt(squared);
  for (Index f = 0, width = space_.width; f < width; f += kStep) {
    store(values + f, (centred ? load(&spare_[f]) * load(scales + f) : load(values + f)) * gain);
  }
  // A square that is not normal has few digits, which leaves the length only near one.
  return std::isnormal(squared) || normalise();
}

FLASHSOM_END_TARGET
