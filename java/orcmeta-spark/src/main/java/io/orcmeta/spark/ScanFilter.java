package io.orcmeta.spark;

import static java.util.stream.Collectors.joining;

import io.orcmeta.ColumnRef;
import io.orcmeta.OrcMetaException;
import io.orcmeta.Predicate;
import io.orcmeta.Query;
import io.orcmeta.Table;
import io.orcmeta.TableColumn;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.orc.OrcConf;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.StartsWith;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.collection.JavaConverters;

/**
 * The filters of a scan as a predicate that every row passes which Spark would let through.
 *
 * <p>NOT is moved down to the conditions, so that each of them may safely be replaced by a weaker
 * one. Null stands for the weakest: a condition that is unknown, and that any row may pass.
 */
final class ScanFilter {
  private final StructType schema;
  private final List<Attribute> columns;
  private final boolean isCaseSensitive;
  private final boolean byPosition;
  private final WallClocks clocks;
  private final Map<List<String>, TableColumn> declared = new LinkedHashMap<>();
  private final Predicate predicate;
  private boolean hasLookups;

  /** The {@code filters} may name other attributes than {@code columns}, which the files hold. */
  ScanFilter(
      HadoopFsRelation relation,
      Configuration hadoop,
      List<Attribute> columns,
      List<Expression> filters) {
    this.columns = columns;
    schema = relation.dataSchema();
    isCaseSensitive = relation.sparkSession().sessionState().conf().caseSensitiveAnalysis();
    byPosition = OrcConf.FORCE_POSITIONAL_EVOLUTION.getBoolean(hadoop);
    clocks = WallClocks.ofExecutors(relation.sparkSession().sparkContext());
    // The library matches only top-level columns by position.
    boolean bindsAlike = OrcConf.FORCE_POSITIONAL_EVOLUTION_LEVEL.getLong(hadoop) == 1;
    predicate = bindsAlike ? all(filters.stream().map(it -> where(it, true)).toList()) : null;
  }

  boolean isUnknown() {
    return predicate == null;
  }

  /** Whether it has a condition that a Bloom filter can answer. */
  boolean hasLookups() {
    return hasLookups;
  }

  Query query() {
    return Query.where(predicate);
  }

  /**
   * Tells {@code table} how Spark finds and reads the columns. A column that has a position is
   * never matched by Iceberg's field ids, which Spark ignores.
   */
  Table declare(Table table) throws OrcMetaException {
    return table.columns(declared.values()).byPosition(byPosition);
  }

  /** The rows for which {@code filter} has this {@code outcome}, and so is not NULL. */
  private Predicate where(Expression filter, boolean outcome) {
    if (filter instanceof Not not) {
      return where(not.child(), !outcome);
    } else if (filter instanceof And and) {
      return join(outcome, where(and.left(), outcome), where(and.right(), outcome));
    } else if (filter instanceof Or or) {
      return join(!outcome, where(or.left(), outcome), where(or.right(), outcome));
    } else if (filter instanceof IsNull test) {
      return on(test.child(), it -> outcome ? it.isNull() : it.isNotNull());
    } else if (filter instanceof IsNotNull test) {
      return on(test.child(), it -> outcome ? it.isNotNull() : it.isNull());
    } else if (filter instanceof BinaryComparison comparison) {
      return compare(comparison, outcome);
    } else if (filter instanceof InSet in) {
      return among(in.child(), JavaConverters.setAsJavaSet(in.hset()), outcome);
    } else if (filter instanceof In in) {
      List<Expression> list = Scala.list(in, "list");
      return list.stream().allMatch(Literal.class::isInstance)
          ? among(in.value(), list.stream().map(it -> ((Literal) it).value()).toList(), outcome)
          : null;
    } else if (filter instanceof StartsWith test && valueOf(test.right()) != null) {
      return on(test.left(), it -> it.startsWith(valueOf(test.right()), outcome));
    }
    return on(filter, it -> it.among(List.of(outcome), true));
  }

  private Predicate compare(BinaryComparison comparison, boolean outcome) {
    boolean isSwapped = comparison.left() instanceof Literal;
    Expression column = isSwapped ? comparison.right() : comparison.left();
    Object value = valueOf(isSwapped ? comparison.left() : comparison.right());
    if (value == null) {
      return null;
    } else if (comparison instanceof EqualTo || comparison instanceof EqualNullSafe && outcome) {
      return among(column, List.of(value), outcome);
    } else if (comparison instanceof EqualNullSafe) {
      return join(false, among(column, List.of(value), false), on(column, ScanColumn::isNull));
    }
    boolean isLess = comparison instanceof LessThan || comparison instanceof LessThanOrEqual;
    boolean isStrict = comparison instanceof LessThan || comparison instanceof GreaterThan;
    if (!isLess && !isStrict && !(comparison instanceof GreaterThanOrEqual)) {
      return null;
    }
    // Spark orders all values, NaN too, so a false `<` is a true `>=`.
    boolean isBelow = isLess != isSwapped == outcome;
    return on(column, it -> it.beyond(value, isBelow, isStrict == outcome));
  }

  private Predicate among(Expression column, Collection<?> values, boolean outcome) {
    List<?> known = values.stream().filter(Objects::nonNull).toList();
    Predicate condition = known.isEmpty() ? null : on(column, it -> it.among(known, outcome));
    hasLookups |= condition != null && outcome && ScanColumn.isLookedUp(column.dataType());
    return condition;
  }

  /** The {@code condition} on what {@code expression} names, if that is a column of the files. */
  private Predicate on(Expression expression, Function<ScanColumn, Predicate> condition) {
    String type = ScanColumn.orcType(expression.dataType());
    LinkedList<String> path = new LinkedList<>();
    while (expression instanceof GetStructField field) {
      expression = field.child();
      path.addFirst(((StructType) expression.dataType()).fields()[field.ordinal()].name());
    }
    if (type == null
        || !(expression instanceof Attribute attribute)
        || columns.stream().noneMatch(it -> it.exprId().equals(attribute.exprId()))) {
      return null;
    }
    String name = attribute.name();
    path.addFirst(name);
    int position = schema.fieldIndex(name);
    StructField top = schema.fields()[position];
    ColumnRef reference = path.size() == 1 ? ColumnRef.name(name) : ColumnRef.path(quoted(path));
    TableColumn whole = TableColumn.of(name, ScanColumn.orcType(top.dataType()));
    declared.put(List.of(name), whole.position(position).cautious());
    declared.putIfAbsent(path, TableColumn.of(reference).type(type));

    // Spark reads NULL where a file spells the name in another letter case, and may do so for a
    // name like one of Hive's placeholders. The library finds the file's values in both cases.
    boolean mayBeMissed = isCaseSensitive || name.startsWith("_col");
    ScanColumn column = new ScanColumn(reference, type, mayBeMissed, clocks);
    // A file that lacks a column with a default has that value in every row, and not NULL.
    return top.metadata().contains("EXISTS_DEFAULT")
        ? join(false, condition.apply(column), column.isNull())
        : condition.apply(column);
  }

  private static String quoted(List<String> path) {
    return path.stream().map(name -> "`" + name.replace("`", "``") + "`").collect(joining("."));
  }

  private static Object valueOf(Expression expression) {
    return expression instanceof Literal literal ? literal.value() : null;
  }

  /** The AND or the OR of operands that may be unknown. */
  private static Predicate join(boolean isAnd, Predicate... operands) {
    List<Predicate> list = Arrays.asList(operands);
    return isAnd ? all(list) : list.contains(null) ? null : Predicate.anyOf(list);
  }

  private static Predicate all(List<Predicate> operands) {
    List<Predicate> known = new ArrayList<>(operands);
    known.removeIf(Objects::isNull);
    return known.isEmpty() ? null : Predicate.allOf(known);
  }
}
