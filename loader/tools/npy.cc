#include "loader/tools/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string_view>

#include "loader/tools/elements.h"

namespace tenon::tools {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;
constexpr size_t kMaxRank = 64;

struct Dtype {
  std::string_view code;
  PJRT_Buffer_Type type;
};

constexpr Dtype kDtypes[] = {
    {"b1", PJRT_Buffer_Type_PRED}, {"i1", PJRT_Buffer_Type_S8},    {"i2", PJRT_Buffer_Type_S16},
    {"i4", PJRT_Buffer_Type_S32},  {"i8", PJRT_Buffer_Type_S64},   {"u1", PJRT_Buffer_Type_U8},
    {"u2", PJRT_Buffer_Type_U16},  {"u4", PJRT_Buffer_Type_U32},   {"u8", PJRT_Buffer_Type_U64},
    {"f2", PJRT_Buffer_Type_F16},  {"f4", PJRT_Buffer_Type_F32},   {"f8", PJRT_Buffer_Type_F64},
    {"c8", PJRT_Buffer_Type_C64},  {"c16", PJRT_Buffer_Type_C128}, {"V2", PJRT_Buffer_Type_BF16},
};

[[noreturn]] void Fail(const std::string& cause) {
  throw host::Error(PJRT_Error_Code_INVALID_ARGUMENT, cause);
}

struct Header {
  std::optional<std::string> descr;
  std::optional<bool> fortran_order;
  std::optional<std::vector<int64_t>> shape;
};

// Reads the header's Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderReader {
 public:
  explicit HeaderReader(std::string_view text) : rest_(text) {}

  Header Read() {
    Header header;
    Expect("{");
    ReadItems("}", [&] { ReadEntry(header); });
    if (!header.descr || !header.fortran_order || !header.shape) {
      Fail("the header lacks 'descr', 'fortran_order' or 'shape'");
    }
    return header;
  }

 private:
  void ReadEntry(Header& header) {
    const std::string key = ReadString();
    Expect(":");
    if (key == "descr") {
      if (Take("[")) Fail("the array has named fields; save each field as an array of its own");
      header.descr = ReadString();
    } else if (key == "fortran_order") {
      header.fortran_order = Take("True");
      if (!*header.fortran_order) Expect("False");
    } else if (key == "shape") {
      Expect("(");
      std::vector<int64_t>& shape = header.shape.emplace();
      ReadItems(")", [&] { shape.push_back(ReadDimension()); });
      if (shape.size() > kMaxRank)
        Fail("the array's rank is " + std::to_string(shape.size()) + "; the limit is 64");
    } else {
      Fail("the header has the unknown key '" + key + "'");
    }
  }

  // Items with commas between them, and perhaps one after the last.
  template <typename ReadItem>
  void ReadItems(std::string_view close, ReadItem read_item) {
    while (!Take(close)) {
      read_item();
      if (!Take(",")) return Expect(close);
    }
  }

  std::string ReadString() {
    const char quote = Take("\"") ? '"' : '\'';
    if (quote == '\'') Expect("'");
    const size_t end = rest_.find(quote);
    if (end == std::string_view::npos) Damaged("a closing quote");
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  int64_t ReadDimension() {
    int64_t dim = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), dim);
    if (error != std::errc()) Damaged("a dimension that fits in 64 bits");
    rest_.remove_prefix(end - rest_.data());
    Take("L");  // As Python 2 wrote long integers.
    return dim;
  }

  bool Take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Damaged(std::string(token));
  }

  [[noreturn]] void Damaged(const std::string& expected) const {
    Fail("the header is damaged: expected " + expected + " before \"" +
         std::string(rest_.substr(0, 16)) + "\"");
  }

  std::string_view rest_;
};

// The header's text, which the data follows.
std::string_view HeaderText(std::string_view file) {
  if (!file.starts_with(kMagic)) Fail("not an .npy file; write one with numpy.save");
  const auto take = [&](size_t count) {
    if (file.size() < count) Fail("the file ends inside its header");
    const std::string_view taken = file.substr(0, count);
    file.remove_prefix(count);
    return taken;
  };
  take(kMagic.size());
  const int format = static_cast<unsigned char>(take(2)[0]);
  if (format < 1 || format > 3)
    Fail("the file has format " + std::to_string(format) + "; formats 1 to 3 are known");
  const std::string_view size_bytes = take(format == 1 ? 2 : 4);
  uint32_t size = 0;
  std::memcpy(&size, size_bytes.data(), size_bytes.size());
  return take(size);
}

// `code` is a dtype without its byte order.
PJRT_Buffer_Type StoredType(const std::string& code, bool is_reinterpreted) {
  for (const Dtype& dtype : kDtypes) {
    if (dtype.code == code) return dtype.type;
  }
  if (code != "V1" && code != "f1") {
    Fail("the dtype '" + code +
         "' is not supported; use bool, an integer, float16 to float64, complex64 or complex128");
  }
  if (!is_reinterpreted)
    Fail("the file does not say which type its raw bytes have; name it, as in f8E4M3FN:FILE");
  return PJRT_Buffer_Type_U8;
}

void SwapBytes(host::Array& array) {
  const size_t size = PartSize(array.type);
  for (auto part = array.bytes.begin(); part != array.bytes.end(); part += size)
    std::reverse(part, part + size);
}

void ToRowMajor(host::Array& array) {
  if (array.bytes.empty()) return;
  const size_t size = host::ElementSize(array.type);
  std::vector<char> row_major(array.bytes.size());
  for (size_t from = 0; from < array.bytes.size() / size; ++from) {
    // The first axis is the last digit of `from`, and the first digit of `to`.
    size_t to = 0;
    size_t rest = from;
    for (int64_t dim : array.dims) {
      to = to * dim + rest % dim;
      rest /= dim;
    }
    std::memcpy(&row_major[to * size], &array.bytes[from * size], size);
  }
  array.bytes = std::move(row_major);
}

std::string DescrOf(PJRT_Buffer_Type type) {
  if (InfoOf(type).kind == Kind::kNone)
    Fail("an .npy file cannot hold the type " + std::string(InfoOf(type).name));
  for (const Dtype& dtype : kDtypes) {
    if (dtype.type == type)
      return std::string(host::ElementSize(type) == 1 ? "|" : "<").append(dtype.code);
  }
  return "|V1";
}

}  // namespace

host::Array ParseNpy(std::vector<char> file, std::optional<PJRT_Buffer_Type> as) {
  const std::string_view text = HeaderText({file.data(), file.size()});
  const Header header = HeaderReader(text).Read();
  file.erase(file.begin(), file.begin() + (text.data() + text.size() - file.data()));

  const std::string& descr = *header.descr;
  const std::string code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  host::Array array = {StoredType(code, as.has_value()), *header.shape, std::move(file)};
  array.CheckSize();
  if (descr.starts_with('>')) SwapBytes(array);
  if (*header.fortran_order) ToRowMajor(array);
  if (as && host::ElementSize(*as) != host::ElementSize(array.type)) {
    Fail("the dtype '" + code + "' and the type " + std::string(InfoOf(*as).name) +
         " differ in size");
  }
  array.type = as.value_or(array.type);
  if (array.type == PJRT_Buffer_Type_PRED) {
    for (char& element : array.bytes) element = element != 0;
  }
  return array;
}

std::string NpyHeader(const host::Array& array) {
  std::string text = "{'descr': '" + DescrOf(array.type) + "', 'fortran_order': False, 'shape': (";
  for (int64_t dim : array.dims) text += std::to_string(dim) + ", ";
  text += "), }";
  constexpr size_t kPrefixSize = kMagic.size() + 4;
  text.append(kHeaderAlignment - 1 - (kPrefixSize + text.size()) % kHeaderAlignment, ' ');
  text += '\n';
  const std::string version_and_size = {1, 0, static_cast<char>(text.size()),
                                        static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + version_and_size + text;
}

}  // namespace tenon::tools
