// Results, owners, buffers and sources: what the other C++ headers are built from.
//
// A call that can fail returns a Result. Test it and read error(), or call value(), which throws
// orcmeta::Exception on failure; without exceptions it prints the message and aborts. A call that
// could fail only on an empty owner returns its value, which is then zero.
//
// Owners move and do not copy; a moved-from one is empty. Threads may share one for its const
// calls. A call whose result points into its owner does not compile on a temporary one: name the
// owner first. Text comes as a std::string, and a message as a Buffer, which is not copied.
// Passing 0 or nullptr where text is expected does not compile.
#ifndef ORCMETA_BASE_HPP
#define ORCMETA_BASE_HPP

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "../orcmeta.h"

namespace orcmeta {

// As the most items to take: all the rest.
inline constexpr uint64_t kAll = UINT64_MAX;

// A move-only owner of a C handle.
template <class Handle, void (*Free)(Handle*)>
class Owner {
 public:
  using handle_type = Handle;

  Owner() noexcept = default;
  explicit Owner(Handle* handle) noexcept : handle_(handle) {}

  Handle* get() noexcept { return handle_.get(); }
  const Handle* get() const noexcept { return handle_.get(); }
  [[nodiscard]] Handle* release() noexcept { return handle_.release(); }
  explicit operator bool() const noexcept { return handle_ != nullptr; }

 private:
  struct Deleter {
    void operator()(Handle* handle) const noexcept { Free(handle); }
  };
  std::unique_ptr<Handle, Deleter> handle_;
};

class Error : public Owner<orcmeta_error, orcmeta_error_free> {
 public:
  using Owner::Owner;
  // A failure of your own, for a callback to return.
  Error(orcmeta_status status, const std::string& message) noexcept
      : Owner(orcmeta_error_new(status, message.c_str())) {}

  orcmeta_status status() const noexcept { return orcmeta_error_status(get()); }
  // Valid as long as this error is. Like what(), it may be called on a temporary.
  const char* message() const noexcept { return orcmeta_error_message(get()); }
  // The size to call again with, if a page or buffer was too small; otherwise 0.
  size_t needed_bytes() const noexcept { return orcmeta_error_needed_bytes(get()); }
};

class Exception : public std::runtime_error {
 public:
  explicit Exception(const Error& error)
      : runtime_error(error.message()), status_(error.status()) {}
  orcmeta_status status() const noexcept { return status_; }

 private:
  orcmeta_status status_;
};

template <class T = void>
class Result;

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() noexcept = default;
  Result(Error error) noexcept : error_(std::move(error)) {}

  bool ok() const noexcept { return !error_; }
  explicit operator bool() const noexcept { return ok(); }
  orcmeta_status status() const noexcept { return ok() ? ORCMETA_OK : error_.status(); }
  const Error& error() const& noexcept { return error_; }
  Error error() && noexcept { return std::move(error_); }

  void value() const {
    if (ok()) return;
#ifdef __cpp_exceptions
    throw Exception(error_);
#else
    std::fprintf(stderr, "orcmeta: %s\n", error_.message());
    std::abort();
#endif
  }

 private:
  Error error_;
};

template <class T>
class [[nodiscard]] Result : private Result<void> {
  using Outcome = Result<void>;

 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) noexcept : Outcome(std::move(error)) {}

  using Outcome::error;
  using Outcome::ok;
  using Outcome::status;
  using Outcome::operator bool;

  T& value() & { return Outcome::value(), *value_; }
  const T& value() const& { return Outcome::value(), *value_; }
  T value() && { return Outcome::value(), std::move(*value_); }
  T* operator->() & { return &value(); }
  const T* operator->() const& { return &value(); }
  // What a temporary lends would dangle; value() knows which calls are safe on one.
  void operator->() const&& = delete;

 private:
  std::optional<T> value_;
};

namespace detail {

// An allocator that leaves new plain values as they are.
template <class T>
struct Uncleared : std::allocator<T> {
  template <class U>
  struct rebind {
    using other = Uncleared<U>;
  };
  Uncleared() noexcept = default;
  template <class U>
  Uncleared(const Uncleared<U>&) noexcept {}

  template <class U>
  void construct(U* place) noexcept {
    ::new (static_cast<void*>(place)) U;
  }
};

}  // namespace detail

// The items that a call gives: a std::vector that is not cleared before the library fills it. So
// resize() does not zero what it adds, unless it is given a value.
template <class T>
using Vector = std::vector<T, detail::Uncleared<T>>;

// Borrowed, contiguous values. One made of a list or a temporary vector is fit only as an argument.
template <class T>
class Span {
 public:
  Span() noexcept = default;
  Span(const T* data, size_t size) noexcept : data_(data), size_(size) {}
  template <class Allocator>
  Span(const std::vector<T, Allocator>& values) noexcept : Span(values.data(), values.size()) {}
  Span(std::initializer_list<T> values) noexcept : Span(values.begin(), values.size()) {}

  const T* data() const noexcept { return data_; }
  size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  const T* begin() const noexcept { return data_; }
  const T* end() const noexcept { return data_ + size_; }
  const T& operator[](size_t index) const noexcept { return data_[index]; }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

namespace detail {

// A std::string_view parameter that refuses 0 and nullptr. The standard one takes them for a null
// string and crashes.
class Text : public std::string_view {
 public:
  using std::string_view::basic_string_view;
  Text() = default;
  Text(std::nullptr_t) = delete;
  template <class T, std::enable_if_t<std::is_class_v<std::remove_reference_t<T>> &&
                                          std::is_convertible_v<T, std::string_view>,
                                      int> = 0>
  Text(T&& text) : std::string_view(std::forward<T>(text)) {}
};

// A deleted overload with this parameter makes a std::string parameter refuse 0 and nullptr. With
// std::nullptr_t in its place, the overload would also capture an empty `{}`.
struct NullText {
  NullText(std::nullptr_t);
};

}  // namespace detail

inline std::string_view view(orcmeta_bytes bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data), bytes.length};
}

inline orcmeta_bytes bytes(detail::Text text) noexcept {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

namespace detail {

// Calls function(arguments..., &error).
template <class Function, class... Arguments>
Result<> call(Function function, Arguments... arguments) noexcept {
  orcmeta_error* error = nullptr;
  function(arguments..., &error);
  return Error(error);
}

// Calls function(arguments..., &out, &error) and makes a T of `out`, whose C type is Raw.
template <class T, class Raw = T, class Function, class... Arguments>
Result<T> fetch(Function function, Arguments... arguments) {
  Raw out{};
  if (auto done = call(function, arguments..., &out); !done) return std::move(done).error();
  if constexpr (std::is_same_v<Raw, orcmeta_bytes>) {
    return T(view(out));
  } else {
    return T(out);
  }
}

// Calls function(arguments..., &handle, &error) and wraps the handle in the owner T.
template <class T, class Function, class... Arguments>
Result<T> make(Function function, Arguments... arguments) {
  return fetch<T, typename T::handle_type*>(function, arguments...);
}

// Calls function(handle, &out, NULL), which fails only for a NULL handle.
template <class T, class Handle>
T or_zero(orcmeta_status (*function)(const Handle*, T*, orcmeta_error**),
          const Handle* handle) noexcept {
  T out{};
  function(handle, &out, nullptr);
  return out;
}

// At most `max` of `total` items, from function(arguments..., start, array, capacity, &count,
// &error).
template <class T, class Function, class... Arguments>
Result<Vector<T>> page(uint64_t start, uint64_t max, uint64_t total, Function function,
                       Arguments... arguments) {
  Vector<T> values(std::min(max, total - std::min(start, total)));
  auto count = fetch<size_t>(function, arguments..., start, values.data(), values.size());
  if (!count) return std::move(count).error();
  values.resize(count.value());
  return values;
}

// Runs a caller's function for a C callback, where throwing counts as ORCMETA_IO.
template <class Function>
int32_t shielded(Function function) noexcept {
#ifdef __cpp_exceptions
  try {
    return function();
  } catch (...) {
    return ORCMETA_IO;
  }
#else
  return function();
#endif
}

// Runs a caller's function for a C callback that has an `out_error`. The function returns nothing,
// a status, an Error or a Result<>. The message of an error or an exception is passed on.
template <class Function>
int32_t reported(orcmeta_error** out_error, Function function) noexcept {
  auto run = [&]() -> int32_t {
    using Returned = decltype(function());
    if constexpr (std::is_void_v<Returned>) {
      return function(), ORCMETA_OK;
    } else if constexpr (std::is_convertible_v<Returned, int32_t>) {
      return function();
    } else {
      *out_error = Result<>(function()).error().release();
      return orcmeta_error_status(*out_error);
    }
  };
#ifdef __cpp_exceptions
  return shielded([&]() -> int32_t {
    try {
      return run();
    } catch (const std::exception& thrown) {
      *out_error = orcmeta_error_new(ORCMETA_IO, thrown.what());
      return ORCMETA_IO;
    }
  });
#else
  return run();
#endif
}

// The orcmeta_release of a context that was made with `new T`.
template <class T>
void destroy(void* context) noexcept {
  delete static_cast<T*>(context);
}

// Options of any kind. Default-constructed ones are the defaults, and allocate nothing.
template <class Handle, class Setting, auto New, auto Set, void (*Free)(Handle*)>
class Settings : public Owner<Handle, Free> {
 public:
  using Owner<Handle, Free>::Owner;

  Result<> set(Setting setting, uint64_t value) { return call(Set, made(), setting, value); }

 protected:
  Handle* made() {
    if (!*this) *this = Settings(New());
    return this->get();
  }
};

}  // namespace detail

// Checks that the loaded library serves programs built against this header.
inline Result<> check_version() noexcept {
  return detail::call(orcmeta_version_check, uint32_t{ORCMETA_VERSION_MAJOR},
                      uint32_t{ORCMETA_VERSION_MINOR});
}

// Bytes that the library made. view() lends them and str() copies them.
class Buffer : public Owner<orcmeta_buffer, orcmeta_buffer_free> {
 public:
  using Owner::Owner;
  std::string_view view() const& noexcept { return orcmeta::view(orcmeta_buffer_bytes(get())); }
  void view() const&& = delete;
  std::string str() const { return std::string(view()); }
  size_t size() const noexcept { return view().size(); }
  bool empty() const noexcept { return size() == 0; }
};

namespace detail {

// Calls function(arguments..., &buffer, &error) and copies the buffer into a string.
template <class Function, class... Arguments>
Result<std::string> text(Function function, Arguments... arguments) {
  auto buffer = make<Buffer>(function, arguments...);
  if (!buffer) return std::move(buffer).error();
  return buffer->str();
}

}  // namespace detail

class Source : public Owner<orcmeta_source, orcmeta_source_free> {
 public:
  using Owner::Owner;

  static Result<Source> from_path(const std::string& path) {
    return detail::make<Source>(orcmeta_source_from_path, path.c_str());
  }
  static void from_path(detail::NullText) = delete;

  // Takes the string over; move it in to avoid a copy.
  static Result<Source> from_buffer(std::string content) {
    auto* held = new std::string(std::move(content));
    return detail::make<Source>(orcmeta_source_from_buffer, bytes(*held),
                                detail::destroy<std::string>, held);
  }
  static void from_buffer(detail::NullText) = delete;

  // Uses `content` in place. It must outlive everything made from the source.
  static Result<Source> borrowing(detail::Text content) {
    return detail::make<Source>(orcmeta_source_from_buffer, bytes(content), +[](void*) {}, nullptr);
  }
  template <class Temporary, std::enable_if_t<std::is_same_v<Temporary, std::string>, int> = 0>
  static void borrowing(Temporary&&) = delete;

  // `read_at(offset, buffer, length)` returns an orcmeta_status, or a Result<> whose Error has your
  // own message. Throwing counts as ORCMETA_IO, with the message of what().
  // Whatever it captures by reference must outlive everything made from the source, a cache's tails
  // included. Threads that share those call it at once.
  template <class ReadAt>
  static Result<Source> from_callback(uint64_t length, ReadAt read_at) {
    orcmeta_read forward = [](void* context, uint64_t offset, uint8_t* buffer, size_t size,
                              orcmeta_error** error) {
      return detail::reported(
          error, [&] { return (*static_cast<ReadAt*>(context))(offset, buffer, size); });
    };
    return detail::make<Source>(orcmeta_source_from_reader, length, forward,
                                detail::destroy<ReadAt>, new ReadAt(std::move(read_at)));
  }
};

}  // namespace orcmeta

#endif  // ORCMETA_BASE_HPP
