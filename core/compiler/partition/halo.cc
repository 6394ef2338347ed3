#include "core/compiler/partition/halo.h"

#include <algorithm>
#include <vector>

namespace tenon::partition {
namespace {

// What one device holds of the window of another, or of its own.
struct Piece {
  Route route;
  Range range;  // In the whole axis.
};

// The pieces that travel in one collective_permute.
struct Round {
  bool ascends;
  std::vector<Piece> pieces;
};

// For each position. One that has no entry will not use the result.
using Starts = std::vector<std::optional<int64_t>>;

class Fetcher {
 public:
  Fetcher(DeviceOps& emit, const HeldAxis& held, const Windows& windows)
      : emit_(emit),
        held_(held),
        windows_(windows),
        positions_(SizeOf(windows.digits)),
        tile_(emit.Size(held.value, held.axis)) {}

  ValueId Run(std::optional<ValueId> fill) {
    Starts own(positions_);
    for (int64_t position = 0; position < positions_; ++position) {
      for (const Piece& piece : PiecesOf(position)) {
        if (piece.route.source != position) {
          Schedule(piece);
        } else {
          own[position] = windows_.starts[position] - TileStart(position);
        }
      }
    }
    ValueId window = Cut(held_.value, own, windows_.length);
    for (const Round& round : rounds_) window = Receive(round, window);
    if (!fill) return window;
    return Overlay(window, std::vector<Range>(positions_, held_.wanted), *fill);
  }

 private:
  int64_t TileStart(int64_t position) const { return held_.is_divided ? position * tile_ : 0; }

  std::vector<Piece> PiecesOf(int64_t target) const {
    const int64_t start = windows_.starts[target];
    const int64_t end = std::min(start + windows_.length, held_.wanted.end);
    std::vector<Piece> pieces;
    for (int64_t begin = std::max(start, held_.wanted.begin); begin < end;) {
      const int64_t source = held_.is_divided ? begin / tile_ : target;
      pieces.push_back({{source, target}, {begin, std::min(end, TileStart(source) + tile_)}});
      begin = pieces.back().range.end;
    }
    return pieces;
  }

  // Each direction has its own rounds, so the halos of one side share their offsets.
  void Schedule(const Piece& piece) {
    const bool ascends = piece.route.source < piece.route.target;
    const auto clashes = [&](const Piece& other) {
      return other.route.source == piece.route.source || other.route.target == piece.route.target;
    };
    const auto has_room = [&](const Round& round) {
      return round.ascends == ascends && std::ranges::none_of(round.pieces, clashes);
    };
    auto round = std::ranges::find_if(rounds_, has_room);
    if (round == rounds_.end()) round = rounds_.insert(round, {ascends});
    round->pieces.push_back(piece);
  }

  // Each position's `length` elements of `value`, which is padded as far as they need.
  ValueId Cut(ValueId value, const Starts& starts, int64_t length) {
    const Shape shape = emit_.ShapeOf(value);
    const auto given =
        std::ranges::find_if(starts, [](const auto& start) { return start.has_value(); });
    if (given == starts.end()) return emit_.Zeros(Resized(shape, held_.axis, length));
    Dims all;
    for (const std::optional<int64_t>& start : starts) all.push_back(start.value_or(**given));
    const int64_t low = std::max<int64_t>(-std::ranges::min(all), 0);
    const int64_t high =
        std::max<int64_t>(std::ranges::max(all) + length - shape.dims[held_.axis], 0);
    const ValueId padded = emit_.Pad(value, emit_.Zeros({shape.type}), held_.axis, low, high);
    const ValueId start =
        emit_.OwnIndex(windows_.digits, [&](int64_t position) { return all[position] + low; });
    return emit_.DynamicSlice(padded, held_.axis, start, length);
  }

  // `window` in each position's range of the whole axis, and `otherwise` elsewhere.
  ValueId Overlay(ValueId window, std::vector<Range> ranges, ValueId otherwise) {
    bool covers_all = true;
    for (int64_t position = 0; position < positions_; ++position) {
      Range& range = ranges[position];
      const int64_t start = windows_.starts[position];
      range.begin = std::clamp<int64_t>(range.begin - start, 0, windows_.length);
      range.end = std::clamp<int64_t>(range.end - start, 0, windows_.length);
      covers_all &= range.size() == windows_.length;
    }
    if (covers_all) return window;
    const auto own = [&](int64_t Range::* bound) {
      return emit_.OwnIndex(windows_.digits,
                            [&](int64_t position) { return ranges[position].*bound; });
    };
    const ValueId begin = own(&Range::begin);
    const ValueId end = own(&Range::end);
    const ValueId is_inside = emit_.Within(emit_.ShapeOf(window).dims, held_.axis, begin, end);
    return emit_.Select(is_inside, window, otherwise);
  }

  // All the messages of a round are as long as its longest piece.
  ValueId Receive(const Round& round, ValueId window) {
    int64_t length = 0;
    for (const Piece& piece : round.pieces) length = std::max(length, piece.range.size());
    std::vector<Route> routes;
    Starts in_tile(positions_);
    Starts in_message(positions_);
    std::vector<Range> ranges(positions_);
    for (const auto& [route, range] : round.pieces) {
      const int64_t first = std::min(range.begin, TileStart(route.source) + tile_ - length);
      routes.push_back(route);
      in_tile[route.source] = first - TileStart(route.source);
      in_message[route.target] = windows_.starts[route.target] - first;
      ranges[route.target] = range;
    }
    const ValueId message = emit_.Send(Cut(held_.value, in_tile, length), windows_.digits, routes);
    return Overlay(Cut(message, in_message, windows_.length), std::move(ranges), window);
  }

  DeviceOps& emit_;
  const HeldAxis& held_;
  const Windows& windows_;
  const int64_t positions_;
  const int64_t tile_;
  std::vector<Round> rounds_;
};

}  // namespace

Windows EvenlySpaced(const Digits& digits, int64_t first, int64_t step, int64_t length) {
  Windows windows{digits, Dims(SizeOf(digits)), length};
  for (int64_t i = 0; i < std::ssize(windows.starts); ++i) windows.starts[i] = first + step * i;
  return windows;
}

ValueId Fetch(DeviceOps& emit, const HeldAxis& held, const Windows& windows,
              std::optional<ValueId> fill) {
  return Fetcher(emit, held, windows).Run(fill);
}

ValueId Retile(DeviceOps& emit, ValueId value, int axis, int64_t size, const Digits& digits,
               int64_t length) {
  if (emit.Size(value, axis) == length) return value;
  return Fetch(emit, {value, axis, {0, size}, /*is_divided=*/true},
               EvenlySpaced(digits, 0, length, length));
}

ValueId FillPadding(DeviceOps& emit, ValueId tile, int axis, const Digits& digits, int64_t size,
                    ValueId fill) {
  if (size % SizeOf(digits) == 0) return tile;
  const int64_t length = emit.Size(tile, axis);
  return Fetch(emit, {tile, axis, {0, size}, /*is_divided=*/true},
               EvenlySpaced(digits, 0, length, length), fill);
}

}  // namespace tenon::partition
