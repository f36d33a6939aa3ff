/* The planner's jobs through orcmeta.h alone. benches/tables/planner.py describes them. */
#include <inttypes.h>
#include <orcmeta.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 256 };

static orcmeta_error* error;

static void must(orcmeta_status status) {
  if (status == ORCMETA_OK) return;
  fprintf(stderr, "%s\n", orcmeta_error_message(error));
  exit(1);
}

static uint64_t refresh_index(const orcmeta_table* table) {
  orcmeta_job* job;
  orcmeta_index_report* report;
  orcmeta_index_info info;
  must(orcmeta_table_refresh_index(table, NULL, &job, &error));
  must(orcmeta_job_run(job, NULL, NULL, &error));
  must(orcmeta_job_finish_index(job, &report, &error));
  must(orcmeta_index_report_get_info(report, &info, &error));
  orcmeta_index_report_free(report);
  orcmeta_job_free(job);
  return info.covered;
}

static orcmeta_query* query_of(const char* kind, const char* name, int64_t low, int64_t high) {
  const orcmeta_column_key column = {ORCMETA_KEY_PATH, 0, {(const uint8_t*)name, strlen(name)}};
  const orcmeta_literal ends[] = {{ORCMETA_LITERAL_KIND_INTEGER, 0, {.integer = low}},
                                  {ORCMETA_LITERAL_KIND_INTEGER, 0, {.integer = high}}};
  const orcmeta_term range = {ORCMETA_TERM_KIND_BETWEEN, 0, column, ends, 2, {0}};
  const orcmeta_term point = {ORCMETA_TERM_KIND_EQUAL, 0, column, ends, 1, {0}};
  orcmeta_predicate* predicate = orcmeta_predicate_new();
  orcmeta_query* query = orcmeta_query_new();
  must(orcmeta_predicate_push(predicate, low == high ? &point : &range, 1, &error));
  must(orcmeta_query_set_predicate(query, predicate, &error));
  orcmeta_predicate_free(predicate);
  if (strcmp(kind, "reads") == 0) must(orcmeta_query_set_columns(query, &column, 1, &error));
  if (strcmp(kind, "aggregate") == 0) {
    must(orcmeta_query_add_aggregate(query, ORCMETA_AGGREGATE_MAX, &column, &error));
  }
  return query;
}

static uint64_t planned_rows(const orcmeta_table* table, const orcmeta_query* query) {
  orcmeta_job* job;
  orcmeta_plan* plan;
  orcmeta_planned_file files[BATCH];
  uint64_t rows = 0;
  size_t count = BATCH;
  must(orcmeta_table_plan(table, query, &job, &error));
  must(orcmeta_job_run(job, NULL, NULL, &error));
  must(orcmeta_job_finish_plan(job, &plan, &error));
  for (uint64_t start = 0; count == BATCH; start += BATCH) {
    must(orcmeta_plan_files(plan, start, files, BATCH, &count, &error));
    for (size_t i = 0; i < count; ++i) rows += files[i].row_count;
  }
  orcmeta_plan_free(plan);
  orcmeta_job_free(job);
  return rows;
}

uint64_t run_job(const char* path, const char* job) {
  char kind[32], column[32];
  int64_t low, high;
  uint64_t check;
  if (sscanf(job, "%31[^,],%31[^,],%" SCNd64 ",%" SCNd64, kind, column, &low, &high) != 4) exit(2);
  orcmeta_table* table = orcmeta_table_new();
  must(orcmeta_table_add_path(table, path, &error));
  if (strcmp(kind, "index") == 0) {
    check = refresh_index(table);
  } else {
    orcmeta_query* query = query_of(kind, column, low, high);
    check = planned_rows(table, query);
    orcmeta_query_free(query);
  }
  orcmeta_table_free(table);
  return check;
}
