// A number in half precision, for the host's side of an operator's data.
#pragma once

#include "../../acl/acl.h"

#ifdef __cplusplus
namespace op {
struct fp16_t {
    uint16_t val = 0;

    fp16_t() = default;
    // As with the vendor's type, a `uint16_t` gives the bits and any other number the value.
    constexpr fp16_t(uint16_t bits) : val(bits) {}
    template <typename Number>
    fp16_t(const Number &value) : val(aclFloatToFloat16(static_cast<float>(value))) {}

    float toFloat() const { return aclFloat16ToFloat(val); }
    operator float() const { return toFloat(); }
};
}  // namespace op
#endif
