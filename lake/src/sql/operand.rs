//! The operands of a condition: columns, and the constants that every engine evaluates alike.

use std::cell::Cell;

use orcmeta::plan::{Column, Literal};
use orcmeta::{Quoted, Result, ensure, error};
use sqlparser::ast::{
    BinaryOperator, CharacterLength, DataType, ExactNumberInfo, Expr, Function, FunctionArg,
    FunctionArgExpr, FunctionArguments, Ident, Interval, UnaryOperator, Value,
};

use super::times::is_padded_date;
use super::{Columns, DAY_SECONDS, Found, bare, shown};

/// A column may be qualified by a catalog, a database and a table.
const MAX_QUALIFIERS: usize = 3;
/// A constant that is nested deeper is not evaluated. The parser does not bound `a + b + c ...`.
const MAX_CONSTANT_DEPTH: usize = 16;

/// What the operands of one condition are read with.
pub(super) struct Scope<'a> {
    pub columns: &'a Columns<'a>,
    pub absent_as_null: bool,
    /// In seconds since 1970.
    pub now: i64,
    /// The value of `current_date`, in days since 1970.
    pub today: i64,
    pub has_used_today: Cell<bool>,
    /// The condition is unknown only for times near the present moment, so it does prune.
    pub is_near_now: Cell<bool>,
    /// The condition has asked about a column that is [`Found::NotYetKnown`].
    pub needs_columns: Cell<bool>,
}

impl Scope<'_> {
    pub fn found(&self, column: &Column) -> Found {
        let found = (self.columns)(column);
        self.needs_columns.update(|needs| needs || found == Found::NotYetKnown);
        found
    }

    pub fn column(&self, expr: &Expr) -> Option<Column> {
        match bare(expr) {
            Expr::Identifier(name) => Some(Column::nested([&name.value])),
            Expr::CompoundIdentifier(names) => self.qualified(names),
            // The parser takes this common name for the function.
            Expr::Function(Function { name, args: FunctionArguments::None, .. })
                if name.to_string().eq_ignore_ascii_case("user") =>
            {
                Some(Column::path(name.to_string()))
            }
            // `$1` is the first column.
            Expr::Value(value) => match &value.value {
                Value::Placeholder(text) => Some(Column::Position(
                    text.strip_prefix('$')?.parse::<u32>().ok()?.checked_sub(1)?,
                )),
                _ => None,
            },
            _ => None,
        }
    }

    fn is_absent(&self, names: &[Ident]) -> bool {
        self.found(&path(names)) == Found::Absent
    }

    /// `o.id` is the field of a struct `o`. If there is no such struct, `o` is the table's alias.
    pub fn qualified(&self, names: &[Ident]) -> Option<Column> {
        let rests = (1..names.len()).take(MAX_QUALIFIERS).map(|skipped| &names[skipped..]);
        let is_alias = self.is_absent(names) && self.is_absent(&names[..1]);
        match rests.filter(|_| is_alias).find(|rest| !self.is_absent(rest)) {
            None => Some(path(names)),
            // It may as well be a struct that only other files have.
            Some(_) if self.absent_as_null => None,
            Some(rest) => Some(path(rest)),
        }
    }

    /// The text of a string, with its backslashes as they were written.
    pub fn string<'e>(&self, expr: &'e Expr) -> Option<&'e str> {
        match bare(expr) {
            Expr::Value(value) => text(&value.value),
            // To Spark and Hive this is a string. To other engines it is a column, if there is one.
            Expr::Identifier(name @ Ident { quote_style: Some('"'), .. })
                if !self.absent_as_null =>
            {
                self.is_absent(std::slice::from_ref(name)).then_some(&name.value)
            }
            _ => None,
        }
    }

    /// `None` if the expression is not a constant that we can evaluate.
    pub fn literal(&self, expr: &Expr) -> Result<Option<Literal>> {
        self.constant(expr, MAX_CONSTANT_DEPTH)
    }

    fn constant(&self, expr: &Expr, depth: usize) -> Result<Option<Literal>> {
        use BinaryOperator::{Divide, Minus, Plus};
        let Some(depth) = depth.checked_sub(1) else { return Ok(None) };
        Ok(match bare(expr) {
            Expr::Value(value) if text(&value.value).is_none() => other_value(expr, &value.value)?,
            quoted if let Some(text) = self.string(quoted) => {
                // Hive and Spark take a backslash in a plain string for an escape, and other
                // engines do not.
                let has_escapes = matches!(quoted, Expr::Value(value) if matches!(
                    value.value,
                    Value::EscapedStringLiteral(_) | Value::UnicodeStringLiteral(_)
                ));
                (has_escapes || !text.contains('\\')).then(|| Literal::String(text.into()))
            }
            Expr::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
                digits(expr).and_then(|digits| number(&format!("{sign}{digits}")))
            }
            Expr::TypedString(typed) => match text(&typed.value.value) {
                // Unlike a cast, `DECIMAL '1.5'` takes its scale from the text.
                Some(text) if typed.data_type == DataType::Decimal(ExactNumberInfo::None) => {
                    Some(Literal::Number(text.trim().into()))
                }
                Some(text) => cast(Literal::String(text.into()), &typed.data_type)?,
                None => None,
            },
            Expr::Cast { expr, data_type, format: None, .. } => match self.constant(expr, depth)? {
                Some(value) => cast(value, data_type)?,
                None => None,
            },
            Expr::BinaryOp { left, op: op @ (Minus | Divide), right }
                if let Expr::BinaryOp { left: first, op: inner, right: second } = &**left
                    && inner == op
                    && [first, second, right].iter().all(|part| digits(part).is_some()) =>
            {
                let hint = "a date goes in quotes, like '2024-01-05'";
                return Err(error!(Ambiguous, "{} is arithmetic; {hint}", shown(expr)));
            }
            Expr::BinaryOp { left, op: op @ (Minus | Plus), right } => {
                shifted(self.constant(left, depth).unwrap_or(None), *op == Plus, self.days(right))
            }
            other => {
                call(other).and_then(|(name, arguments)| self.result(&name, &arguments, depth))
            }
        })
    }

    /// The result of a function of dates, or of one that casts.
    fn result(&self, name: &str, arguments: &[&Expr], depth: usize) -> Option<Literal> {
        let converted = |value, to| cast(self.constant(value, depth).ok()??, &to).ok()?;
        match (name, arguments) {
            ("current_date" | "curdate", []) => {
                self.has_used_today.set(true);
                Some(Literal::Date(self.today))
            }
            ("date" | "to_date" | "from_iso8601_date", [value]) => converted(value, DataType::Date),
            ("to_date", [value, format])
                if self.string(format)? == "yyyy-MM-dd"
                    && is_padded_date(self.string(value)?.as_bytes()) =>
            {
                converted(value, DataType::Date)
            }
            ("timestamp" | "to_timestamp", [value]) => {
                converted(value, DataType::TimestampNtz(None))
            }
            ("date_add" | "dateadd" | "date_sub", [date, days]) => {
                shifted(converted(date, DataType::Date), name != "date_sub", self.days(days))
            }
            // This is Trino's form, whose result has the type of its last argument.
            ("date_add", [unit, days, date]) if self.string(unit)?.eq_ignore_ascii_case("day") => {
                shifted(self.constant(date, depth).ok()?, true, whole_number(days))
            }
            (_, [value]) => converted(value, spark_type(name)?),
            _ => None,
        }
    }

    /// The count of days in `7`, or in an interval of days or weeks.
    fn days(&self, expr: &Expr) -> Option<i32> {
        match bare(expr) {
            Expr::Interval(_) => {
                // An interval of hours turns a date into a timestamp, even if they make whole days.
                let (count, unit) = self.interval(expr).filter(|&(_, unit)| unit >= DAY_SECONDS)?;
                count.checked_mul((unit / DAY_SECONDS) as i32)
            }
            other => whole_number(other),
        }
    }

    pub fn interval_seconds(&self, expr: &Expr) -> Option<i64> {
        self.interval(expr).map(|(count, unit)| i64::from(count) * unit)
    }

    /// The count in `INTERVAL 7 DAYS`, `INTERVAL '7' DAY` or `INTERVAL '7 days'`, and the seconds in
    /// its unit. Months and years have no fixed length, and engines differ on their ends.
    fn interval(&self, expr: &Expr) -> Option<(i32, i64)> {
        let Expr::Interval(Interval { value, leading_field, last_field: None, .. }) = bare(expr)
        else {
            return None;
        };
        let (count, unit) = match (self.string(value), leading_field) {
            (Some(count), Some(unit)) => (count.parse().ok()?, unit.to_string()),
            (None, Some(unit)) => (whole_number(value)?, unit.to_string()),
            (text, None) => {
                let (count, unit) = text?.trim().split_once(' ')?;
                (count.parse().ok()?, unit.trim().to_owned())
            }
        };
        let unit = unit.to_ascii_lowercase();
        let seconds = match unit.strip_suffix('s').unwrap_or(&unit) {
            "week" => 7 * DAY_SECONDS,
            "day" => DAY_SECONDS,
            "hour" => 3600,
            "minute" => 60,
            "second" => 1,
            _ => return None,
        };
        Some((count, seconds))
    }
}

fn whole_number(expr: &Expr) -> Option<i32> {
    match bare(expr) {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
            digits(expr)?.parse::<i32>().ok()?.checked_neg()
        }
        other => digits(other)?.parse().ok(),
    }
}

/// The type that Spark means by a name in `int('5')` or `CAST('5' AS long)`.
fn spark_type(name: &str) -> Option<DataType> {
    Some(match name {
        "tinyint" | "byte" => DataType::TinyInt(None),
        "smallint" | "short" => DataType::SmallInt(None),
        "int" => DataType::Int(None),
        "bigint" | "long" => DataType::BigInt(None),
        "float" => DataType::Float(ExactNumberInfo::None),
        "double" => DataType::Double(ExactNumberInfo::None),
        "string" => DataType::String(None),
        "boolean" => DataType::Boolean,
        _ => return None,
    })
}

fn path(names: &[Ident]) -> Column {
    Column::nested(names.iter().map(|name| &name.value))
}

/// The name, in lower case, and the arguments of a plain call of a function.
pub(super) fn call(expr: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Function(function) = expr else { return None };
    let arguments = match &function.args {
        FunctionArguments::None => &[][..],
        FunctionArguments::List(list) => &list.args,
        FunctionArguments::Subquery(_) => return None,
    };
    let arguments = arguments.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    Some((function.name.to_string().to_ascii_lowercase(), arguments.collect::<Option<_>>()?))
}

fn shifted(date: Option<Literal>, is_later: bool, days: Option<i32>) -> Option<Literal> {
    let (Literal::Date(date), days) = (date?, i64::from(days?)) else { return None };
    Some(Literal::Date(if is_later { date + days } else { date - days }))
}

fn text(value: &Value) -> Option<&str> {
    match value {
        Value::SingleQuotedString(text)
        | Value::EscapedStringLiteral(text)
        | Value::UnicodeStringLiteral(text)
        | Value::NationalStringLiteral(text) => Some(text),
        _ => None,
    }
}

fn digits(expr: &Expr) -> Option<&str> {
    match bare(expr) {
        Expr::Value(value) if let Value::Number(digits, _) = &value.value => Some(digits),
        _ => None,
    }
}

/// A number with any of Spark's and Hive's suffixes.
fn number(text: &str) -> Option<Literal> {
    let digits = text.trim_end_matches(|letter: char| letter.is_ascii_uppercase());
    match &text[digits.len()..] {
        "D" => digits.parse().ok().map(Literal::Double),
        "F" => digits.parse().ok().map(Literal::Float),
        _ => Some(Literal::Number(digits.into())),
    }
}

/// A value other than a string.
fn other_value(expr: &Expr, value: &Value) -> Result<Option<Literal>> {
    Ok(match value {
        Value::Null => Some(Literal::Null),
        Value::Boolean(value) => Some(Literal::Boolean(*value)),
        Value::Number(digits, _) => number(digits),
        Value::HexStringLiteral(digits) => {
            let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
            let bytes = digits.as_bytes().chunks(2).map(byte).collect::<Option<_>>();
            let bytes = bytes.filter(|_| digits.len() % 2 == 0);
            let odd = || error!(InvalidArgument, "{} needs two hex digits a byte", shown(expr));
            let bytes: Vec<u8> = bytes.ok_or_else(odd)?;
            // `0x30` arrives as `X'30'` does, and a numeric column would read that string as 0.
            let is_number = String::from_utf8_lossy(&bytes).trim().parse::<f64>().is_ok();
            (!is_number).then_some(Literal::String(bytes))
        }
        _ => None,
    })
}

/// `None` unless the cast keeps the value, because engines round, cut and overflow in different ways.
fn cast(value: Literal, to: &DataType) -> Result<Option<Literal>> {
    use DataType::*;
    use ExactNumberInfo::{None as Any, Precision, PrecisionAndScale};
    if let Custom(name, _) = to
        && let Some(known) = spark_type(&name.to_string().to_ascii_lowercase())
    {
        return cast(value, &known);
    }
    let (text, is_string) = match (&value, to) {
        (Literal::Null, _) | (Literal::Date(_), Date) => return Ok(Some(value)),
        (&Literal::Date(days), Timestamp(None, _) | TimestampNtz(None)) => {
            return Ok(Some(Literal::Timestamp { seconds: days * DAY_SECONDS, nanos: 0 }));
        }
        (Literal::Number(digits), _) => (&digits[..], false),
        (Literal::String(bytes), _) if let Ok(text) = str::from_utf8(bytes) => (text, true),
        _ => return Ok(None),
    };
    let digits = text.trim();
    let integer = |bits: u32| {
        let value: i64 = digits.parse().ok()?;
        matches!(value >> (bits - 1), 0 | -1).then_some(Literal::Integer(value))
    };
    Ok(match to {
        Date if is_string => Some(Literal::parse_date(text)?),
        Timestamp(None, _) | TimestampNtz(None) | Datetime(None) if is_string => {
            Some(Literal::parse_timestamp(text)?)
        }
        Double(Any) | DoublePrecision => {
            let value = digits.parse().ok().map(Literal::Double);
            ensure!(
                value.is_some(),
                InvalidArgument,
                "{} is not a number",
                Quoted(text.as_bytes())
            );
            value
        }
        // FLOAT has 32 bits in some engines and 64 in others.
        Float(Any) | Real => {
            let value = digits.parse::<f64>().ok();
            value
                .filter(|&value| f64::from(value as f32) == value)
                .map(|it| Literal::Float(it as f32))
        }
        TinyInt(_) => integer(8),
        SmallInt(_) => integer(16),
        Int(_) | Integer(_) => integer(32),
        BigInt(_) => integer(64),
        Decimal(size) | Numeric(size) | Dec(size) => match *size {
            // This is Spark's and Hive's default, and the smallest of any engine.
            Any => decimal(digits, 10, 0),
            Precision(precision) => decimal(digits, precision, 0),
            PrecisionAndScale(precision, scale) => {
                scale.try_into().ok().and_then(|scale| decimal(digits, precision, scale))
            }
        },
        String(None) | Text | Varchar(None) => {
            let is_printed_alike =
                is_string || text.parse().is_ok_and(|n: i64| n.to_string() == text);
            is_printed_alike.then(|| Literal::String(text.into()))
        }
        Varchar(Some(CharacterLength::IntegerLength { length, .. })) => {
            (is_string && text.len() as u64 <= *length).then(|| Literal::String(text.into()))
        }
        Boolean | Bool => digits.to_ascii_lowercase().parse().ok().map(Literal::Boolean),
        _ => None,
    })
}

/// The number `text`, if a decimal of this precision and scale holds it exactly.
fn decimal(text: &str, precision: u64, scale: u64) -> Option<Literal> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let is_plain =
        !whole.is_empty() && [whole, fraction].concat().bytes().all(|b| b.is_ascii_digit());
    let fits = whole.trim_start_matches('0').len() as u64 <= precision.checked_sub(scale)?
        && fraction.trim_end_matches('0').len() as u64 <= scale;
    (is_plain && fits).then(|| Literal::Number(text.into()))
}
