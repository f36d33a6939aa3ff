package io.orcmeta.grpc;

import io.grpc.Status;
import java.io.IOException;

/**
 * A call that failed for a reason other than its file, such as a refused token or a deadline. What
 * is wrong with a file is an {@link io.orcmeta.OrcMetaException}, as it is for a local one.
 */
public final class ServiceException extends IOException {
  private static final long serialVersionUID = 1;

  private final Status.Code code;

  ServiceException(String path, Status status) {
    super(path + ": " + describe(status), status.getCause());
    code = status.getCode();
  }

  ServiceException(String path, Status.Code code, String why, Throwable cause) {
    super(path + ": " + code + ": " + why, cause);
    this.code = code;
  }

  public Status.Code code() {
    return code;
  }

  /** With its deepest cause, since gRPC calls a refused certificate just an "io exception". */
  static String describe(Status status) {
    String text = status.getCode().name();
    if (status.getDescription() != null) {
      text += ": " + status.getDescription().lines().findFirst().orElse("");
    }
    Throwable cause = status.getCause();
    while (cause != null && cause.getCause() != null) {
      cause = cause.getCause();
    }
    return cause == null ? text : text + " (" + cause + ")";
  }
}
