package io.orcmeta;

/** Facts about the library as a whole. */
public final class OrcMeta {
  /** The version of this jar, which its native library must share. */
  public static final String VERSION = "1.1.0";

  private OrcMeta() {}

  /** The handles that are open now. */
  public static long openHandles() {
    return Handle.OPEN.sum();
  }

  /** The handles that were never closed, and were freed only because they became unreachable. */
  public static long leakedHandles() {
    return Handle.LEAKED.sum();
  }
}
