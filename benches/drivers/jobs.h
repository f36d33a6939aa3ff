/* Jobs a to d on an open tail, through orcmeta.h alone. Each returns its CHECK. */
#ifndef ORCMETA_BENCH_JOBS_H
#define ORCMETA_BENCH_JOBS_H

#include <orcmeta.h>
#include <stdio.h>
#include <stdlib.h>

enum { PAGE = 256 };

static orcmeta_error* error;

static void must(orcmeta_status status) {
  if (status == ORCMETA_OK) return;
  fprintf(stderr, "%s\n", orcmeta_error_message(error));
  exit(1);
}

static uint64_t walk_schema(const orcmeta_tail* tail) {
  orcmeta_summary summary;
  orcmeta_schema* schema;
  orcmeta_column page[PAGE];
  size_t count;
  must(orcmeta_tail_summary(tail, &summary, &error));
  must(orcmeta_tail_schema(tail, &schema, &error));
  uint64_t check = summary.rows;
  for (uint32_t start = 0; start < summary.column_count; start += PAGE) {
    must(orcmeta_schema_columns(schema, start, page, PAGE, &count, &error));
    for (size_t i = 0; i < count; ++i) check += page[i].name.length;
  }
  orcmeta_schema_free(schema);
  return check;
}

static uint64_t list_stripes(const orcmeta_tail* tail) {
  orcmeta_stripe page[PAGE];
  uint64_t check = 0;
  size_t count = PAGE;
  for (uint64_t start = 0; count == PAGE; start += PAGE) {
    must(orcmeta_tail_stripes(tail, start, page, PAGE, &count, &error));
    for (const orcmeta_stripe* s = page; s < page + count; ++s) {
      check += s->offset + s->index_length + s->data_length + s->footer_length + s->rows;
    }
  }
  return check;
}

static uint64_t fold_statistics(const orcmeta_tail* tail, const uint32_t* chosen) {
  orcmeta_statistics* statistics;
  orcmeta_column_statistics page[PAGE];
  uint64_t check = 0;
  size_t count = PAGE;
  must(orcmeta_tail_stripe_statistics(tail, chosen, chosen ? 1 : ORCMETA_ALL_COLUMNS, 0, UINT64_MAX,
                                      &statistics, &error));
  for (uint32_t start = 0; count == PAGE; start += PAGE) {
    must(orcmeta_statistics_columns(statistics, start, page, PAGE, &count, &error));
    for (const orcmeta_column_statistics* c = page; c < page + count; ++c) {
      for (size_t i = 0; !chosen && i < c->length; ++i) check += c->counts[i];
      for (size_t i = 0; c->kind == ORCMETA_VALUE_KIND_INTEGER && i < c->length; ++i) {
        if (c->marks[i].min != ORCMETA_MARK_EXACT) continue;
        check += (uint64_t)c->min.integers[i] + (uint64_t)c->max.integers[i];
      }
    }
  }
  orcmeta_statistics_free(statistics);
  return check;
}

#endif /* ORCMETA_BENCH_JOBS_H */
