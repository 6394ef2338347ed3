// A change to a text program that tends to leave it valid.
#pragma once

#include <random>
#include <string>

namespace tenon::fuzz {

// Replaces a number, an element type or an op's name, either everywhere or in one place.
std::string ReplaceWord(const std::string& text, std::minstd_rand& random);

}  // namespace tenon::fuzz
