//! Turns the text of a WHERE clause into a predicate.
//!
//! It needs no schema: the library reads numbers and plain strings as the type of the column they
//! meet. Given the table's columns, it also understands aliases (`o.id`), Spark's strings in double
//! quotes, `to_date(column)`, `now()` and `map[key]`.

mod columns;
mod elements;
mod operand;
mod syntax;
mod times;

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::thread;

use chrono::Utc;
use orcmeta::plan::{Column, Comparison, Literal, Predicate, Term, ValueType};
use orcmeta::tail::{Schema, TypeKind};
use orcmeta::{Error, Quoted, Result, Status, ensure, error};
use sqlparser::ast::{BinaryOperator, Expr, InTarget, UnaryOperator};

pub use columns::{column_names, table_columns};
use operand::{Scope, call};
use times::compare_days;

const MAX_BYTES: usize = 1 << 20;
/// Printing a tree takes kilobytes of stack for each level, so only short clauses are quoted back.
const MAX_QUOTED_BYTES: usize = 2048;
const DAY_SECONDS: i64 = 86_400;

/// A parsed WHERE clause.
#[derive(Debug, Default)]
pub struct Filter {
    pub predicate: Predicate,
    /// The conditions that statistics cannot decide. Each became an unknown term.
    pub unknown: Vec<String>,
    /// Some of those depend on a column that is [`Found::NotYetKnown`]. The predicate keeps every
    /// matching row all the same, and parsing again once the column is known will sharpen it.
    pub needs_columns: bool,
}

/// What a table has under a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Absent,
    /// It has, or may have, a column whose type is not known, such as a partition's.
    Untyped,
    Typed(TypeKind),
    /// It takes reading files to tell.
    NotYetKnown,
}

impl Found {
    pub fn of_type(value_type: ValueType) -> Self {
        Self::Typed(if value_type.counts_micros { TypeKind::Timestamp } else { value_type.kind })
    }

    pub fn in_schema(schema: &Schema, column: &Column) -> Self {
        match column.find(schema) {
            Ok(found) => Self::of_type(found.into()),
            Err(error) if error.status() == Status::NotFound => Self::Absent,
            Err(_) => Self::Untyped,
        }
    }
}

/// Says what a table has under a name.
pub type Columns<'a> = dyn Fn(&Column) -> Found + Sync + 'a;

/// Parses a clause for any table.
pub fn parse(sql: &str) -> Result<Filter> {
    parse_for(sql, &|_| Found::Untyped, false)
}

/// Parses a clause for a table with these `columns`. With `absent_as_null`, a column that is
/// absent reads as NULL, so its name is not taken for anything else.
pub fn parse_for(sql: &str, columns: &Columns<'_>, absent_as_null: bool) -> Result<Filter> {
    ensure!(sql.len() <= MAX_BYTES, LimitExceeded, "the SQL is longer than {MAX_BYTES} bytes");
    let translate = || {
        let now = Utc::now().timestamp();
        // Time zones reach from 12 hours behind UTC to 14 ahead.
        let [first, last] = [-12, 14].map(|hours| (now + hours * 3600) / DAY_SECONDS);
        let mut translator = Translator {
            filter: Filter::default(),
            scope: Scope {
                columns,
                absent_as_null,
                now,
                today: first,
                has_used_today: Cell::new(false),
                is_near_now: Cell::new(false),
                needs_columns: Cell::new(false),
            },
            todays: first..=last,
            is_negated: false,
            is_long: sql.len() > MAX_QUOTED_BYTES,
        };
        translator.filter.predicate.absent_columns_are_null = absent_as_null;
        translator.condition(&syntax::tree(sql)?)?;
        Ok(translator.filter)
    };
    // The parser's tree for `a + b + c ...` is as deep as the text is long, and dropping it recurses.
    let builder = thread::Builder::new().stack_size((16 << 20) + 256 * sql.len());
    thread::scope(|scope| {
        let parser = builder.spawn_scoped(scope, translate);
        let parser = parser.map_err(|cause| Error::io("cannot start the SQL parser", &cause))?;
        parser.join().unwrap_or_else(|_| Err(error!(Internal, "the SQL parser panicked")))
    })
}

struct Translator<'a> {
    filter: Filter,
    scope: Scope<'a>,
    /// The dates that it is now somewhere on earth.
    todays: RangeInclusive<i64>,
    /// The condition at hand lies under an odd number of NOTs.
    is_negated: bool,
    is_long: bool,
}

impl Translator<'_> {
    fn push(&mut self, terms: impl IntoIterator<Item = Term>) -> Result<()> {
        terms.into_iter().try_for_each(|term| self.filter.predicate.push(term))
    }

    fn condition(&mut self, whole: &Expr) -> Result<()> {
        let whole = bare(whole);
        match whole {
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                return self.chain(whole, op);
            }
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => {
                self.is_negated ^= true;
                self.condition(expr)?;
                self.is_negated ^= true;
                return self.push([Term::Not]);
            }
            _ => {}
        }
        let mut readings = Vec::new();
        self.scope.is_near_now.set(false);
        for today in self.todays.clone() {
            self.scope.today = today;
            let terms = self.scope.terms(whole);
            let needs_columns = self.scope.needs_columns.take();
            self.filter.needs_columns |= needs_columns;
            readings.push(if needs_columns { vec![Term::Unknown] } else { terms? });
            if !self.scope.has_used_today.take() {
                break;
            }
        }
        // No statistic can show that some element of every row matches.
        let is_negated = self.is_negated != (readings[0].last() == Some(&Term::Not));
        let denies_element = is_negated && readings[0].contains(&Term::AnyElement);
        let is_unknown = readings[0].contains(&Term::Unknown) && !self.scope.is_near_now.take();
        if is_unknown || denies_element {
            let number = self.filter.unknown.len() + 1;
            self.filter.unknown.push(if self.is_long {
                format!("unsupported condition {number}")
            } else {
                whole.to_string()
            });
        }
        let count = readings.len() as u32;
        if count == 1 {
            return self.push(readings.into_iter().flatten());
        }
        // `current_date` follows the engine's time zone, so the condition is unknown for the rows on
        // which the possible dates disagree: it is `any AND (all OR unknown)`.
        self.push(readings.concat().into_iter().chain([Term::Or(count)]))?;
        self.push(readings.concat())?;
        self.push([Term::And(count), Term::Unknown, Term::Or(2), Term::And(2)])
    }

    /// `a OR b OR c` leans left, so its operands are gathered by a loop.
    fn chain(&mut self, mut rest: &Expr, joiner: &BinaryOperator) -> Result<()> {
        let mut operands = Vec::new();
        while let Expr::BinaryOp { left, op, right } = rest
            && op == joiner
        {
            operands.push(&**right);
            rest = left;
        }
        operands.push(rest);
        if let Some(loose) = operands.iter().find(|operand| binds_differently(operand)) {
            return Err(error!(
                Ambiguous,
                "engines group {} differently beside AND and OR; add parentheses",
                shown(loose)
            ));
        }
        operands.iter().rev().try_for_each(|operand| self.condition(operand))?;
        let count = operands.len() as u32;
        self.push([if *joiner == BinaryOperator::And { Term::And(count) } else { Term::Or(count) }])
    }
}

/// Whether it holds XOR, or `||` where MySQL would read OR.
fn binds_differently(expr: &Expr) -> bool {
    let Expr::BinaryOp { left, op, .. } = expr else { return false };
    let compares = |op| comparison(op).is_some();
    matches!(op, BinaryOperator::Xor | BinaryOperator::StringConcat)
        || compares(op) && matches!(&**left, Expr::BinaryOp { op, .. } if compares(op))
}

fn bare(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

fn comparison(op: &BinaryOperator) -> Option<Comparison> {
    Some(match op {
        BinaryOperator::Eq => Comparison::Equal,
        BinaryOperator::NotEq => Comparison::NotEqual,
        BinaryOperator::Lt => Comparison::Less,
        BinaryOperator::LtEq => Comparison::LessOrEqual,
        BinaryOperator::Gt => Comparison::Greater,
        BinaryOperator::GtEq => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

impl Scope<'_> {
    /// A condition that is not made of others.
    fn terms(&self, whole: &Expr) -> Result<Vec<Term>> {
        let is = |operand, value| is(self.column(operand), value);
        let (mut terms, negated) = match whole {
            Expr::BinaryOp { left, op: BinaryOperator::Spaceship, right }
            | Expr::IsNotDistinctFrom(left, right) => (self.same(left, right)?, false),
            Expr::IsDistinctFrom(left, right) => (self.same(left, right)?, true),
            Expr::BinaryOp { left, op, right } => match comparison(op) {
                Some(comparison) => (self.compare(left, comparison, right)?, false),
                None => (vec![Term::Unknown], false),
            },
            Expr::Between { expr, negated, low, high } => {
                let low = self.compare(expr, Comparison::GreaterOrEqual, low)?;
                let high = self.compare(expr, Comparison::LessOrEqual, high)?;
                ([low, high, vec![Term::And(2)]].concat(), *negated)
            }
            Expr::In { expr, target: InTarget::List(list), negated, .. } => {
                (self.is_in(expr, list)?, *negated)
            }
            Expr::IsNull(operand) | Expr::IsUnknown(operand) => (is(operand, Literal::Null), false),
            Expr::IsNotNull(operand) | Expr::IsNotUnknown(operand) => {
                (is(operand, Literal::Null), true)
            }
            Expr::IsTrue(operand) => (is(operand, Literal::Boolean(true)), false),
            Expr::IsNotTrue(operand) => (is(operand, Literal::Boolean(true)), true),
            Expr::IsFalse(operand) => (is(operand, Literal::Boolean(false)), false),
            Expr::IsNotFalse(operand) => (is(operand, Literal::Boolean(false)), true),
            Expr::Like { negated, any: false, expr, pattern, escape_char } => {
                (self.like(expr, pattern, escape_char.as_deref()), *negated)
            }
            Expr::AnyOp { left, compare_op, right, .. }
                if let Some(op) = comparison(compare_op) =>
            {
                (self.any(left, op, right)?, false)
            }
            _ if let Some((name, arguments)) = call(whole)
                && let ("isnull" | "isnotnull", [operand]) = (&*name, &arguments[..]) =>
            {
                (is(operand, Literal::Null), name == "isnotnull")
            }
            _ if let Some(terms) = self.holds(whole)? => (terms, false),
            _ => (vec![self.alone(whole)?], false),
        };
        terms.extend(negated.then_some(Term::Not));
        Ok(terms)
    }

    /// A condition without an operator: a boolean column, a constant or a function.
    fn alone(&self, expr: &Expr) -> Result<Term> {
        if let Some(column) = self.column(expr) {
            return Ok(Term::Compare(column, Comparison::Equal, Literal::Boolean(true)));
        }
        Ok(match self.literal(expr)? {
            Some(Literal::Boolean(true)) => Term::And(0),
            Some(Literal::Boolean(false)) => Term::Or(0),
            Some(Literal::Null) => Term::Unknown,
            Some(_) => {
                return Err(error!(InvalidArgument, "{} is a value, not a condition", shown(expr)));
            }
            None => self.starts_with(expr).unwrap_or(Term::Unknown),
        })
    }

    fn compare(&self, left: &Expr, comparison: Comparison, right: &Expr) -> Result<Vec<Term>> {
        let (first, second) = (self.literal(left)?, self.literal(right)?);
        // Programs that build SQL start it with `1 = 1`.
        if let (Some(Literal::Number(first)), Some(Literal::Number(second))) = (&first, &second)
            && let (Ok(first), Ok(second)) = (first.parse::<i64>(), second.parse::<i64>())
            && comparison == Comparison::Equal
        {
            return Ok(vec![if first == second { Term::And(0) } else { Term::Or(0) }]);
        }
        let sides = [(left, comparison, right, second), (right, comparison.swapped(), left, first)];
        for (operand, comparison, other, value) in sides {
            if let Some(terms) = self.compare_now(operand, comparison, other) {
                self.is_near_now.set(true);
                return Ok(terms);
            }
            let Some(value) = value else { continue };
            if let Some(column) = self.column(operand) {
                return Ok(vec![Term::Compare(column, comparison, value)]);
            }
            if let Some((column, part)) = self.part_of(operand)
                && let Some(days) = part.days(&value)
            {
                return Ok(compare_days(column, comparison, days));
            }
            let test = |element| Term::Compare(element, comparison, value);
            if let Some(terms) = self.on_element(operand, test)? {
                return Ok(terms);
            }
        }
        Ok(match (self.column(left), self.column(right)) {
            // Naming both columns turns a misspelt one into an error, not a silent full scan. The
            // whole is unknown all the same, in case absent columns read as NULL.
            (Some(left), Some(right)) => {
                let (left, right) = (Term::IsNull(left), Term::IsNull(right));
                vec![left, right, Term::Unknown, Term::And(3), Term::Unknown, Term::Or(2)]
            }
            _ => vec![Term::Unknown],
        })
    }

    /// Equality that is never NULL.
    fn same(&self, left: &Expr, right: &Expr) -> Result<Vec<Term>> {
        Ok(match (self.literal(left)?, self.literal(right)?) {
            (_, Some(value)) => is(self.column(left), value),
            (Some(value), _) => is(self.column(right), value),
            _ => vec![Term::Unknown],
        })
    }

    fn is_in(&self, operand: &Expr, list: &[Expr]) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        if self.part_of(operand).is_some() {
            for item in list {
                terms.extend(self.compare(operand, Comparison::Equal, item)?);
            }
            terms.push(Term::Or(list.len() as u32));
        } else {
            let values = list.iter().map(|item| self.literal(item));
            let Some(values) = values.collect::<Result<Option<_>>>()? else {
                return Ok(vec![Term::Unknown]);
            };
            let test = |column| Term::In(column, values);
            match self.column(operand) {
                Some(column) => terms.push(test(column)),
                None => terms = self.on_element(operand, test)?.unwrap_or(vec![Term::Unknown]),
            }
        }
        Ok(terms)
    }

    fn like(&self, operand: &Expr, pattern: &Expr, escape: Option<&Expr>) -> Vec<Term> {
        let escape =
            escape.map(|escape| self.string(escape).and_then(|text| text.parse::<char>().ok()));
        let (Some(column), Some(pattern), None | Some(Some(_))) =
            (self.column(operand), self.string(pattern), escape)
        else {
            return vec![Term::Unknown];
        };
        let escape = escape.flatten();
        let (mut prefix, mut rest) = (String::new(), pattern);
        loop {
            let mut chars = rest.chars();
            match chars.next() {
                None => {
                    return vec![Term::Compare(
                        column,
                        Comparison::Equal,
                        Literal::String(prefix.into()),
                    )];
                }
                Some(next) if Some(next) == escape => match chars.next() {
                    Some(escaped) => prefix.push(escaped),
                    None => break,
                },
                Some('%' | '_') => break,
                // Without an ESCAPE clause, some engines take a backslash for one and others do not.
                Some('\\') if escape.is_none() => break,
                Some(next) => prefix.push(next),
            }
            rest = chars.as_str();
        }
        let start = Term::StartsWith(column, prefix.into());
        if escape != Some('%') && rest.bytes().all(|byte| byte == b'%') {
            return vec![start];
        }
        vec![start, Term::Unknown, Term::And(2)]
    }

    fn starts_with(&self, expr: &Expr) -> Option<Term> {
        let (name, arguments) = call(expr)?;
        let ("starts_with" | "startswith", [operand, prefix]) = (&*name, &arguments[..]) else {
            return None;
        };
        let Ok(Some(Literal::String(prefix))) = self.literal(prefix) else { return None };
        Some(Term::StartsWith(self.column(operand)?, prefix))
    }
}

fn is(column: Option<Column>, value: Literal) -> Vec<Term> {
    match (column, value) {
        (None, _) => vec![Term::Unknown],
        (Some(column), Literal::Null) => vec![Term::IsNull(column)],
        (Some(column), value) => {
            let equal = Term::Compare(column.clone(), Comparison::Equal, value);
            vec![equal, Term::IsNull(column), Term::Not, Term::And(2)]
        }
    }
}

fn shown(expr: &Expr) -> String {
    Quoted(expr.to_string().as_bytes()).to_string()
}
