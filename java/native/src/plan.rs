//! The native methods that prune one file and answer aggregates on it. Predicates cross from Java
//! as their wire messages.

use std::sync::Arc;

use orcmeta::plan::{self, Aggregate, Column, Finding, Literal, Predicate, Pruning, Reason, Term};
use orcmeta::proto::ColumnReference;
use orcmeta::tail::Tail;
use orcmeta::{Result, error};
use prost::Message;

use crate::array::Array;
use crate::boundary::Handle;
use crate::jvm::Env;
use crate::pack::{Packer, Unpacker};

/// The stripes that stay; stripe, column and reason for each finding; then the number that stay,
/// the number in the file, and whether the file's statistics ruled all out.
fn packed_pruning(env: Env, pruning: Pruning) -> Result<Array<u64>> {
    let Pruning { stripes: mut words, stripe_count, ruled_out_by_file, findings } = pruning;
    let kept = words.len() as u64;
    words.reserve_exact(3 * findings.len() + 3);
    words.extend(findings.iter().flat_map(|it| [it.stripe, it.column.into(), it.reason as u64]));
    words.extend([kept, stripe_count, ruled_out_by_file.into()]);
    env.array(&words)
}

fn unpacked_pruning(words: &[u64]) -> Option<Pruning> {
    let (words, &[kept, stripe_count, ruled_out]) = words.split_last_chunk()?;
    let (stripes, findings) = words.split_at_checked(kept as usize)?;
    let finding = |it: &[u64]| {
        let reason = Reason::from_number(it[2] as u32)?;
        Some(Finding { stripe: it[0], column: it[1] as u32, reason })
    };
    Some(Pruning {
        stripes: stripes.to_vec(),
        stripe_count,
        ruled_out_by_file: ruled_out != 0,
        findings: findings.chunks_exact(3).map(finding).collect::<Option<_>>()?,
    })
}

fn prune(env: Env, tail: &Tail, predicate: &Predicate, explain: bool) -> Result<Array<u64>> {
    let prune = if explain { plan::explain } else { plan::prune };
    packed_pruning(env, prune(tail, predicate)?)
}

/// The column that a `ColumnRef` names.
pub fn column(encoded: &[u8]) -> Result<Column> {
    let message = ColumnReference::decode(encoded).map_err(|cause| error!(Internal, "{cause}"))?;
    Column::from_message(&message)
}

pub fn columns(input: &mut Unpacker<'_>) -> Result<Vec<Column>> {
    input.list(|input| column(input.bytes()?))
}

fn packed_literal(literal: Literal) -> Result<Packer> {
    let mut out = Packer::with_capacity(32);
    pack_literal(&mut out, &literal).map(|()| out)
}

/// Java has one empty `Optional` for both NULL and no literal.
pub fn pack_optional_literal(out: &mut Packer, literal: &Option<Literal>) -> Result<()> {
    pack_literal(out, literal.as_ref().unwrap_or(&Literal::Null))
}

/// A number for its Java class, then its value.
pub fn pack_literal(out: &mut Packer, literal: &Literal) -> Result<()> {
    match *literal {
        Literal::Null => out.count(0),
        Literal::Boolean(value) => out.count(1).number(value),
        Literal::Integer(value) => out.count(2).signed(value),
        Literal::Float(value) => out.count(3).number(value.to_bits()),
        Literal::Double(value) => out.count(4).number(value.to_bits()),
        Literal::Decimal { unscaled, scale } => out
            .count(5)
            .signed(unscaled as i64)
            .signed((unscaled >> 64) as i64)
            .signed(scale.into()),
        Literal::String(ref bytes) => out.count(6).bytes(bytes),
        Literal::Date(days) => out.count(7).signed(days),
        Literal::Timestamp { seconds, nanos } => out.count(8).signed(seconds).number(nanos),
        Literal::Instant { seconds, nanos } => out.count(9).signed(seconds).number(nanos),
        Literal::Number(_) => return Err(error!(Unsupported, "a value is of no column type")),
    };
    Ok(())
}

natives! {
    // The result has at least one term, so that Java can join it with others.
    fn predicateNormalize(_, encoded: Vec<u8>) -> Vec<u8> {
        let mut predicate = Predicate::decode(&encoded)?;
        if predicate.terms()?.is_empty() {
            predicate.push(Term::And(0))?;
        }
        predicate.encode()
    }

    fn predicatePrepare(_, encoded: Vec<u8>) -> Handle {
        Ok(Handle::new(Arc::new(Predicate::decode(&encoded)?)))
    }

    fn predicateMemory(_, predicate: &Arc<Predicate>) -> usize {
        Ok(predicate.memory_bytes())
    }

    fn tailPrune(env, tail: &Tail, predicate: Vec<u8>, explain: bool) -> Array<u64> {
        prune(env, tail, &Predicate::decode(&predicate)?, explain)
    }

    fn tailPrunePrepared(env, tail: &Tail, predicate: &Arc<Predicate>, explain: bool) -> Array<u64> {
        prune(env, tail, predicate, explain)
    }

    fn pruningEncode(_, packed: Vec<u64>) -> Vec<u8> {
        let pruning = unpacked_pruning(&packed);
        pruning.ok_or_else(|| error!(Internal, "a packed pruning is malformed"))?.encode()
    }

    fn pruningDecode(env, encoded: Vec<u8>) -> Array<u64> {
        packed_pruning(env, Pruning::decode(&encoded)?)
    }

    fn tailCountRows(_, tail: &Tail) -> u64 {
        plan::count_rows(tail)
    }

    fn tailAggregate(_, tail: &Tail, function: u32, encoded: Vec<u8>) -> Packer {
        packed_literal(plan::aggregate(tail, Aggregate::from_number(function)?, &column(&encoded)?)?)
    }

    fn aggregateDecode(_, encoded: Vec<u8>) -> Packer {
        packed_literal(Literal::decode_result(&encoded)?)
    }
}
