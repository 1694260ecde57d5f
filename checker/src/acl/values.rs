//! Variables, constants and the values of expressions.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use aclguard_core::internal::Arg;
use aclguard_hal::table::{CODES, CONSTANTS};

use super::syntax::{Expression, Form};
use super::tokens::{Mistake, Parsed};
use crate::suggest::{did_you_mean, quoted};

/// A name with one of these starts is meant as a vendor constant, and not as an unknown value.
const CONSTANT_PREFIXES: [&str; 3] = ["ACL_", "PIXEL_FORMAT_", "DVPP_CHNMODE_"];

static VENDOR: LazyLock<HashMap<&str, i64>> = LazyLock::new(|| constants().collect());

fn constants() -> impl Iterator<Item = (&'static str, i64)> {
    CONSTANTS.iter().copied().chain(CODES.iter().map(|&(code, name)| (name, i64::from(code))))
}

#[derive(Clone)]
pub enum Value {
    Plain(Arg),
    Text(Rc<str>),
    /// An array whose elements are all known.
    Integers(Rc<[i64]>),
}

impl Value {
    pub const UNKNOWN: Self = Self::Plain(Arg::Unknown);

    pub fn int(value: i64) -> Self {
        Self::Plain(Arg::Int(value))
    }

    pub fn address(base: u64) -> Self {
        Self::Plain(Arg::Address { base, offset: Some(0) })
    }

    pub fn arg(&self) -> Arg {
        match self {
            Self::Plain(arg) => *arg,
            Self::Text(_) | Self::Integers(_) => Arg::Local,
        }
    }
}

#[derive(Default)]
pub struct Variables(HashMap<String, Value>);

impl Variables {
    pub fn set(&mut self, name: &str, value: Value) {
        match self.0.get_mut(name) {
            Some(slot) => *slot = value,
            None => _ = self.0.insert(name.to_owned(), value),
        }
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.0.get(name).cloned()
    }

    pub fn evaluate(&self, expression: &Expression<'_>) -> Parsed<Value> {
        let fold = |operands: &[Expression<'_>], combine: fn(Arg, Arg) -> Arg| {
            operands
                .iter()
                .try_fold(Arg::Int(0), |total, operand| {
                    Ok(combine(total, self.evaluate(operand)?.arg()))
                })
                .map(Value::Plain)
        };
        match &expression.form {
            Form::Integer(value) => Ok(Value::int(*value)),
            Form::Fraction => Ok(Value::UNKNOWN),
            Form::Text(text) => Ok(Value::Text(text.as_str().into())),
            Form::AddressOf(_) => Ok(Value::Plain(Arg::Local)),
            Form::Array(items) => {
                let integer =
                    |item| Ok(self.evaluate(item)?.arg().size().map(|value| value as i64));
                let items = items.iter().map(integer).collect::<Parsed<Vec<_>>>()?;
                let integers: Option<_> = items.into_iter().collect();
                Ok(integers.map_or(Value::Plain(Arg::Local), Value::Integers))
            }
            Form::Or(operands) => fold(operands, or),
            Form::Sum(operands) => fold(operands, sum),
            Form::Name(name) => self.look_up(name).ok_or_else(|| {
                Mistake::new(expression.span.clone(), format!("unknown constant {}", quoted(name)))
                    .with_help(did_you_mean(name, constants().map(|(name, _)| name)))
            }),
        }
    }

    fn look_up(&self, name: &str) -> Option<Value> {
        let known =
            self.0.get(name).cloned().or_else(|| VENDOR.get(name).map(|&value| Value::int(value)));
        known.or_else(|| {
            let is_miscased = name.matches('_').count() > 1
                && VENDOR.contains_key(name.to_ascii_uppercase().as_str());
            let is_constant =
                is_miscased || CONSTANT_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            (!is_constant).then_some(Value::UNKNOWN)
        })
    }
}

fn or(left: Arg, right: Arg) -> Arg {
    if let (Arg::Int(left), Arg::Int(right)) = (left, right) {
        Arg::Int(left | right)
    } else {
        Arg::Unknown
    }
}

fn sum(left: Arg, right: Arg) -> Arg {
    match (left, right) {
        (Arg::Int(left), Arg::Int(right)) => Arg::Int(left.wrapping_add(right)),
        (Arg::Address { base, offset }, other) | (other, Arg::Address { base, offset }) => {
            Arg::Address {
                base,
                offset: offset.zip(other.size()).map(|(offset, more)| offset.wrapping_add(more)),
            }
        }
        (Arg::Local, Arg::Int(_)) | (Arg::Int(_), Arg::Local) => Arg::Local,
        _ => Arg::Unknown,
    }
}
