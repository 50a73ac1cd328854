// The table form. A step w' = w + h·(x - w) changes the product with any row y, and the length, by
//   w'·y = (1 - h)·w·y + h·x·y        ‖w'‖² = (1 - h)²·‖w‖² + 2h(1 - h)·w·x + h²·‖x‖²
// So a block's steps need only a table of products, mended as they go. One GEMM fills the table,
// and another moves the units once the block is over.
#include "cpu/denormals.hpp"
#include "cpu/kernels/online_form.hpp"
#include "cpu/kernels/pull_field.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Both vectors are zero up to a whole number of Lanes.
template <class T>
FLASHSOM_INLINE T dot(const T* a, const T* b, Index features) {
  Lanes<T> total = splat<T>(0);
  for (Index f = 0; f < features; f += kLanes<T>) total = total + load(a + f) * load(b + f);
  return sum(total);
}

// The steps of a block. How rows and units are stored is left to the two classes below.
template <class T>
class TableForm : public Form {
 public:
  TableForm(const OnlineJob& job, Index block)
      : job_(job),
        features_(job.rows.view.features),
        stride_(FramedRows<T>::stride(features_)),
        block_(block),
        units_(job),
        rows_(block),
        between_(block * block),
        lengths_(units_.groups()),
        field_(job),
        products_(units_.groups() * block),
        shares_(units_.groups() * block),
        movers_(units_.groups() * block),
        moves_(Buffer<int>::zeros(units_.groups())) {
    for (Index group = 0; group < units_.groups(); ++group) {
      const Lanes<T> squares =
          blend_rows<T>(units_.panel(group), features_, splat<T>(1), nullptr, nullptr, 0);
      lengths_[group] = squares + units_.handicaps()[group];
    }
  }

  Index block() const override { return block_; }

  void train(std::span<const Step> steps, ErrorTotal& error) override {
    const FlushDenormals flush;
    const Index count = std::ssize(steps);
    relate_rows(count);
    by_groups(count, [&](Index group) { fill(group, count, &products_[group * block_]); });
    for (Index slot = 0; slot < count; ++slot) {
      const Winner<T> winner = find_winner(slot);
      mend(field_.spread(winner.unit, steps[slot]), slot, count);
      const double squared = std::max<T>(0, winner.score + between_[slot * block_ + slot]);
      error.distance += steps[slot].weight * std::sqrt(squared) / job_.frame.scale;
    }
    by_groups(count, [&](Index group) { catch_up(group); });
  }

 protected:
  // Fills the upper triangle of between_ with the products of the block's rows.
  virtual void relate_rows(Index count) = 0;
  virtual void fill(Index group, Index count, Lanes<T>* products) = 0;
  // unit = kept · unit + Σ shares[i] · rows[i]
  virtual void move(Index group, const Lanes<T>& kept, const Lanes<T>* shares, const T* const* rows,
                    Index count) = 0;

  const OnlineJob& job_;
  const Index features_;
  const Index stride_;
  const Index block_;
  Index step_cost_ = 0;  // of filling or moving one unit
  FramedUnits<T> units_;
  std::vector<const T*> rows_;
  Buffer<T> between_;
  Buffer<Lanes<T>> lengths_;

 private:
  template <class Task>
  void by_groups(Index count, const Task& task) {
    const Index groups = units_.groups();
    // The threads are already running, so less work pays than for starting them. But the table has
    // to travel between their caches, which narrow rows do not pay for.
    const auto cost = static_cast<double>(groups * kLanes<T> * count * step_cost_);
    const int threads = step_cost_ < 96 ? 1 : job_.team.threads_for(4 * cost);
    const Index parts = threads == 1 ? 1 : std::min<Index>(groups, 4 * threads);
    job_.team.run(parts, threads, [&](Index part) {
      const FlushDenormals flush;
      for (Index group = part * groups / parts; group < (part + 1) * groups / parts; ++group)
        task(group);
    });
  }

  FLASHSOM_INLINE Winner<T> find_winner(Index slot) const {
    RunningLeast<T> least(0);
    const Lanes<T>* products = &products_[slot];
    const Lanes<T>* lengths = lengths_.data();
    for (Index group = 0, groups = units_.groups(), block = block_; group < groups; ++group) {
      least.offer(lengths[group] - products[group * block] * 2);
    }
    return least.winner();
  }

  FLASHSOM_INLINE void mend(const GroupRange& moved, Index slot, Index count) {
    const Index block = block_;
    const T* between = &between_[slot * block];
    const T* row = rows_[slot];
    const Lanes<T>* pulls = field_.shares();
    Lanes<T>* lengths = lengths_.data();
    Lanes<T>* shares = shares_.data();
    const T** movers = movers_.data();
    int* moves = moves_.data();
    Lanes<T>* products = products_.data() + moved.begin * block;
    for (Index group = moved.begin; group < moved.end; ++group, products += block) {
      const Lanes<T> h{pulls[group].low, pulls[group].high};
      if (!any(h > 0)) continue;
      const Lanes<T> rest = splat<T>(1) - h;
      // Lanes past the last unit have no pull, so their infinity stays.
      lengths[group] =
          rest * rest * lengths[group] + h * (rest * products[slot] * 2 + h * between[slot]);
      for (Index later = slot + 1; later < count; ++later) {
        products[later] = products[later] - (products[later] - between[later]) * h;
      }
      const Index at = group * block + moves[group]++;
      shares[at] = {h.low, h.high};
      movers[at] = row;
    }
  }

  // Each step's share of a unit is its pull, less what the later steps took back.
  FLASHSOM_INLINE void catch_up(Index group) {
    const Index count = std::exchange(moves_[group], 0);
    if (count == 0) return;
    Lanes<T>* shares = &shares_[group * block_];
    Lanes<T> kept = splat<T>(1);
    for (Index at = count - 1; at >= 0; --at) {
      const Lanes<T> share = shares[at] * kept;
      shares[at] = {share.low, share.high};
      kept = kept - share;
    }
    move(group, kept, shares, &movers_[group * block_], count);
  }

  PullField<T> field_;
  Buffer<Lanes<T>> products_;  // by group, then by step
  Buffer<Lanes<T>> shares_;    // for each group, the pulls of the steps that have moved it,
  Buffer<const T*> movers_;    // their rows,
  Buffer<int> moves_;          // and how many there are
};

template <class T>
class StreamedTable : public TableForm<T> {
 public:
  StreamedTable(const OnlineJob& job, Index block)
      : TableForm<T>(job, block), reader_(job), values_(Buffer<T>::zeros(block * this->stride_)) {
    this->step_cost_ = this->features_;
    for (Index slot = 0; slot < block; ++slot) this->rows_[slot] = &values_[slot * this->stride_];
  }

  bool take(Index row, Index slot) override {
    return reader_.read(row, &values_[slot * this->stride_]);
  }
  void write(double* weights) override { this->units_.write(weights); }

 private:
  void relate_rows(Index count) override {
    for (Index a = 0; a < count; ++a) {
      for (Index b = a; b < count; ++b) {
        this->between_[a * this->block_ + b] = dot(this->rows_[a], this->rows_[b], this->features_);
      }
    }
  }
  void fill(Index group, Index count, Lanes<T>* products) override {
    dot_rows(this->units_.panel(group), this->features_, values_.data(), this->stride_, count,
             products);
  }
  void move(Index group, const Lanes<T>& kept, const Lanes<T>* shares, const T* const* rows,
            Index count) override {
    this->lengths_[group] =
        this->units_.handicaps()[group] +
        blend_rows(this->units_.panel(group), this->features_, kept, shares, rows, count);
  }

  FramedRows<T> reader_;
  Buffer<T> values_;
};

// Here a row or a unit is stored as its products with all n rows, then its share of each row, then
// its share of its own initial weights. Steps blend these just as they would blend features.
class WholeTable : public TableForm<double> {
 public:
  WholeTable(const OnlineJob& job, Index block)
      : TableForm(job, block),
        count_(job.rows.view.count),
        depth_(round_up(2 * count_ + 1, kBlock)),
        values_(Buffer<double>::zeros(round_up(count_, kBlock) * stride_)),
        stored_rows_(Buffer<double>::zeros(count_ * depth_)),
        stored_units_(units_.groups() * depth_),
        takes_part_(count_),
        numbers_(block) {
    step_cost_ = count_ / 8;
    FramedRows<double> reader(job);
    for (Index row = 0; row < count_; ++row)
      takes_part_[row] = reader.read(row, &values_[row * stride_]);
    const auto cost = static_cast<double>(2 * count_ * features_);
    job.team.split(count_, cost, [&](Index begin, Index end) {
      for (Index a = begin; a < end; ++a) {
        for (Index b = 0; b < count_; ++b) {
          stored_rows_[a * depth_ + b] =
              dot(&values_[a * stride_], &values_[b * stride_], features_);
        }
        stored_rows_[a * depth_ + count_ + a] = 1;
      }
    });
    job.team.split(units_.groups(), cost * kStep, [&](Index begin, Index end) {
      for (Index group = begin; group < end; ++group) {
        Doubles* stored = &stored_units_[group * depth_];
        dot_rows(units_.panel(group), features_, values_.data(), stride_, count_, stored);
        for (Index at = count_; at < depth_; ++at) stored[at] = splat(at == 2 * count_ ? 1.0 : 0.0);
      }
    });
  }

  bool take(Index row, Index slot) override {
    numbers_[slot] = row;
    rows_[slot] = &stored_rows_[row * depth_];
    return takes_part_[row];
  }

  void write(double* weights) override {
    std::vector<const double*> rows(count_);
    for (Index row = 0; row < count_; ++row) rows[row] = &values_[row * stride_];
    const auto cost = static_cast<double>(2 * kStep * (count_ + 16) * features_);
    job_.team.split(units_.groups(), cost, [&](Index begin, Index end) {
      Buffer<Doubles> panel(units_.depth());
      for (Index group = begin; group < end; ++group) {
        const Doubles* stored = &stored_units_[group * depth_];
        std::copy_n(units_.panel(group), panel.size(), panel.data());
        blend_rows(panel.data(), features_, stored[2 * count_], stored + count_, rows.data(),
                   count_);
        units_.write(group, panel.data(), weights);
      }
    });
  }

 private:
  void relate_rows(Index count) override {
    for (Index a = 0; a < count; ++a) {
      for (Index b = a; b < count; ++b) between_[a * block_ + b] = rows_[a][numbers_[b]];
    }
  }
  void fill(Index group, Index count, Doubles* products) override {
    for (Index slot = 0; slot < count; ++slot)
      products[slot] = stored_units_[group * depth_ + numbers_[slot]] * 1;
  }
  void move(Index group, const Doubles& kept, const Doubles* shares, const double* const* rows,
            Index count) override {
    blend_rows(&stored_units_[group * depth_], depth_, kept, shares, rows, count);
  }

  Index count_;
  Index depth_;
  Buffer<double> values_;
  Buffer<double> stored_rows_;
  Buffer<Doubles> stored_units_;
  std::vector<bool> takes_part_;
  std::vector<Index> numbers_;
};

}  // namespace

std::unique_ptr<Form> table_form(const OnlineJob& job, Precision precision, Index block) {
  if (precision == Precision::kFloat32) return std::make_unique<StreamedTable<float>>(job, block);
  return std::make_unique<StreamedTable<double>>(job, block);
}

std::unique_ptr<Form> whole_table_form(const OnlineJob& job, Index block) {
  return std::make_unique<WholeTable>(job, block);
}

FLASHSOM_END_TARGET
