// A product's factors as the words of a matrix unit.
#pragma once

#include <optional>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/matrix_units.h"
#include "core/compiler/target.h"

namespace tenon {

// An AMX tile has so many rows, of so many words.
inline constexpr int kAmxSide = 16;

ScalarType WordType(const MatrixUnit& unit);

// The first of the target's units that can hold both factors exactly, and that the product is large
// enough for.
std::optional<MatrixUnit> ChooseUnit(const Stage& product, const MatrixAxes& axes,
                                     const Target& target);

// The bits that store the factor `x` as a `type`, if it was widened from one or from less.
std::optional<Scalar> Narrowed(ElementType type, Scalar x);

// Makes each factor a word, and the last serial axis count words. Zeros fill the last ones up.
void PackInWords(Stage& product, const MatrixUnit& unit);

// Each fold's product as an i16, if a sum of so many `terms` of them fits one. Vectors then
// hold twice as many.
std::optional<Scalars> AsNarrowProducts(const Stage& stage, int terms);

// `sum` plus the products of the terms in two words, in ordinary instructions.
Scalar AddWordProduct(const MatrixUnit& unit, Scalar sum, Scalar row_word, Scalar column_word);

}  // namespace tenon
