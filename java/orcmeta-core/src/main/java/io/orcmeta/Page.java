package io.orcmeta;

import java.util.Optional;

/**
 * One bounded part of a view or of a file's splits.
 *
 * @param message the encoded protobuf message
 * @param next the cursor that it carries; empty on the last page
 */
public record Page(byte[] message, Optional<PageCursor> next) {}
