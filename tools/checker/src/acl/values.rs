//! Variables, constants and the values of expressions.

use aclguard_core::internal::Arg;
use rustc_hash::FxHashMap;

use super::syntax::{Expression, Form};
use super::tokens::{Mistake, Parsed};
use crate::vendor::{Slot, Value, Variables, constant, constants};
use crate::words::{did_you_mean, nearest, quoted};

/// A name with one of these starts is meant as a vendor constant, and not as an unknown value.
const CONSTANT_PREFIXES: [&str; 5] =
    ["ACL_", "HCCL_DATA_TYPE_", "HCCL_REDUCE_", "PIXEL_FORMAT_", "DVPP_CHNMODE_"];

#[derive(Default)]
pub struct Names {
    slots: FxHashMap<String, Slot>,
    values: Vec<Value>,
}

impl Variables for Names {
    fn get(&self, slot: Slot) -> Value {
        self.values[slot].clone()
    }

    fn set(&mut self, slot: Slot, value: Value) {
        self.values[slot] = value;
    }
}

impl Names {
    pub fn assign(&mut self, name: &str, value: Value) {
        let slot = self.slot(name);
        // Only `&x` written in the call itself receives an output.
        let is_address = matches!(value, Value::Variable(_) | Value::Variables(_));
        self.set(slot, if is_address { Value::Plain(Arg::Local) } else { value });
    }

    /// The variable that was probably meant, if nothing has set one of this name.
    pub fn suggest_for(&self, name: &str) -> Option<&str> {
        const SHORTEST: usize = 3;
        if name.len() < SHORTEST || self.slots.contains_key(name) {
            return None;
        }
        let mut names: Vec<_> = self.slots.keys().map(String::as_str).collect();
        names.sort_unstable();
        nearest(name, names)
    }

    fn slot(&mut self, name: &str) -> Slot {
        self.slots.get(name).copied().unwrap_or_else(|| {
            self.slots.insert(name.to_owned(), self.values.len());
            self.values.push(Value::UNKNOWN);
            self.values.len() - 1
        })
    }

    pub fn evaluate(&mut self, expression: &Expression<'_>) -> Parsed<Value> {
        let mut fold = |operands: &[Expression<'_>], combine: fn(Arg, Arg) -> Arg| {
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
            Form::AddressOf(name) => Ok(Value::Variable(self.slot(name))),
            Form::Array(items) => {
                let values =
                    items.iter().map(|item| self.evaluate(item)).collect::<Parsed<Vec<_>>>()?;
                let slot =
                    |it: &Value| if let Value::Variable(slot) = it { Some(*slot) } else { None };
                if let Some(slots) =
                    values.iter().map(slot).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
                {
                    return Ok(Value::Variables(slots.into()));
                }
                // The fields of an array's structures stand one after the other.
                let items: Vec<_> = values.iter().flat_map(fields).collect();
                let integers: Option<_> = items.iter().map(|item| item.int()).collect();
                Ok(integers.map_or_else(|| Value::Handles(items.into()), Value::Integers))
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
        let known = self.slots.get(name).map(|&slot| self.get(slot));
        let known = known.or_else(|| constant(name).map(Value::int));
        known.or_else(|| {
            let is_miscased =
                name.matches('_').count() > 1 && constant(&name.to_ascii_uppercase()).is_some();
            let is_constant =
                is_miscased || CONSTANT_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            (!is_constant).then_some(Value::UNKNOWN)
        })
    }
}

fn fields(value: &Value) -> Vec<Arg> {
    match value {
        Value::Integers(list) => list.iter().copied().map(Arg::Int).collect(),
        Value::Handles(list) => list.to_vec(),
        value => vec![value.arg()],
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
