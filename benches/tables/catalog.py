"""The features of features/features.hpp, and what each is compared with."""

PRUNES = [f"prune-{n}" for n in ("sorted", "integer", "string", "in-10000", "tenth-of-columns")]
FOOTER_VIEWS = ["summary", "schema", "stripes", "file-statistics", "user-metadata"]
STRIPE_VIEWS = ["stripe-statistics", "stored-statistics"]

ON_FOOTER = [
    *("open", *FOOTER_VIEWS, "find-every-name", "type-string", "arrow-schema", "aggregate"),
    *("export-file-tail", "plan-splits"),
    *(f"encode-{view}" for view in (*FOOTER_VIEWS, "splits")),
]
ON_STATISTICS = [*STRIPE_VIEWS, *PRUNES, *(f"encode-{view}" for view in STRIPE_VIEWS)]
ON_MESSAGES = [
    *(f"decode-{view}" for view in (*FOOTER_VIEWS, *STRIPE_VIEWS, "splits")),
    *("import-file-tail", "receive", "assemble"),
]
# The least that each must do: a job of the floor driver, which reads and decompresses the footer (a)
# or the stripe statistics too (c), or else a mode of features/driver.cpp.
FLOORS = {
    **dict.fromkeys(ON_FOOTER, "a"),
    **dict.fromkeys(ON_STATISTICS, "c"),
    **dict.fromkeys(ON_MESSAGES, "copy"),
    "send": "read-tail",
    "chunk": "read-file",
    "compat": "read-stripe-footers",
    "cache-hit": "stat",
}
FEATURES = list(FLOORS)
WITHOUT_TAIL = {*ON_MESSAGES, "chunk", "cache-hit"}

# The job of the three peers that does the same work. To prune, a peer must at least do job c.
PEER_JOBS = {"schema": "a", "stripes": "b", "stripe-statistics": "d", "stored-statistics": "d"}
PEER_JOBS |= dict.fromkeys(PRUNES, "c")
SAME_CHECK_AS_JOB = {"schema", "stripes", "stripe-statistics"}
