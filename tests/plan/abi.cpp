// Usage: abi tests/data/codec_none.orc. Every kind of term, column and literal, through plan.hpp.
#undef NDEBUG
#include <cassert>
#include <orcmeta.hpp>

using namespace orcmeta;
using Stripes = std::vector<uint64_t>;

int main(int, char** argv) {
  auto tail = Tail::open(argv[1]).value();
  PredicateBuilder b;
  auto kept = [&](PredicateBuilder& terms) {
    const auto sent = terms.build().value().encode().value();
    auto message = prune(tail, Predicate::decode(sent.view()).value()).value().encode().value();
    auto pruning = Pruning::decode(message.view()).value();
    assert(pruning.stripe_count() == 4 && pruning.memory_bytes() > 0);
    return Stripes(pruning.stripes().begin(), pruning.stripes().end());
  };

  // Stripe s holds i32 = 1000s to 1000s + 99, and only stripe 2 has nulls.
  assert(kept(b) == (Stripes{0, 1, 2, 3}));
  assert(kept(b.equal("i32", 1000)) == Stripes{1});
  assert(kept(b.not_equal(ColumnKey::id(4), 1000.0).negate()) == Stripes{1});
  assert(kept(b.less(ColumnKey::name("i32"), 1000.0f)) == Stripes{0});
  assert(kept(b.less_or_equal(ColumnKey::position(3), Literal::number("1e3"))) == (Stripes{0, 1}));
  assert(kept(b.greater(ColumnKey::name_or_position("i32", 0), uint64_t{2099})) == Stripes{3});
  assert(kept(b.greater_or_equal("i32", Literal::decimal({30990, 0}, 1))) == Stripes{3});
  assert(kept(b.less("i32", UINT64_MAX)).size() == 4);
  assert(kept(b.between("i32", 99, "1000")) == (Stripes{0, 1}));
  assert(kept(b.in("i32", {5, 3005, Literal::null()})) == (Stripes{0, 3}));
  // Literals and keys outlive the temporary strings that they were made of.
  std::vector<Literal> texts;
  for (int value : {5, 3005}) texts.push_back(std::string(40, '0') + std::to_string(value));
  const auto key = ColumnKey::name(std::string("i32"));
  assert(kept(b.in(key, texts)) == (Stripes{0, 3}));
  assert(kept(b.starts_with("text", "")).size() == 4);
  assert(kept(b.is_null("i32").unknown().all_of(2).equal("i32", 5).any_of(2)) == (Stripes{0, 2}));
  assert(kept(b.is_not_null("later").absent_columns_are_null()).empty());
  assert(kept(b.starts_with("text", "\x01")).empty());
  assert(kept(b.greater("flag", true)).empty());
  assert(kept(b.less("day", Literal::date(18628))) == Stripes{0});  // 2021-01-01
  assert(kept(b.less("day", Literal::timestamp(int64_t{18628} * 86400, 1))) == (Stripes{0, 1}));
  assert(kept(b.less("instant", Literal::instant(0))).empty());

  assert(b.all_of(1).unknown().build().status() == ORCMETA_INVALID_ARGUMENT);
  assert(b.less("at", Literal::timestamp(0, -1)).build().status() == ORCMETA_INVALID_ARGUMENT);
  assert(b.push({99, 0, {}, nullptr, 0, {}}).build().status() == ORCMETA_UNSUPPORTED);
  assert(b.push({ORCMETA_TERM_KIND_IS_NULL, 0, {}, nullptr, 0, {}}).build().status() ==
         ORCMETA_INVALID_ARGUMENT);
  const ColumnKey i32("i32");
  assert(b.push({ORCMETA_TERM_KIND_IN, 0, i32.get(), nullptr, 1, {}}).build().status() ==
         ORCMETA_INVALID_ARGUMENT);
  assert(b.unknown().unknown().build().status() == ORCMETA_INVALID_ARGUMENT);
  assert(prune(tail, b.less("at", Literal::instant(0)).build().value()).status() ==
         ORCMETA_AMBIGUOUS);
  assert(prune(tail, Predicate()).status() == ORCMETA_INVALID_ARGUMENT);
  assert(Pruning().stripe_count() == 0);

  // A batch that fails leaves no term behind.
  auto predicate = b.build().value();
  orcmeta_term batch[] = {{ORCMETA_TERM_KIND_OR, 0, {}, nullptr, 0, {}},
                          {ORCMETA_TERM_KIND_OR, 2, {}, nullptr, 0, {}}};
  assert(orcmeta_predicate_push(predicate.get(), batch, 2, nullptr) == ORCMETA_INVALID_ARGUMENT);
  assert(predicate.memory_bytes() < b.in("i32", texts).build().value().memory_bytes());
  auto explained = explain(tail, predicate).value();
  assert(explained.findings().size() == 4 && explained.findings()[3].stripe == 3);
  assert(explained.findings()[3].column == ORCMETA_NO_COLUMN &&
         explained.findings()[3].reason == ORCMETA_REASON_ALWAYS_TRUE);
  const std::string unknown = orcmeta_reason_text(0);
  assert(unknown == orcmeta_reason_text(999) &&
         unknown != orcmeta_reason_text(ORCMETA_REASON_NO_ROWS));

  auto message = aggregate(tail, ORCMETA_AGGREGATE_MAX, "i32").value().encode().value();
  auto largest = Answer::decode(message.view()).value();
  assert(largest.literal().kind == ORCMETA_LITERAL_KIND_INTEGER &&
         largest.literal().value.integer == 3099);
  auto price = aggregate(tail, ORCMETA_AGGREGATE_MAX, "price").value();
  assert(price.literal().kind == ORCMETA_LITERAL_KIND_DECIMAL && price.literal().scale == 2);
  assert(count_rows(tail).value() == 400);
  assert(aggregate(tail, ORCMETA_AGGREGATE_SUM, "f64").status() == ORCMETA_UNAVAILABLE);
  assert(aggregate(tail, static_cast<orcmeta_aggregate>(4), "i32").status() ==
         ORCMETA_INVALID_ARGUMENT);
}
