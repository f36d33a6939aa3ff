package io.orcmeta;

import java.io.Serializable;

/** How stripes are grouped into splits. Immutable: each method returns a changed copy. */
public final class SplitOptions implements Serializable {
  private static final long serialVersionUID = 1;

  public static final SplitOptions DEFAULTS = new SplitOptions(new byte[0]);

  final byte[] packed;

  private SplitOptions(byte[] packed) {
    this.packed = packed;
  }

  /** Names the file's version in a way that workers can learn cheaply, such as its ETag. */
  public SplitOptions version(String version) {
    return new SplitOptions(set(0).text(version).finish());
  }

  /** The most bytes of the file in a split of several stripes. Default: 128 MiB. */
  public SplitOptions targetBytes(long bytes) {
    return new SplitOptions(set(201).number(bytes).finish());
  }

  /** The most stripes in one split. Default: 4,096. */
  public SplitOptions maxStripes(long count) {
    return new SplitOptions(set(202).number(count).finish());
  }

  /** Whether every split gets the file's statistics and user metadata. ACID files always do. */
  public SplitOptions wholeTail(boolean whole) {
    return new SplitOptions(set(203).number(whole ? 1 : 0).finish());
  }

  private Packer set(int setting) {
    return new Packer().append(packed).number(setting);
  }
}
