// CAF copies messages and wants to be able to serialise them. Inside one process a Parcel carries any value by pointer,
// and its receiver moves the value out.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <caf/allowed_unsafe_message_type.hpp>

namespace weir {

template <class T>
struct Parcel {
  std::shared_ptr<T> content;

  T take() const { return std::move(*content); }
};

template <class T>
Parcel<T> parcel(T value) {
  return {std::make_shared<T>(std::move(value))};
}

}  // namespace weir

template <class T>
struct caf::allowed_unsafe_message_type<weir::Parcel<T>> : std::true_type {};
