/**
 * Reads, plans on and ships the metadata at the end of Apache ORC files. Start at {@link
 * io.orcmeta.Tail}. Whatever extends {@link io.orcmeta.Handle} holds native memory and must be
 * closed; nothing else needs closing.
 */
package io.orcmeta;
