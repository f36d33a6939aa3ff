/* Jobs a to d through orcmeta.h alone, to show what the C++ header adds. */
#include "jobs.h"

static uint64_t one_column(const orcmeta_tail* tail) {
  orcmeta_schema* schema;
  orcmeta_column root;
  size_t count;
  must(orcmeta_tail_schema(tail, &schema, &error));
  must(orcmeta_schema_columns(schema, 0, &root, 1, &count, &error));
  orcmeta_schema_free(schema);
  const uint32_t chosen = root.child_count < 20 ? 10 : root.child_count / 20 * 10;
  return fold_statistics(tail, &chosen);
}

uint64_t run_job(const char* path, const char* job) {
  orcmeta_options* options = NULL;
  orcmeta_tail* tail;
  if (job[1] == '2') {
    options = orcmeta_options_new();
    must(orcmeta_options_set(options, ORCMETA_SETTING_THREADS, 2, &error));
  }
  must(orcmeta_tail_open_path(path, options, &tail, &error));
  const uint64_t check = job[0] == 'a'   ? walk_schema(tail)
                         : job[0] == 'b' ? list_stripes(tail)
                         : job[0] == 'c' ? one_column(tail)
                                         : fold_statistics(tail, NULL);
  orcmeta_tail_free(tail);
  orcmeta_options_free(options);
  return check;
}
