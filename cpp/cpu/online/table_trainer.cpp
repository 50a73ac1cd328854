// The table trainer. A step w' = w + h·(x - w) changes the product with any row y, and the length,
// by
//   w'·y = (1 - h)·w·y + h·x·y        ‖w'‖² = (1 - h)²·‖w‖² + 2h(1 - h)·w·x + h²·‖x‖²
// So a block's steps need only a table of products, mended as they go. One GEMM fills the table,
// and another moves the units once the block is over.
#include "cpu/online/thread_scratch.hpp"
#include "cpu/online/trainer.hpp"

FLASHSOM_BEGIN_TARGET

namespace {

// Both vectors are zero up to a whole number of Lanes.
template <class T>
FLASHSOM_INLINE T dot(const T* a, const T* b, Index features) {
  Lanes<T> total = splat<T>(0);
  for (Index f = 0; f < features; f += kLanes<T>) total = total + load(a + f) * load(b + f);
  return sum(total);
}

// On a cache line of its own.
struct alignas(64) Moves {
  Index count;
};

// The steps of a block. How rows and units are stored is left to the two classes below.
// The scratch's extras are the products of the block's rows with each other.
template <class T>
class TableTrainer : public OnlineTrainer {
 public:
  // `depth` is how many of a unit's values a step works through, on average.
  TableTrainer(const OnlineJob& job, Index block, Index depth)
      : OnlineTrainer(job,
                      0.5 * job.start.grid.units() * static_cast<double>(sizeof(T) * (depth + 12)),
                      FramedUnits<T>::groups_of(job), block),
        features_(job.rows.view.features),
        stride_(FramedRows<T>::stride(features_)),
        units_(job, workers_.shards()),
        scratches_(scratch_for_each<T>(workers_, job, block * stride_, block * block, block)),
        lengths_(units_.places()),
        products_(units_.places() * block),
        shares_(units_.places() * block),
        movers_(units_.places() * block),
        moves_(Buffer<Moves>::zeros(units_.places())) {
    for (Index place = 0; place < units_.places(); ++place) {
      const Lanes<T> squares =
          blend_rows<T>(units_.panel(place), features_, splat<T>(1), nullptr, nullptr, 0);
      lengths_[place] = squares + units_.penalties()[place];
    }
  }

 protected:
  double train_block(ShardedWorkers::Worker& worker, std::span<const Step> steps) override {
    const Index count = std::ssize(steps);
    const std::span<const Shard> shards = units_.shards(worker);
    ThreadScratch<T>& scratch = scratches_[worker.first];
    relate_rows(scratch, count);
    for (const Shard& shard : shards) {
      for (Index place = shard.first; place < shard.end; ++place) {
        fill(scratch, place, count, &products_[place * block_]);
        if (place % 256 == 255) job_.pool.check();
      }
    }
    double distance = 0;
    for (Index slot = 0; slot < count; ++slot) {
      Winner own;
      for (const Shard& shard : shards) own.challenge(find_winner(shard, slot));
      const Winner winner = worker.agree(own);
      const GroupRange moved = scratch.field.spread(winner.unit, steps[slot]);
      for (const Shard& shard : shards) mend(shard, scratch, moved, slot, count);
      const double squared = winner.score + scratch.extras[slot * block_ + slot];
      distance += steps[slot].weight * std::sqrt(std::max(0.0, squared));
    }
    for (const Shard& shard : shards) {
      for (Index place = shard.first; place < shard.end; ++place) catch_up(place);
    }
    return distance;
  }

  // Fills the upper triangle of the scratch's extras.
  virtual void relate_rows(ThreadScratch<T>& scratch, Index count) = 0;
  virtual void fill(const ThreadScratch<T>& scratch, Index place, Index count,
                    Lanes<T>* products) = 0;
  // unit = kept · unit + Σ shares[i] · rows[i]
  virtual void move(Index place, const Lanes<T>& kept, const Lanes<T>* shares, const T* const* rows,
                    Index count) = 0;

  const Index features_;
  const Index stride_;
  FramedUnits<T> units_;
  std::vector<ThreadScratch<T>> scratches_;
  Buffer<Lanes<T>> lengths_;

 private:
  FLASHSOM_INLINE Winner find_winner(const Shard& shard, Index slot) const {
    RunningLeast<T> least(shard);
    const Lanes<T>* products = &products_[slot];
    const Lanes<T>* lengths = lengths_.data();
    for (Index place = shard.first, end = shard.end, block = block_; place < end; ++place) {
      least.offer(lengths[place] - products[place * block] * 2);
    }
    return least.winner();
  }

  FLASHSOM_INLINE void mend(const Shard& shard, const ThreadScratch<T>& scratch,
                            const GroupRange& moved, Index slot, Index count) {
    const Index block = block_;
    const T* between = &scratch.extras[slot * block];
    const T* row = scratch.rows[slot];
    const Lanes<T>* pulls = scratch.field.shares();
    Lanes<T>* lengths = lengths_.data();
    Lanes<T>* shares = shares_.data();
    const T** movers = movers_.data();
    Moves* moves = moves_.data();
    const Index first = shard.place_from(moved.begin);
    const Index end = shard.place_from(moved.end);
    const Index step = shard.step();
    Lanes<T>* products = products_.data() + first * block;
    for (Index place = first, group = shard.group_at(first); place < end;
         ++place, group += step, products += block) {
      const Lanes<T> h = pulls[group] * 1;
      if (!any(h > 0)) continue;
      const Lanes<T> rest = splat<T>(1) - h;
      // Lanes past the last unit have no pull, so their infinity stays.
      lengths[place] =
          rest * rest * lengths[place] + h * (rest * products[slot] * 2 + h * between[slot]);
      for (Index later = slot + 1; later < count; ++later) {
        products[later] = products[later] - (products[later] - between[later]) * h;
      }
      const Index at = place * block + moves[place].count++;
      shares[at] = {h.low, h.high};
      movers[at] = row;
    }
  }

  // Each step's share of a unit is its pull, less what the later steps took back.
  FLASHSOM_INLINE void catch_up(Index place) {
    const Index count = std::exchange(moves_[place].count, 0);
    if (count == 0) return;
    Lanes<T>* shares = &shares_[place * block_];
    Lanes<T> kept = splat<T>(1);
    for (Index at = count - 1; at >= 0; --at) {
      const Lanes<T> share = shares[at] * kept;
      shares[at] = {share.low, share.high};
      kept = kept - share;
    }
    move(place, kept, shares, &movers_[place * block_], count);
  }

  Buffer<Lanes<T>> products_;  // by place, then by step
  Buffer<Lanes<T>> shares_;    // for each place, the pulls of the steps that have moved it,
  Buffer<const T*> movers_;    // their rows,
  Buffer<Moves> moves_;        // and how many there are
};

template <class T>
class StreamedTable : public TableTrainer<T> {
 public:
  StreamedTable(const OnlineJob& job, Index block)
      : TableTrainer<T>(job, block, job.rows.view.features) {}

  void write(double* weights) override { this->units_.write(weights); }

 private:
  bool take(int worker, Index row, Index slot) override {
    ThreadScratch<T>& scratch = this->scratches_[worker];
    scratch.rows[slot] = &scratch.values[slot * this->stride_];
    return scratch.reader.read(row, &scratch.values[slot * this->stride_]);
  }
  void relate_rows(ThreadScratch<T>& scratch, Index count) override {
    for (Index a = 0; a < count; ++a) {
      for (Index b = a; b < count; ++b) {
        scratch.extras[a * this->block_ + b] =
            dot(scratch.rows[a], scratch.rows[b], this->features_);
      }
    }
  }
  void fill(const ThreadScratch<T>& scratch, Index place, Index count,
            Lanes<T>* products) override {
    dot_rows(this->units_.panel(place), this->features_, scratch.values.data(), this->stride_,
             count, products);
  }
  void move(Index place, const Lanes<T>& kept, const Lanes<T>* shares, const T* const* rows,
            Index count) override {
    this->lengths_[place] =
        this->units_.penalties()[place] +
        blend_rows(this->units_.panel(place), this->features_, kept, shares, rows, count);
  }
};

// Here a row or a unit is stored as its products with all n rows, then its share of each row, then
// its share of its own initial weights. Steps blend these just as they would blend features.
class WholeTable : public TableTrainer<double> {
 public:
  WholeTable(const OnlineJob& job, Index block)
      : TableTrainer(job, block, job.rows.view.count / 16),
        count_(job.rows.view.count),
        depth_(round_up(2 * count_ + 1, kBlock)),
        values_(Buffer<double>::zeros(round_up(count_, kBlock) * stride_)),
        stored_rows_(Buffer<double>::zeros(count_ * depth_)),
        stored_units_(units_.places() * depth_),
        takes_part_(count_) {
    FramedRows<double>& reader = scratches_.front().reader;
    for (Index row = 0; row < count_; ++row)
      takes_part_[row] = reader.read(row, &values_[row * stride_]);
    const auto cost = static_cast<double>(2 * count_ * features_);
    job.pool.split(count_, cost, [&](Index begin, Index end) {
      for (Index a = begin; a < end; ++a) {
        for (Index b = 0; b < count_; ++b) {
          stored_rows_[a * depth_ + b] =
              dot(&values_[a * stride_], &values_[b * stride_], features_);
        }
        stored_rows_[a * depth_ + count_ + a] = 1;
      }
    });
    job.pool.split(units_.places(), cost * kStep, [&](Index begin, Index end) {
      for (Index place = begin; place < end; ++place) {
        Doubles* stored = &stored_units_[place * depth_];
        dot_rows(units_.panel(place), features_, values_.data(), stride_, count_, stored);
        for (Index at = count_; at < depth_; ++at) stored[at] = splat(at == 2 * count_ ? 1.0 : 0.0);
      }
    });
  }

  void write(double* weights) override {
    std::vector<const double*> rows(count_);
    for (Index row = 0; row < count_; ++row) rows[row] = &values_[row * stride_];
    const auto cost = static_cast<double>(2 * kStep * (count_ + 16) * features_);
    job_.pool.split(units_.places(), cost, [&](Index begin, Index end) {
      Buffer<Doubles> panel(units_.depth());
      for (Index place = begin; place < end; ++place) {
        const Doubles* stored = &stored_units_[place * depth_];
        std::copy_n(units_.panel(place), panel.size(), panel.data());
        blend_rows(panel.data(), features_, stored[2 * count_], stored + count_, rows.data(),
                   count_);
        units_.write(place, panel.data(), weights);
      }
    });
  }

 private:
  bool take(int worker, Index row, Index slot) override {
    scratches_[worker].numbers[slot] = row;
    scratches_[worker].rows[slot] = &stored_rows_[row * depth_];
    return takes_part_[row];
  }
  void relate_rows(ThreadScratch<double>& scratch, Index count) override {
    for (Index a = 0; a < count; ++a) {
      for (Index b = a; b < count; ++b)
        scratch.extras[a * block_ + b] = scratch.rows[a][scratch.numbers[b]];
    }
  }
  void fill(const ThreadScratch<double>& scratch, Index place, Index count,
            Doubles* products) override {
    for (Index slot = 0; slot < count; ++slot) {
      products[slot] = stored_units_[place * depth_ + scratch.numbers[slot]] * 1;
    }
  }
  void move(Index place, const Doubles& kept, const Doubles* shares, const double* const* rows,
            Index count) override {
    blend_rows(&stored_units_[place * depth_], depth_, kept, shares, rows, count);
  }

  Index count_;
  Index depth_;
  Buffer<double> values_;
  Buffer<double> stored_rows_;
  Buffer<Doubles> stored_units_;
  std::vector<bool> takes_part_;
};

}  // namespace

std::unique_ptr<OnlineTrainer> table_trainer(const OnlineJob& job, Precision precision,
                                             Index block) {
  if (precision == Precision::kFloat32) return std::make_unique<StreamedTable<float>>(job, block);
  return std::make_unique<StreamedTable<double>>(job, block);
}

std::unique_ptr<OnlineTrainer> whole_table_trainer(const OnlineJob& job, Index block) {
  return std::make_unique<WholeTable>(job, block);
}

FLASHSOM_END_TARGET
