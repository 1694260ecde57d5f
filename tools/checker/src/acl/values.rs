//! Variables, constants and the values of expressions.

use aclguard_core::internal::Arg;
use rustc_hash::FxHashMap;

use super::syntax::{Expression, Form, Term};
use super::tokens::{Mistake, Parsed, unescape};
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

    /// Leaves on `stack` the value of each expression in `terms`.
    pub fn evaluate_all(&mut self, terms: &[Term<'_>], stack: &mut Vec<Value>) -> Parsed<()> {
        stack.clear();
        for term in terms {
            let value = match term.form {
                Form::Integer(value) => Value::int(value),
                Form::Fraction => Value::UNKNOWN,
                Form::Text(written) => Value::Text(unescape(written).into()),
                Form::AddressOf(name) => Value::Variable(self.slot(name)),
                Form::Name(name) => match self.slots.get(name) {
                    Some(&slot) => self.get(slot),
                    None => Value::Plain(unset(name, term)?),
                },
                Form::Array(count) => {
                    let first = stack.len().saturating_sub(count);
                    let value = array(&stack[first..]);
                    stack.truncate(first);
                    value
                }
                Form::Or => join(stack, or),
                Form::Sum => join(stack, sum),
            };
            stack.push(value);
        }
        Ok(())
    }

    pub fn evaluate(
        &mut self,
        expression: Expression<'_>,
        stack: &mut Vec<Value>,
    ) -> Parsed<Value> {
        self.evaluate_all(expression, stack)?;
        Ok(stack.pop().unwrap_or(Value::UNKNOWN))
    }
}

/// The value of a name that no variable has.
fn unset(name: &str, term: &Term<'_>) -> Parsed<Arg> {
    if let Some(value) = constant(name) {
        return Ok(Arg::Int(value));
    }
    let is_miscased = name.bytes().filter(|&it| it == b'_').count() > 1
        && constant(&name.to_ascii_uppercase()).is_some();
    if is_miscased || CONSTANT_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return Err(Mistake::new(term.span.clone(), format!("unknown constant {}", quoted(name)))
            .with_help(did_you_mean(name, constants().map(|(name, _)| name))));
    }
    Ok(Arg::Unknown)
}

fn array(values: &[Value]) -> Value {
    let int = |it: &Value| it.arg().int();
    if values.iter().all(|it| int(it).is_some()) {
        // An iterator of known length fills the array with one allocation.
        return Value::Integers(values.iter().map(|it| int(it).unwrap_or(0)).collect());
    }
    let slot = |it: &Value| if let Value::Variable(slot) = it { Some(*slot) } else { None };
    if let Some(slots) = values.iter().map(slot).collect() {
        return Value::Variables(slots);
    }
    // The fields of an array's structures stand one after the other.
    let items: Vec<_> = values.iter().flat_map(fields).collect();
    let integers: Option<_> = items.iter().map(|item| item.int()).collect();
    integers.map_or_else(|| Value::Handles(items.into()), Value::Integers)
}

fn join(stack: &mut Vec<Value>, combine: fn(Arg, Arg) -> Arg) -> Value {
    let mut pop = || stack.pop().map_or(Arg::Unknown, |it| it.arg());
    let (right, left) = (pop(), pop());
    Value::Plain(combine(left, right))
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
