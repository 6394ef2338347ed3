// What the kinds of matrix product share.
#pragma once

#include "core/compiler/lower/scope.h"

namespace tenon::lower {

// The type in which the products of the site's operands are formed and summed.
ElementType SumType(const Site& site);

// One operand of a dot_general.
struct DotSide {
  const Array& array;
  Dims batch_axes;
  Dims reduced_axes;

  int FreeCount() const { return array.rank() - batch_axes.size() - reduced_axes.size(); }

  // Its free axes are the result's from `first_free` on.
  Index At(const Index& kept, const Index& reduced, int first_free) const {
    Index index(array.rank());
    for (int i = 0; i < batch_axes.size(); ++i) index[batch_axes[i]] = kept[i];
    for (int i = 0; i < reduced_axes.size(); ++i) index[reduced_axes[i]] = reduced[i];
    for (Scalar& position : index) {
      if (position.is_null()) position = kept[first_free++];
    }
    return index;
  }
};

}  // namespace tenon::lower
