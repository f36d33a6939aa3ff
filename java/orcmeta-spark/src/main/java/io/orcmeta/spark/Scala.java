package io.orcmeta.spark;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import scala.collection.JavaConverters;
import scala.collection.Seq;

/**
 * Calls the methods of Spark that take or give a {@code Seq}. That name means another class in
 * Scala 2.13 than in 2.12, so a compiled call would link with only one of them.
 */
final class Scala {
  private Scala() {}

  /** Calls the public method that has this name and this many parameters. */
  @SuppressWarnings("unchecked")
  static <T> T call(Object target, String name, Object... arguments) {
    try {
      for (Method method : target.getClass().getMethods()) {
        if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
          return (T) method.invoke(target, arguments);
        }
      }
      throw new NoSuchMethodError(target.getClass().getName() + "." + name);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    } catch (InvocationTargetException e) {
      throw Scala.<RuntimeException>rethrow(e.getCause());
    }
  }

  /** The same, for a method that gives a {@code Seq}. */
  static <T> List<T> list(Object target, String name, Object... arguments) {
    Seq<T> values = call(target, name, arguments);
    // Scala's lists are linked, and so slow to index.
    return List.copyOf(JavaConverters.seqAsJavaList(values));
  }

  /** A {@code Seq} for either Scala. */
  static <T> scala.collection.immutable.Seq<T> seq(List<T> values) {
    return JavaConverters.asScalaBuffer(values).toList();
  }

  /** Scala throws checked exceptions without declaring them, and Spark catches them by type. */
  @SuppressWarnings("unchecked")
  private static <E extends Throwable> E rethrow(Throwable thrown) throws E {
    throw (E) thrown;
  }
}
