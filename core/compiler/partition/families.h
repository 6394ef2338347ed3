// The rules and writers of the ops that work along a divided axis, by the file that defines them.
#pragma once

#include "core/compiler/partition/rule_builder.h"
#include "core/compiler/partition/site.h"

namespace tenon::partition {

// movement.cc
void ConcatenateRule(RuleBuilder& b);
void DynamicSliceRule(RuleBuilder& b);
void DynamicUpdateSliceRule(RuleBuilder& b);
void ReshapeRule(RuleBuilder& b);
void ReverseRule(RuleBuilder& b);
void SliceRule(RuleBuilder& b);
Values WriteConcatenate(Site& site);
Values WriteDynamicSlice(Site& site);
Values WriteDynamicUpdateSlice(Site& site);
Values WriteReshape(Site& site);
Values WriteReverse(Site& site);
Values WriteSlice(Site& site);

// windows.cc
void ConvolutionRule(RuleBuilder& b);
void PadRule(RuleBuilder& b);
void ReduceWindowRule(RuleBuilder& b);
void SelectAndScatterRule(RuleBuilder& b);
Values WriteConvolution(Site& site);
Values WritePad(Site& site);
Values WriteReduceWindow(Site& site);
Values WriteSelectAndScatter(Site& site);

// lookups.cc
void GatherRule(RuleBuilder& b);
void ScatterRule(RuleBuilder& b);
Values WriteGather(Site& site);
Values WriteScatter(Site& site);
// Whether an array of the type can be the sum of one device's elements and the others' zeros.
bool HasZero(ElementType type);

// reductions.cc
void ReduceRule(RuleBuilder& b);
void TopKRule(RuleBuilder& b);
Values WriteReduce(Site& site);
Values WriteTopK(Site& site);
// For a reduce_window whose windows are the prefixes or the suffixes of `axis`.
Values WriteScan(Site& site, int axis);

}  // namespace tenon::partition
