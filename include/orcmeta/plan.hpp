// Predicates, pruning and aggregates.
#ifndef ORCMETA_PLAN_HPP
#define ORCMETA_PLAN_HPP

#include "tail.hpp"

namespace orcmeta {

// Names a column. Text converts to a dotted path.
class ColumnKey {
 public:
  ColumnKey(std::string_view path) : ColumnKey(ORCMETA_KEY_PATH, 0, path) {}
  ColumnKey(const std::string& path) : ColumnKey(std::string_view(path)) {}
  ColumnKey(const char* path) : ColumnKey(std::string_view(path)) {}
  // A bare number is refused: say whether it is an id() or a position().
  ColumnKey(std::nullptr_t) = delete;

  static ColumnKey id(uint32_t id) { return {ORCMETA_KEY_ID, id, {}}; }
  static ColumnKey name(detail::Text name) { return {ORCMETA_KEY_NAME, 0, name}; }
  static ColumnKey position(uint32_t position) { return {ORCMETA_KEY_POSITION, position, {}}; }
  static ColumnKey name_or_position(detail::Text name, uint32_t position) {
    return {ORCMETA_KEY_NAME_OR_POSITION, position, name};
  }

  orcmeta_column_key get() const& noexcept { return {kind_, number_, bytes(text_)}; }
  void get() const&& = delete;

 private:
  ColumnKey(orcmeta_key kind, uint32_t number, std::string_view text)
      : kind_(kind), number_(number), text_(text) {}

  orcmeta_key kind_;
  uint32_t number_;
  std::string text_;
};

// A value in a predicate. Booleans, numbers and text convert to one. It keeps a copy of its text.
class Literal {
 public:
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Literal(T integer) noexcept : Literal(ORCMETA_LITERAL_KIND_INTEGER) {
    static_assert(sizeof(T) <= sizeof(int64_t), "use Literal::decimal");
    if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(int64_t)) {
      *this = decimal({integer, 0}, 0);
    } else {
      if (std::is_same_v<T, bool>) raw_.kind = ORCMETA_LITERAL_KIND_BOOLEAN;
      raw_.value.integer = integer;
    }
  }
  Literal(float real) noexcept : Literal(ORCMETA_LITERAL_KIND_FLOAT) { raw_.value.real = real; }
  Literal(double real) noexcept : Literal(ORCMETA_LITERAL_KIND_DOUBLE) { raw_.value.real = real; }
  Literal(std::string text) noexcept : Literal(ORCMETA_LITERAL_KIND_STRING) {
    text_ = std::move(text);
  }
  Literal(std::string_view text) : Literal(std::string(text)) {}
  Literal(const char* text) : Literal(std::string(text)) {}
  // SQL's NULL is null().
  Literal(std::nullptr_t) = delete;

  static Literal null() noexcept { return Literal(ORCMETA_LITERAL_KIND_NULL); }
  static Literal decimal(orcmeta_int128 unscaled, int32_t scale) noexcept {
    Literal made(ORCMETA_LITERAL_KIND_DECIMAL);
    made.raw_.value.decimal = unscaled;
    made.raw_.scale = scale;
    return made;
  }
  static Literal number(detail::Text text) {
    Literal made(text);
    made.raw_.kind = ORCMETA_LITERAL_KIND_NUMBER;
    return made;
  }
  static Literal date(int64_t days) noexcept {
    Literal made(days);
    made.raw_.kind = ORCMETA_LITERAL_KIND_DATE;
    return made;
  }
  static Literal timestamp(int64_t seconds, int64_t nanos = 0) noexcept {
    Literal made(ORCMETA_LITERAL_KIND_TIMESTAMP);
    made.raw_.value.time = {seconds, nanos};
    return made;
  }
  static Literal instant(int64_t seconds, int64_t nanos = 0) noexcept {
    Literal made = timestamp(seconds, nanos);
    made.raw_.kind = ORCMETA_LITERAL_KIND_INSTANT;
    return made;
  }

  orcmeta_literal get() const& noexcept {
    orcmeta_literal raw = raw_;
    if (!text_.empty()) raw.value.bytes = bytes(text_);
    return raw;
  }
  void get() const&& = delete;

 private:
  explicit Literal(orcmeta_literal_kind kind) noexcept : raw_{kind, 0, {}} {}

  orcmeta_literal raw_;
  std::string text_;
};

class Predicate : public Owner<orcmeta_predicate, orcmeta_predicate_free> {
 public:
  using Owner::Owner;

  static Result<Predicate> decode(detail::Text message) {
    return detail::make<Predicate>(orcmeta_predicate_decode, bytes(message));
  }
  Result<Buffer> encode() const { return detail::make<Buffer>(orcmeta_predicate_encode, get()); }
  size_t memory_bytes() const noexcept { return orcmeta_predicate_memory_bytes(get()); }
};

// Takes terms in postfix order: conditions first, then the operator that joins them. Each call
// copies its arguments. The first error is kept, and build() returns it.
class PredicateBuilder {
 public:
  using Self = PredicateBuilder;

  Self& equal(const ColumnKey& column, const Literal& value) {
    return push(ORCMETA_TERM_KIND_EQUAL, column, {value.get()});
  }
  Self& not_equal(const ColumnKey& column, const Literal& value) {
    return push(ORCMETA_TERM_KIND_NOT_EQUAL, column, {value.get()});
  }
  Self& less(const ColumnKey& column, const Literal& value) {
    return push(ORCMETA_TERM_KIND_LESS, column, {value.get()});
  }
  Self& less_or_equal(const ColumnKey& column, const Literal& value) {
    return push(ORCMETA_TERM_KIND_LESS_OR_EQUAL, column, {value.get()});
  }
  Self& greater(const ColumnKey& column, const Literal& value) {
    return push(ORCMETA_TERM_KIND_GREATER, column, {value.get()});
  }
  Self& greater_or_equal(const ColumnKey& column, const Literal& value) {
    return push(ORCMETA_TERM_KIND_GREATER_OR_EQUAL, column, {value.get()});
  }
  Self& between(const ColumnKey& column, const Literal& low, const Literal& high) {
    return push(ORCMETA_TERM_KIND_BETWEEN, column, {low.get(), high.get()});
  }
  Self& in(const ColumnKey& column, const std::vector<Literal>& values) {
    std::vector<orcmeta_literal> raw;
    raw.reserve(values.size());
    for (const Literal& value : values) raw.push_back(value.get());
    return push(ORCMETA_TERM_KIND_IN, column, raw);
  }
  // The same for long lists that are plain arrays already.
  Self& in_integers(const ColumnKey& column, Span<int64_t> values) {
    return push_in(orcmeta_predicate_push_in_integers, column, values);
  }
  Self& in_doubles(const ColumnKey& column, Span<double> values) {
    return push_in(orcmeta_predicate_push_in_doubles, column, values);
  }
  Self& in_strings(const ColumnKey& column, Span<orcmeta_bytes> values) {
    return push_in(orcmeta_predicate_push_in_strings, column, values);
  }
  Self& is_null(const ColumnKey& column) { return push(ORCMETA_TERM_KIND_IS_NULL, column, {}); }
  Self& is_not_null(const ColumnKey& column) { return is_null(column).negate(); }
  Self& starts_with(const ColumnKey& column, detail::Text prefix) {
    const Literal value(prefix);
    return push(ORCMETA_TERM_KIND_STARTS_WITH, column, {value.get()});
  }
  Self& unknown() { return join(ORCMETA_TERM_KIND_UNKNOWN, 0); }
  Self& all_of(uint32_t operands) { return join(ORCMETA_TERM_KIND_AND, operands); }
  Self& any_of(uint32_t operands) { return join(ORCMETA_TERM_KIND_OR, operands); }
  Self& negate() { return join(ORCMETA_TERM_KIND_NOT, 0); }
  // Some element passes the condition before it, which names a column such as "tags._elem".
  Self& any_element() { return join(ORCMETA_TERM_KIND_ANY_ELEMENT, 0); }

  Self& push(const orcmeta_term& term) {
    if (outcome_)
      outcome_ = detail::call(orcmeta_predicate_push, predicate_.get(), &term, size_t{1});
    return *this;
  }
  Self& absent_columns_are_null(bool value = true) {
    if (outcome_)
      outcome_ =
          detail::call(orcmeta_predicate_set_absent_columns_are_null, predicate_.get(), value);
    return *this;
  }

  // Gives the predicate, and leaves the builder empty for another. Conditions that no operator has
  // joined are an error.
  Result<Predicate> build() {
    Self done = std::exchange(*this, Self());
    if (done.outcome_) done.outcome_ = detail::call(orcmeta_predicate_check, done.predicate_.get());
    if (!done.outcome_) return std::move(done.outcome_).error();
    return std::move(done.predicate_);
  }

 private:
  Self& push(orcmeta_term_kind kind, const ColumnKey& column, Span<orcmeta_literal> values) {
    return push({kind, 0, column.get(), values.data(), values.size(), {}});
  }
  template <class Function, class T>
  Self& push_in(Function function, const ColumnKey& column, Span<T> values) {
    const orcmeta_column_key key = column.get();
    if (outcome_)
      outcome_ = detail::call(function, predicate_.get(), &key, values.data(), values.size());
    return *this;
  }
  Self& join(orcmeta_term_kind kind, uint32_t operands) {
    return push({kind, operands, {}, nullptr, 0, {}});
  }

  Predicate predicate_{orcmeta_predicate_new()};
  Result<> outcome_;
};

class Pruning : public Owner<orcmeta_pruning, orcmeta_pruning_free> {
 public:
  using Owner::Owner;

  static Result<Pruning> decode(detail::Text message) {
    return detail::make<Pruning>(orcmeta_pruning_decode, bytes(message));
  }
  Result<Buffer> encode() const { return detail::make<Buffer>(orcmeta_pruning_encode, get()); }
  size_t memory_bytes() const noexcept { return orcmeta_pruning_memory_bytes(get()); }

  // The stripes that may hold a matching row.
  Span<uint64_t> stripes() const& noexcept {
    auto all = contents();
    return {all.kept, all.kept_count};
  }
  void stripes() const&& = delete;
  // Empty unless this came from explain().
  Span<orcmeta_finding> findings() const& noexcept {
    auto all = contents();
    return {all.findings, all.finding_count};
  }
  void findings() const&& = delete;
  // Of the whole file, kept or not.
  uint64_t stripe_count() const noexcept { return contents().file_stripe_count; }
  bool ruled_out_by_file() const noexcept { return contents().ruled_out_by_file; }

 private:
  orcmeta_pruning_info contents() const noexcept {
    return detail::or_zero(orcmeta_pruning_get_info, get());
  }
};

inline Result<Pruning> prune(const Tail& tail, const Predicate& predicate) {
  return detail::make<Pruning>(orcmeta_tail_prune, tail.get(), predicate.get());
}

inline Result<Pruning> explain(const Tail& tail, const Predicate& predicate) {
  return detail::make<Pruning>(orcmeta_tail_explain, tail.get(), predicate.get());
}

class Answer : public Owner<orcmeta_answer, orcmeta_answer_free> {
 public:
  using Owner::Owner;

  static Result<Answer> decode(detail::Text message) {
    return detail::make<Answer>(orcmeta_answer_decode, bytes(message));
  }
  Result<Buffer> encode() const { return detail::make<Buffer>(orcmeta_answer_encode, get()); }

  // A string's bytes point into the answer.
  orcmeta_literal literal() const& noexcept {
    return detail::or_zero(orcmeta_answer_literal, get());
  }
  void literal() const&& = delete;
};

inline Result<uint64_t> count_rows(const Tail& tail) {
  return detail::fetch<uint64_t>(orcmeta_tail_count_rows, tail.get());
}

inline Result<Answer> aggregate(const Tail& tail, orcmeta_aggregate function,
                                const ColumnKey& column) {
  const orcmeta_column_key key = column.get();
  return detail::make<Answer>(orcmeta_tail_aggregate, tail.get(), function, &key);
}

}  // namespace orcmeta

#endif  // ORCMETA_PLAN_HPP
