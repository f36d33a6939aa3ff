/* The features of features.hpp through orcmeta.h alone, in the modes "prepare" and "cold". */
#include <inttypes.h>
#include <string.h>

#include "../drivers/jobs.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
/* Declares the handle `name`, and has `function` make it. */
#define MAKE(type, name, function, ...) \
  orcmeta_##type* name;                 \
  must(orcmeta_##function(__VA_ARGS__, &name, &error))

typedef uint64_t Work(const orcmeta_tail* tail);

static const char* path;
static char feature[40];
static uint32_t column;
static int64_t low, high;
static orcmeta_predicate* predicate;
static orcmeta_cache* cache;
/* What `emit` keeps while a feature is being prepared. */
static orcmeta_bytes* messages;
static size_t message_count;
static bool is_preparing;

static uint64_t emit(orcmeta_bytes message) {
  if (!is_preparing) return message.length;
  messages = realloc(messages, ++message_count * sizeof *messages);
  message.data = memcpy(malloc(message.length + 1), message.data, message.length);
  messages[message_count - 1] = message;
  return message.length;
}

static uint64_t emit_buffer(orcmeta_buffer* buffer) {
  const uint64_t length = emit(orcmeta_buffer_bytes(buffer));
  return orcmeta_buffer_free(buffer), length;
}

static uint64_t nothing(const orcmeta_tail* tail) { return !tail; }

static uint64_t rows(const orcmeta_tail* tail) {
  orcmeta_summary summary;
  must(orcmeta_tail_summary(tail, &summary, &error));
  return summary.rows;
}

static uint64_t rows_and_free(orcmeta_tail* tail) {
  const uint64_t check = rows(tail);
  return orcmeta_tail_free(tail), check;
}

static uint64_t field_names(const orcmeta_tail* tail) {
  MAKE(schema, schema, tail_schema, tail);
  orcmeta_column field;
  size_t count;
  for (uint32_t id = 1; id < orcmeta_schema_column_count(schema); ++id) {
    must(orcmeta_schema_columns(schema, id, &field, 1, &count, &error));
    if (field.parent == 0) emit(field.name);
  }
  return orcmeta_schema_free(schema), 0;
}

static uint64_t find_every_name(const orcmeta_tail* tail) {
  MAKE(schema, schema, tail_schema, tail);
  uint64_t check = 0;
  for (uint32_t at = 0, id; at < message_count; ++at, check += id)
    must(orcmeta_schema_find_child(schema, 0, messages[at], &id, &error));
  return orcmeta_schema_free(schema), check;
}

static uint64_t type_string(const orcmeta_tail* tail) {
  MAKE(schema, schema, tail_schema, tail);
  MAKE(buffer, text, schema_type_string, schema, 0);
  return orcmeta_schema_free(schema), emit_buffer(text);
}

static uint64_t arrow_schema(const orcmeta_tail* tail) {
  MAKE(schema, schema, tail_schema, tail);
  struct ArrowSchema arrow;
  must(orcmeta_schema_export_arrow(schema, 0, &arrow, &error));
  arrow.release(&arrow);
  return orcmeta_schema_free(schema), 0;
}

static uint64_t file_statistics(const orcmeta_tail* tail) {
  MAKE(statistics, statistics, tail_file_statistics, tail, NULL, ORCMETA_ALL_COLUMNS);
  orcmeta_column_statistics page[PAGE];
  uint64_t check = 0;
  for (size_t start = 0, count = PAGE; count == PAGE; start += PAGE) {
    must(orcmeta_statistics_columns(statistics, start, page, PAGE, &count, &error));
    for (size_t i = 0; i < count; ++i) check += page[i].counts[0];
  }
  return orcmeta_statistics_free(statistics), check;
}

static uint64_t stripe_statistics(const orcmeta_tail* tail) { return fold_statistics(tail, NULL); }

static uint64_t stored_statistics(const orcmeta_tail* tail) {
  MAKE(stored_statistics, stored, tail_stored_stripe_statistics, tail, NULL, ORCMETA_ALL_COLUMNS, 0,
       UINT64_MAX);
  const orcmeta_extent extent = orcmeta_stored_statistics_extent(stored);
  orcmeta_stored_entry page[PAGE];
  uint64_t check = 0;
  for (uint32_t at = 0; at < extent.column_count; ++at) {
    for (size_t start = 0, count; start < extent.length; start += PAGE, check += count)
      must(orcmeta_stored_statistics_entries(stored, at, start, page, PAGE, &count, &error));
  }
  return orcmeta_stored_statistics_free(stored), check;
}

static uint64_t user_metadata(const orcmeta_tail* tail) {
  MAKE(user_metadata, metadata, tail_user_metadata, tail);
  orcmeta_pair page[PAGE];
  uint64_t check = 0;
  for (size_t start = 0, count = PAGE; count == PAGE; start += PAGE) {
    must(orcmeta_user_metadata_items(metadata, start, page, PAGE, &count, &error));
    for (size_t i = 0; i < count; ++i) check += page[i].value.length;
  }
  return orcmeta_user_metadata_free(metadata), check;
}

static uint64_t compat(const orcmeta_tail* tail) {
  MAKE(compat, report, tail_compat, tail, NULL);
  const uint64_t check = orcmeta_compat_reader_count(report);
  return orcmeta_compat_free(report), check;
}

static void make_cache(void) {
  orcmeta_cache_free(cache);
  must(orcmeta_cache_create(NULL, NULL, &cache, &error));
}

static uint64_t cache_hit(void) {
  MAKE(tail, tail, cache_open_path, cache, path);
  return rows_and_free(tail);
}

static void push(orcmeta_term term) { must(orcmeta_predicate_push(predicate, &term, 1, &error)); }

static void make_predicate(void) {
  static orcmeta_literal values[10000];
  const int64_t count = strstr(feature, "-in-") ? COUNT(values) : 1;
  orcmeta_term term = {.column = {ORCMETA_KEY_ID, column, {0}}, .values = values};
  orcmeta_predicate_free(predicate);
  predicate = orcmeta_predicate_new();
  if (strstr(feature, "tenth")) {
    for (uint32_t id = 1; id <= column; id += 10) {
      push((orcmeta_term){.kind = ORCMETA_TERM_KIND_IS_NULL, .column = {ORCMETA_KEY_ID, id, {0}}});
      push((orcmeta_term){.kind = ORCMETA_TERM_KIND_NOT});
    }
    push((orcmeta_term){.kind = ORCMETA_TERM_KIND_AND, .operands = (column + 9) / 10});
    return;
  }
  for (int64_t at = 1; at <= count; ++at) {
    values[term.value_count].kind = ORCMETA_LITERAL_KIND_INTEGER;
    values[term.value_count++].value.integer = low + at * ((high - low) / (count + 1));
  }
  term.kind = count > 1 ? ORCMETA_TERM_KIND_IN : ORCMETA_TERM_KIND_EQUAL;
  if (strstr(feature, "string")) {
    term.kind = ORCMETA_TERM_KIND_GREATER_OR_EQUAL;
    values->kind = ORCMETA_LITERAL_KIND_STRING;
    values->value.bytes = (orcmeta_bytes){(const uint8_t*)"h", 1};
  }
  push(term);
}

static uint64_t prune(const orcmeta_tail* tail) {
  MAKE(pruning, pruning, tail_prune, tail, predicate);
  orcmeta_pruning_info info;
  must(orcmeta_pruning_get_info(pruning, &info, &error));
  return orcmeta_pruning_free(pruning), info.kept_count;
}

static uint64_t aggregate(const orcmeta_tail* tail) {
  const orcmeta_column_key key = {ORCMETA_KEY_ID, column, {0}};
  MAKE(answer, answer, tail_aggregate, tail, ORCMETA_AGGREGATE_MAX, &key);
  orcmeta_literal maximum;
  must(orcmeta_answer_literal(answer, &maximum, &error));
  return orcmeta_answer_free(answer), (uint64_t)maximum.value.integer;
}

static uint64_t plan_splits(const orcmeta_tail* tail) {
  MAKE(splits, splits, tail_splits, tail, NULL, ORCMETA_ALL_STRIPES, NULL);
  const uint64_t check = orcmeta_splits_count(splits);
  return orcmeta_splits_free(splits), check;
}

static uint64_t encode_splits(const orcmeta_tail* tail) {
  MAKE(splits, splits, tail_splits, tail, NULL, ORCMETA_ALL_STRIPES, NULL);
  uint64_t check = 0;
  for (size_t at = 0; at < orcmeta_splits_count(splits); ++at) {
    MAKE(split, split, splits_get, splits, at);
    MAKE(buffer, message, split_encode, split);
    orcmeta_split_free(split), check += emit_buffer(message);
  }
  return orcmeta_splits_free(splits), check;
}

static uint64_t decode_splits(void) {
  for (size_t at = 0; at < message_count; ++at) {
    MAKE(split, split, split_decode, messages[at]);
    orcmeta_split_free(split);
  }
  return message_count;
}

static uint64_t export_file_tail(const orcmeta_tail* tail) {
  MAKE(buffer, file_tail, tail_export_file_tail, tail);
  return !emit_buffer(file_tail);
}

static uint64_t import_file_tail(void) {
  MAKE(tail, tail, tail_open_file_tail, messages[0], NULL);
  return rows_and_free(tail);
}

static const char* const VIEWS[] = {"summary",          "schema",          "stripes",
                                    "user-metadata",    "file-statistics", "stripe-statistics",
                                    "stored-statistics"};
enum { SUMMARY, SCHEMA, STRIPES, USER_METADATA, FILE_STATISTICS, TRUSTED, STORED };
static size_t view;

static orcmeta_status start_pager(const orcmeta_tail* tail, orcmeta_pager** out) {
  const orcmeta_bytes first = {0};
  const uint32_t form = view == STORED ? ORCMETA_FORM_STORED : ORCMETA_FORM_TRUSTED;
  const size_t all = ORCMETA_ALL_COLUMNS;
  if (view == SUMMARY) return orcmeta_tail_page_summary(tail, out, &error);
  if (view == SCHEMA) return orcmeta_tail_page_schema(tail, first, out, &error);
  if (view == STRIPES) return orcmeta_tail_page_stripes(tail, 0, UINT64_MAX, first, out, &error);
  if (view == USER_METADATA)
    return orcmeta_tail_page_user_metadata(tail, 0, UINT64_MAX, first, out, &error);
  if (view == FILE_STATISTICS)
    return orcmeta_tail_page_file_statistics(tail, NULL, all, form, first, out, &error);
  return orcmeta_tail_page_stripe_statistics(tail, NULL, all, form, 0, UINT64_MAX, first, out,
                                             &error);
}

static uint64_t encode_view(const orcmeta_tail* tail) {
  orcmeta_pager* pager;
  uint64_t check = 0;
  for (must(start_pager(tail, &pager)); !orcmeta_pager_is_finished(pager);) {
    MAKE(buffer, page, pager_next, pager, ORCMETA_DEFAULT_PAGE_BYTES);
    check += emit_buffer(page);
  }
  return orcmeta_pager_free(pager), check;
}

static uint64_t decode_view(void) {
  MAKE(joiner, joiner, joiner_create, NULL);
  for (size_t at = 0; at < message_count; ++at)
    must(orcmeta_joiner_push(joiner, messages[at], &error));
  if (view == SUMMARY) {
    orcmeta_summary summary;
    must(orcmeta_joiner_summary(joiner, &summary, &error));
  } else if (view == SCHEMA) {
    MAKE(schema, schema, joiner_schema, joiner);
    orcmeta_schema_free(schema);
  } else if (view == STRIPES) {
    size_t count = orcmeta_joiner_items(joiner).length;
    orcmeta_stripe* stripes = malloc(count * sizeof *stripes);
    must(orcmeta_joiner_stripes(joiner, 0, stripes, count, &count, &error));
    free(stripes);
  } else if (view == USER_METADATA) {
    MAKE(user_metadata, metadata, joiner_user_metadata, joiner);
    orcmeta_user_metadata_free(metadata);
  } else if (view == STORED) {
    MAKE(stored_statistics, stored, joiner_stored_statistics, joiner);
    orcmeta_stored_statistics_free(stored);
  } else {
    MAKE(statistics, statistics, joiner_statistics, joiner);
    orcmeta_statistics_free(statistics);
  }
  return orcmeta_joiner_free(joiner), message_count;
}

static int32_t deliver(void* sent, uint32_t index, orcmeta_bytes chunk) {
  ((orcmeta_range*)sent)->start = index + 1;
  ((orcmeta_range*)sent)->length += emit(chunk);
  return ORCMETA_OK;
}

/* The number of chunks, then their bytes. */
static orcmeta_range send_and_free(orcmeta_sender* sender) {
  orcmeta_range sent = {0, 0};
  must(orcmeta_sender_send(sender, deliver, &sent, &error));
  return orcmeta_sender_free(sender), sent;
}

static uint64_t send(const orcmeta_tail* tail) {
  MAKE(sender, sender, tail_sender, tail, true, NULL);
  return send_and_free(sender).length;
}

static uint64_t receive(void) {
  MAKE(receiver, receiver, receiver_create, NULL);
  orcmeta_progress progress;
  for (size_t at = 0; at < message_count; ++at)
    must(orcmeta_receiver_push(receiver, messages[at], &progress, &error));
  MAKE(payload, payload, receiver_finish, receiver);
  MAKE(tail, tail, tail_open_payload, payload, NULL);
  return orcmeta_payload_free(payload), orcmeta_receiver_free(receiver), rows_and_free(tail);
}

static uint64_t chunk(void) {
  orcmeta_sender_options* options = orcmeta_sender_options_new();
  must(orcmeta_sender_options_set(options, ORCMETA_SENDER_SETTING_COMPRESSION,
                                  ORCMETA_COMPRESSION_STORED, &error));
  MAKE(source, source, source_from_path, path);
  MAKE(sender, sender, sender_create, source, options);
  orcmeta_source_free(source), orcmeta_sender_options_free(options);
  return send_and_free(sender).start;
}

static uint64_t assemble(void) {
  MAKE(assembler, assembler, assembler_create, NULL);
  uint64_t check = 0;
  for (size_t at = 0; at < message_count; ++at) {
    MAKE(events, events, assembler_push, assembler, messages[at], NULL, 0);
    if (orcmeta_events_count(events))
      check = orcmeta_payload_bytes(orcmeta_events_array(events)->payload).length;
    orcmeta_events_free(events);
  }
  return orcmeta_assembler_free(assembler), check;
}

/* The first whose name starts the feature's is taken. */
static const struct Feature {
  const char* name;
  Work *on_tail, *prepare;
  uint64_t (*alone)(void);
} FEATURES[] =
    {
        {"open", nothing, NULL, NULL},
        {"summary", rows, NULL, NULL},
        {"schema", walk_schema, NULL, NULL},
        {"stripes", list_stripes, NULL, NULL},
        {"find-every-name", find_every_name, field_names, NULL},
        {"type-string", type_string, NULL, NULL},
        {"arrow-schema", arrow_schema, NULL, NULL},
        {"file-statistics", file_statistics, NULL, NULL},
        {"stripe-statistics", stripe_statistics, NULL, NULL},
        {"stored-statistics", stored_statistics, NULL, NULL},
        {"user-metadata", user_metadata, NULL, NULL},
        {"compat", compat, NULL, NULL},
        {"cache-hit", NULL, NULL, cache_hit},
        {"prune-", prune, NULL, NULL},
        {"aggregate", aggregate, NULL, NULL},
        {"plan-splits", plan_splits, NULL, NULL},
        {"encode-splits", encode_splits, NULL, NULL},
        {"decode-splits", NULL, encode_splits, decode_splits},
        {"export-file-tail", export_file_tail, NULL, NULL},
        {"import-file-tail", NULL, export_file_tail, import_file_tail},
        {"encode-", encode_view, NULL, NULL},
        {"decode-", NULL, encode_view, decode_view},
        {"send", send, NULL, NULL},
        {"receive", NULL, send, receive},
        {"chunk", NULL, NULL, chunk},
        {"assemble", NULL, NULL, assemble},
},
  *chosen;

static uint64_t on_file(Work* work) {
  MAKE(tail, tail, tail_open_path, path, NULL);
  const uint64_t check = work(tail);
  return orcmeta_tail_free(tail), check;
}

static void prepare(const char* job) {
  if (sscanf(job, "%*[^:]:%39[^:]:%" SCNu32 ":%" SCNd64 ":%" SCNd64, feature, &column, &low,
             &high) != 4)
    abort();
  for (chosen = FEATURES; strncmp(feature, chosen->name, strlen(chosen->name));) {
    if (++chosen == FEATURES + COUNT(FEATURES)) abort();
  }
  for (view = 0; view < COUNT(VIEWS) && !strstr(feature, VIEWS[view]);) ++view;
  while (message_count) free((void*)messages[--message_count].data);
  if (chosen->on_tail == prune) make_predicate();
  if (chosen->alone == cache_hit) make_cache();
  is_preparing = true;
  if (chosen->alone == assemble) chunk();
  if (chosen->prepare) on_file(chosen->prepare);
  is_preparing = false;
}

/* A job is that of the last "prepare", or else of the first line. */
uint64_t run_job(const char* file, const char* job) {
  path = file;
  if (!chosen || job[0] == 'p') prepare(job);
  const uint64_t check = chosen->on_tail ? on_file(chosen->on_tail) : chosen->alone();
  return job[0] == 'p' ? 1 : check;
}
