//! From text to a syntax tree. What Spark, Hive or a word processor write, and the parser's generic
//! dialect does not know, is mended in the tokens.

use std::borrow::Cow;

use orcmeta::{Error, Quoted, Result, error};
use sqlparser::ast::Expr;
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

const MAX_DEPTH: usize = 100;
/// What may follow a number in Spark and Hive: decimal, double, float, smallint and tinyint. The
/// tokenizer knows `L` itself.
const NUMBER_SUFFIXES: [&str; 5] = ["BD", "D", "F", "S", "Y"];

/// In the tree, the digits of a number are followed by its suffix in upper case.
pub(super) fn tree(sql: &str) -> Result<Expr> {
    let parse = || {
        let parser = Parser::new(&GenericDialect).with_recursion_limit(MAX_DEPTH);
        let mut parser = parser.with_tokens_with_locations(tokens(sql)?);
        let _ = parser.parse_keyword(Keyword::WHERE);
        let tree = parser.parse_expr()?;
        skip_later_clauses(&mut parser)?;
        let _ = parser.consume_token(&Token::SemiColon);
        match parser.peek_token() {
            end if end.token == Token::EOF => Ok(tree),
            other => parser.expected("AND, OR or the end", other),
        }
    };
    parse().map_err(|cause| {
        let first = sql.trim_start_matches('\u{feff}').split_whitespace().next();
        match first.is_some_and(|word| word.eq_ignore_ascii_case("select")) {
            true => {
                error!(InvalidArgument, "this is a whole query; give only what follows its WHERE")
            }
            false => syntax_error(cause),
        }
    })
}

/// Passes over the clauses that say what is done with the matching rows, and not which rows match.
fn skip_later_clauses(parser: &mut Parser<'_>) -> std::result::Result<(), ParserError> {
    parser.parse_optional_group_by()?;
    if parser.parse_keyword(Keyword::HAVING) {
        parser.parse_expr()?;
    }
    parser.parse_optional_order_by()?;
    let limits = [Keyword::LIMIT, Keyword::OFFSET, Keyword::FETCH];
    while let Some(keyword) = parser.parse_one_of_keywords(&limits) {
        match keyword {
            Keyword::LIMIT if parser.parse_keyword(Keyword::ALL) => {}
            Keyword::LIMIT => _ = parser.parse_literal_uint()?,
            Keyword::OFFSET => _ = parser.parse_offset()?,
            _ => _ = parser.parse_fetch()?,
        }
    }
    Ok(())
}

fn tokens(sql: &str) -> std::result::Result<Vec<TokenWithSpan>, ParserError> {
    let sql = straightened(sql.trim_start_matches('\u{feff}'));
    let mut mended: Vec<TokenWithSpan> = Vec::new();
    for mut next in Tokenizer::new(&GenericDialect, &sql).tokenize_with_location()? {
        if let (Some(Token::Number(digits, false)), Token::Word(word)) =
            (mended.last_mut().map(|last| &mut last.token), &next.token)
            && let suffix = word.to_string().to_ascii_uppercase()
            && NUMBER_SUFFIXES.contains(&&*suffix)
        {
            digits.push_str(&suffix);
            continue;
        }
        if next.token == Token::ExclamationMark {
            next.token = Token::make_keyword("NOT");
        }
        mended.push(next);
    }
    Ok(mended)
}

/// `sql` with plain quotes for the curly ones that enclose a string or a name. Within plain quotes
/// and comments they are text, and stay.
fn straightened(sql: &str) -> Cow<'_, str> {
    let plain = |quote| match quote {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        other => other,
    };
    let is_stray = |token: &Token| matches!(token, Token::Char(found) if plain(*found) != *found);
    let is_fine = |tokens: Vec<Token>| !tokens.iter().any(is_stray);
    if sql.is_ascii() || Tokenizer::new(&GenericDialect, sql).tokenize().is_ok_and(is_fine) {
        return sql.into();
    }
    let mut opener = None;
    let straighten = |next: char| match opener {
        None => {
            opener = Some(next).filter(|&quote| "'\"`".contains(plain(quote)));
            plain(next)
        }
        Some(open) if next == open || plain(open) != open && plain(next) == plain(open) => {
            opener = None;
            plain(next)
        }
        Some(_) => next,
    };
    sql.chars().map(straighten).collect()
}

fn syntax_error(cause: ParserError) -> Error {
    match cause {
        ParserError::RecursionLimitExceeded => {
            error!(LimitExceeded, "the SQL is nested more than {MAX_DEPTH} levels deep")
        }
        ParserError::TokenizerError(text) | ParserError::ParserError(text) => {
            let hint =
                "strings go in single quotes, and names that are SQL keywords in double quotes";
            error!(InvalidArgument, "cannot read the SQL: {}; {hint}", Quoted(text.as_bytes()))
        }
    }
}
