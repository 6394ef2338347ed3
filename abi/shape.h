// Element types, and the ways in which an array lies in memory.
#ifndef TENON_ABI_SHAPE_H_
#define TENON_ABI_SHAPE_H_

#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

// PRED is a boolean, S and U are signed and unsigned integers, F and BF are floats, and C is a pair
// of floats; the number counts bits. On the host, an element under 8 bits takes the low bits of a
// byte. A TOKEN has no data: it orders side effects.
typedef enum {
  PJRT_Buffer_Type_INVALID = 0,
  PJRT_Buffer_Type_PRED = 1,
  PJRT_Buffer_Type_S8 = 2,
  PJRT_Buffer_Type_S16 = 3,
  PJRT_Buffer_Type_S32 = 4,
  PJRT_Buffer_Type_S64 = 5,
  PJRT_Buffer_Type_U8 = 6,
  PJRT_Buffer_Type_U16 = 7,
  PJRT_Buffer_Type_U32 = 8,
  PJRT_Buffer_Type_U64 = 9,
  PJRT_Buffer_Type_F16 = 10,
  PJRT_Buffer_Type_F32 = 11,
  PJRT_Buffer_Type_F64 = 12,
  PJRT_Buffer_Type_BF16 = 13,
  PJRT_Buffer_Type_C64 = 14,
  PJRT_Buffer_Type_C128 = 15,
  PJRT_Buffer_Type_F8E5M2 = 16,
  PJRT_Buffer_Type_F8E4M3FN = 17,
  PJRT_Buffer_Type_F8E4M3B11FNUZ = 18,
  PJRT_Buffer_Type_F8E5M2FNUZ = 19,
  PJRT_Buffer_Type_F8E4M3FNUZ = 20,
  PJRT_Buffer_Type_S4 = 21,
  PJRT_Buffer_Type_U4 = 22,
  PJRT_Buffer_Type_TOKEN = 23,
  PJRT_Buffer_Type_S2 = 24,
  PJRT_Buffer_Type_U2 = 25,
  PJRT_Buffer_Type_F8E4M3 = 26,
  PJRT_Buffer_Type_F8E3M4 = 27,
  PJRT_Buffer_Type_F8E8M0FNU = 28,
  PJRT_Buffer_Type_F4E2M1FN = 29,
  PJRT_Buffer_Type_S1 = 30,
  PJRT_Buffer_Type_U1 = 31,
  PJRT_Buffer_Type_F6E2M3FN = 32,
  PJRT_Buffer_Type_F6E3M2FN = 33,
  PJRT_Buffer_Type_F8E5M3FNU = 34,
} PJRT_Buffer_Type;

// Which member of a PJRT_Buffer_MemoryLayout's union is in use.
typedef enum {
  PJRT_Buffer_MemoryLayout_Type_Tiled = 0,
  PJRT_Buffer_MemoryLayout_Type_Strides = 1,
} PJRT_Buffer_MemoryLayout_Type;

// A dense layout, given as an order of axes and any tiles.
typedef struct PJRT_Buffer_MemoryLayout_Tiled {
  size_t struct_size;
  PJRT_Extension_Base* extension_start;
  // The axis that varies fastest comes first: {1, 0} is a row-major matrix.
  const int64_t* minor_to_major;
  size_t minor_to_major_size;
  const int64_t* tile_dims;      // The dimensions of all tiles, end to end.
  const size_t* tile_dim_sizes;  // The rank of each tile.
  size_t num_tiles;
} PJRT_Buffer_MemoryLayout_Tiled;
PJRT_DEFINE_STRUCT_SIZE(PJRT_Buffer_MemoryLayout_Tiled, num_tiles);

// A layout given as the bytes between neighbours along each axis.
typedef struct PJRT_Buffer_MemoryLayout_Strides {
  size_t struct_size;
  PJRT_Extension_Base* extension_start;
  const int64_t* byte_strides;  // May be zero or negative.
  size_t num_byte_strides;
} PJRT_Buffer_MemoryLayout_Strides;
PJRT_DEFINE_STRUCT_SIZE(PJRT_Buffer_MemoryLayout_Strides, num_byte_strides);

// Where a layout is optional, null means the default. Tenon's is dense and row-major.
typedef struct PJRT_Buffer_MemoryLayout {
  size_t struct_size;
  PJRT_Extension_Base* extension_start;
  union {
    PJRT_Buffer_MemoryLayout_Tiled tiled;
    PJRT_Buffer_MemoryLayout_Strides strides;
  };
  PJRT_Buffer_MemoryLayout_Type type;
} PJRT_Buffer_MemoryLayout;
PJRT_DEFINE_STRUCT_SIZE(PJRT_Buffer_MemoryLayout, type);

// The dimensions and element type of an array.
typedef struct PJRT_ShapeSpec {
  size_t struct_size;
  PJRT_Extension_Base* extension_start;
  const int64_t* dims;
  size_t num_dims;
  PJRT_Buffer_Type element_type;
} PJRT_ShapeSpec;
PJRT_DEFINE_STRUCT_SIZE(PJRT_ShapeSpec, element_type);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENON_ABI_SHAPE_H_
