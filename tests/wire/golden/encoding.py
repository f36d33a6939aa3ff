"""A protobuf encoder made of `struct` alone, with the messages' fields written out by hand.

Nothing here reads the .proto files or uses the library, so a change to either shows as a difference.
"""

import struct

REQUEST = "1 path bytes, 2 if_none_match bytes, 3 max_message_bytes varint"
PAGED = f"{REQUEST}, 4 cursor bytes"
OF_TABLE = "1 path bytes, 3 max_message_bytes varint, 4 cursor bytes"
REPLY = "1 version bytes, 2 not_modified varint"

# "number name type": `*` marks a list, and `?` a field that is written even when it is zero.
MESSAGES = {
    "Page": """1 schema_version varint, 2 content_version bytes, 3 next_cursor bytes,
        4 view_start u64, 5 view_end u64, 6 start u64, 7 count u64, 8 statistics_digest bytes,
        9 summary SummaryView, 10 schema SchemaView, 11 stripes StripeIndexView,
        12 file_statistics StatisticsView, 13 stripe_statistics StatisticsView,
        14 user_metadata UserMetadataView""",
    "SummaryView": """1 file_length u64, 2 rows u64, 3 stripe_count u64, 4 column_count varint,
        5 user_metadata_count varint, 6 codec varint, 7 block_size u64?, 8 format_major varint,
        9 format_minor varint, 10 writer_id varint, 11 writer_version varint,
        12 software_version bytes?, 13 row_index_stride u64, 14 calendar varint, 15 encrypted varint,
        16 tail_offset u64, 17 encrypted_statistics_length u64, 18 stripe_statistics_length u64,
        19 footer_length u64, 20 postscript_length u64, 21 unclaimed_bytes u64""",
    "SchemaView": """1 kinds varint*, 2 parents varint*, 3 positions varint*, 4 names bytes*,
        5 precisions varint*, 6 scales varint*, 7 max_lengths varint*, 8 coordinate_systems bytes*,
        9 edge_algorithms varint*, 10 encrypted_columns varint*, 11 attribute_columns varint*,
        12 attribute_keys bytes*, 13 attribute_values bytes*""",
    "StripeIndexView": """1 tail_offset u64, 2 offsets u64*, 3 index_lengths u64*,
        4 data_lengths u64*, 5 footer_lengths u64*, 6 rows u64*, 7 first_rows u64*""",
    "StatisticsView": """1 view_columns varint, 2 first_position varint, 3 column_ids varint*,
        4 trusted TrustedCells, 5 stored StoredCells""",
    "TrustedCells": """1 kinds varint*, 2 scales varint*, 3 count_marks bytes, 4 min_marks bytes,
        5 max_marks bytes, 6 sum_marks bytes, 7 nulls bytes, 8 counts u64*, 9 min CellValues,
        10 max CellValues, 11 sum CellValues""",
    "CellValues": """1 integers i64*, 2 doubles f64*, 3 decimal_lows u64*, 4 decimal_highs i64*,
        5 seconds i64*, 6 nanos u32*, 7 strings bytes*""",
    "StoredCells": "1 present bytes, 2 entries bytes*",
    "UserMetadataView": """1 keys bytes*, 2 values bytes*, 3 value_lengths u64*,
        4 first_value_offset u64""",
    "PageCursor": """1 content_version bytes, 2 statistics_digest bytes, 3 view varint,
        4 stored varint, 5 columns_hash u64, 6 view_start u64, 7 view_end u64, 8 next u64,
        9 within u64, 10 last_count u64""",
    "Chunk": """1 schema_version varint, 2 flags varint, 3 transfer Transfer, 4 index varint,
        5 offset u64, 6 length u64, 7 data bytes, 8 codec varint, 9 checksum u64""",
    "Transfer": """1 message_id bytes, 2 digest_low u64, 3 digest_high u64, 4 payload_size u64,
        5 chunk_size u64, 6 chunk_count varint, 7 content_version bytes,
        8 attributes TransferAttribute*""",
    "TransferAttribute": "1 name bytes, 2 value bytes",
    "Cursor": """1 schema_version varint, 2 chunks ChunkCursor, 3 page PageCursor,
        4 splits SplitCursor, 5 table_plan TablePlanCursor""",
    "ChunkCursor": "1 transfer Transfer, 2 runs varint*",
    "Checkpoint": "1 schema_version varint, 2 position u64, 3 settled_until u64, 4 open varint*",
    "Predicate": """2 terms PredicateTerm*, 3 absent_columns_are_null varint,
        15 schema_version varint""",
    "PredicateTerm": "1 kind varint, 2 column ColumnReference, 3 values Literal*, 4 operands varint",
    "ColumnReference": "1 id varint?, 2 name bytes?, 3 path bytes?, 4 position varint?",
    "Literal": """1 null_value varint?, 2 boolean_value varint?, 3 integer_value i64?,
        4 float_value f32?, 5 double_value f64?, 6 decimal_value Decimal, 7 number_value bytes?,
        8 string_value bytes?, 9 date_value i64?, 10 timestamp_value Time, 11 instant_value Time""",
    "Decimal": "1 low u64, 2 high i64, 3 scale zigzag",
    "Time": "1 seconds i64, 2 nanos varint",
    "PruneResult": """2 stripes u64*, 3 stripe_count u64,
        4 ruled_out_by_file varint, 5 finding_stripes u64*, 6 finding_columns u32*,
        7 finding_reasons varint*, 15 schema_version varint""",
    "AggregateResult": "1 schema_version varint, 2 value Literal",
    "SplitOptions": "1 target_bytes u64?, 2 max_stripes u64?, 3 whole_tail varint",
    "Split": """1 schema_version varint, 2 file SplitFile, 3 shared_tail bytes, 4 run SplitRun,
        15 checksum u64?""",
    "SplitFile": """1 content_version bytes, 2 token bytes, 3 stamp bytes, 4 may_grow varint,
        5 whole_tail varint, 6 basis varint, 7 statistics_digest bytes, 8 scope SplitScope""",
    "SplitScope": """1 columns TableColumn*, 2 by_position varint, 3 partition PartitionValue*,
        4 has_column_ids varint, 5 column_ids u32*, 6 filter_hash u64, 7 is_remainder varint""",
    "TableColumn": """1 name ColumnReference, 2 type bytes, 3 field_id zigzag?, 4 position varint?,
        5 is_partition varint, 6 is_cautious varint""",
    "PartitionValue": "1 name bytes, 2 value bytes?",
    "RowRange": "1 stripe u64, 2 first_row u64, 3 end_row u64, 4 all_match varint",
    "SplitRun": """1 first_stripe u64, 2 stripe_count u64, 3 offset u64, 4 length u64,
        5 first_row u64, 6 rows u64, 7 own_tail bytes, 8 row_ranges RowRange*""",
    "SplitPage": """1 schema_version varint, 2 file SplitFile, 3 shared_tail_length u64,
        4 split_count u64, 5 position u64, 6 shared_tail bytes, 7 runs SplitRun*, 8 plan_hash u64,
        9 next_cursor bytes""",
    "SplitCursor": "1 content_version bytes, 2 plan_hash u64, 3 position u64",
    "TableQuery": """1 predicate Predicate, 2 table_columns TableColumn*, 3 by_position varint,
        4 read QueryColumns, 5 splits SplitOptions, 6 aggregates QueryAggregates, 7 order Order,
        8 depth varint, 9 gap_bytes u64?, 10 max_open_files varint, 11 explain varint,
        15 schema_version varint""",
    "QueryColumns": "1 columns ColumnReference*",
    "QueryAggregates": "1 aggregates Aggregate*",
    "Aggregate": "1 function varint, 2 column ColumnReference",
    "Order": "1 column ColumnReference, 2 descending varint",
    "TablePlan": """1 file_count u64, 2 aggregates PlanAggregates, 3 absent_columns ColumnReference*,
        4 files PlannedFile*, 5 ranking Ranked*, 6 index IndexUse, 15 schema_version varint""",
    "PlanAggregates": "1 rows u64, 2 values Literal*",
    "Ranked": "1 file varint, 2 stripe u64, 3 bound Literal, 4 may_have_nulls varint",
    "ListedFile": """1 path bytes, 2 length u64, 3 token bytes, 4 modified_nanos i64?,
        5 is_growing varint, 6 is_superseded varint""",
    "PlannedFile": """1 file ListedFile, 2 row_ranges RowRange*, 3 column_ids u32*,
        4 read_offsets u64*, 5 read_lengths u64*, 6 stripe_bytes u64, 7 splits FileSplits,
        8 explanation Explanation*""",
    "FileSplits": "1 file SplitFile, 2 shared_tail bytes, 3 runs SplitRun*",
    "Explanation": """1 stripe u64?, 2 first_row u64, 3 end_row u64, 4 column bytes?,
        5 is_absent varint, 6 min Literal, 7 max Literal, 8 reason varint""",
    "IndexUse": "1 covered u64, 2 problems Problem*",
    "Problem": "1 status varint, 2 reason bytes",
    "TablePlanPage": """1 plan_hash u64, 2 plan_length u64, 3 position u64, 4 part TablePlan,
        5 fragment bytes, 6 index IndexUse, 7 next_cursor bytes, 15 schema_version varint""",
    "TablePlanCursor": "1 plan_hash u64, 2 position u64",
    "GetOrcSchemaRequest": PAGED,
    "GetOrcStripeIndexRequest": f"{PAGED}, 5 start u64, 6 max u64",
    "GetOrcStatisticsRequest": f"""{PAGED}, 5 start u64, 6 max u64, 7 column_ids varint*,
        8 columns bytes*, 9 whole_file varint, 10 stored varint""",
    "GetOrcUserMetadataRequest": PAGED,
    "ViewReply": f"{REPLY}, 3 page Page, 4 summary Page",
    "PlanOrcScanRequest": f"{PAGED}, 5 predicate Predicate, 6 sql bytes?, 7 options SplitOptions",
    "PlanOrcScanReply": f"{REPLY}, 3 page SplitPage, 4 stripe_count u64, 5 kept_stripes u64",
    "GetOrcFullMetadataRequest": f"{REQUEST}, 5 include_statistics varint",
    "GetOrcFullMetadataReply": f"""{REPLY}, 3 summary Page, 4 schema Page, 5 stripes Page,
        6 user_metadata Page, 7 file_statistics Page, 8 stripe_statistics Page""",
    "StreamOrcFooterRequest": f"""{PAGED}, 5 omit_statistics varint, 6 start_chunk varint,
        7 version bytes, 8 message_id bytes""",
    "PlanOrcTableRequest": f"{OF_TABLE}, 5 query TableQuery, 6 sql bytes",
    "PlanOrcTableReply": """3 page TablePlanPage, 4 unknown bytes*, 5 unknown_count varint,
        6 is_file varint, 7 skipped_folders varint""",
    "ListOrcFilesRequest": OF_TABLE,
    "ListOrcFilesReply": "3 files ListedFile*, 4 unreadable Unreadable*, 5 next_cursor bytes",
    "Unreadable": "1 path bytes, 2 status varint, 3 reason bytes",
    "GetOrcCensusRequest": f"{OF_TABLE}, 5 question CensusQuestion",
    "GetOrcCensusReply": "3 part bytes, 4 index IndexUse, 5 next_cursor bytes",
    "CensusQuestion": """1 columns ColumnReference*, 2 grouping varint, 3 keys bytes*,
        4 small_bytes u64, 5 values varint, 6 stripes varint, 7 sizes varint""",
    "Census": """1 columns Field*, 2 schemas Variant*, 3 groups Group*, 4 superseded_files u64,
        5 is_acid varint, 15 schema_version varint""",
    "Field": "1 path bytes, 2 type_name bytes, 3 is_nested varint",
    "Variant": "1 type_string bytes, 2 differences Difference*",
    "Difference": "1 column varint, 2 drift varint, 3 found bytes",
    "Group": """1 path bytes, 2 schema varint, 3 partition PartitionValue*, 4 files u64,
        5 small_files u64, 6 bytes u64, 7 rows u64, 8 stripes u64, 9 tail_bytes u64,
        10 stripe_footer_bytes u64, 11 streams Sizes, 12 figures Figures*""",
    "Figures": "1 values CensusValues, 2 stripes CensusValues*, 3 sizes Sizes",
    "CensusValues": """1 count u64, 2 nulls u64, 3 certainty varint, 4 min Literal,
        5 min_certainty varint, 6 max Literal, 7 max_certainty varint""",
    "Sizes": "1 data u64, 2 row_index u64, 3 bloom_filter u64, 4 bloom_filter_files u64",
}

FIXED = {"u64": "<Q", "i64": "<q", "f64": "<d", "u32": "<I", "f32": "<f"}


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def scalar(kind, value):
    if kind in FIXED:
        return struct.pack(FIXED[kind], value)
    return varint(value << 1 ^ value >> 63 if kind == "zigzag" else value)


def field(number, kind, value):
    if kind == "bytes":
        return varint(number << 3 | 2) + varint(len(value)) + value
    wire_type = {8: 1, 4: 5}[struct.calcsize(FIXED[kind])] if kind in FIXED else 0
    return varint(number << 3 | wire_type) + scalar(kind, value)


def present(message, values):
    """The number, name, type and elements of each field to write, and whether it is a list."""
    fields = [entry.split() for entry in MESSAGES[message].split(",")]
    assert set(values) <= {name for _, name, _ in fields}, (message, list(values))
    for number, name, marked in fields:
        kind, value = marked.rstrip("*?"), values.get(name)
        if value or (value is not None and (marked.endswith("?") or marked in MESSAGES)):
            is_list = marked.endswith("*")
            yield int(number), name, kind, value if is_list else [value], is_list


def encode(message, values):
    out = b""
    for number, _, kind, elements, is_list in present(message, values):
        if kind in MESSAGES:
            kind, elements = "bytes", [encode(kind, element) for element in elements]
        elif is_list and kind != "bytes":
            kind, elements = "bytes", [b"".join(scalar(kind, element) for element in elements)]
        out += b"".join(field(number, kind, element) for element in elements)
    return out


def literal(value):
    if not isinstance(value, bytes):
        return repr(value)
    plain = bytes(range(32, 127)).translate(None, b"\"'\\")
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in value) + '"'


def text(message, values, indent=""):
    """Protobuf's text format, in which numbers have no byte order."""
    out = ""
    for _, name, kind, elements, is_list in present(message, values):
        if kind in MESSAGES:
            for element in elements:
                out += f"{indent}{name} {{\n{text(kind, element, indent + '  ')}{indent}}}\n"
        else:
            joined = ", ".join(map(literal, elements))
            out += f"{indent}{name}: {f'[{joined}]' if is_list else joined}\n"
    return out
