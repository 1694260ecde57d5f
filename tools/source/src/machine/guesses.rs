//! Unknown values, and what has been assumed about them to choose a path.
//!
//! An assumption keeps later choices consistent with earlier ones. It never reaches the validator.

use std::collections::{HashMap, HashSet};

use crate::prelude::*;

/// It takes three rounds to reuse one of two buffers.
pub const ROUNDS: i64 = 3;
const DEEPEST_DERIVATION: usize = 6;

/// How many rounds a loop of unknown count runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rounds {
    /// The count is a fact that the vendor's library would tell, such as a model's number of outputs.
    pub of_facts: i64,
    pub of_others: i64,
}

impl Default for Rounds {
    fn default() -> Self {
        Self { of_facts: ROUNDS, of_others: ROUNDS }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(usize);

enum Origin {
    /// It was there before the code that we see began, so it is none of that code's own objects.
    Outside,
    Lost,
    Derived(Operator, Value, Value),
}

#[derive(Default)]
pub struct Guesses {
    origins: Vec<Origin>,
    derived: HashMap<(Operator, Value, Value), Symbol>,
    assumed: HashMap<Value, Value>,
    nonzero: HashSet<Value>,
    facts: HashSet<Value>,
    /// The first variable that held each unknown.
    homes: Vec<Option<Cell>>,
    pub rounds: Rounds,
}

impl Guesses {
    fn add(&mut self, origin: Origin) -> Symbol {
        self.origins.push(origin);
        self.homes.push(None);
        Symbol(self.origins.len() - 1)
    }

    pub fn lost(&mut self) -> Value {
        Value::Unknown(self.add(Origin::Lost))
    }

    pub fn outside(&mut self) -> Value {
        Value::Unknown(self.add(Origin::Outside))
    }

    fn origin(&self, value: &Value) -> Option<&Origin> {
        if let Value::Unknown(symbol) = value { self.origins.get(symbol.0) } else { None }
    }

    pub fn is_lost(&self, value: &Value) -> bool {
        matches!(self.origin(value), Some(Origin::Lost))
    }

    pub fn is_outside(&self, value: &Value) -> bool {
        matches!(self.origin(value), Some(Origin::Outside))
    }

    pub fn home(&mut self, symbol: Symbol) -> &mut Option<Cell> {
        &mut self.homes[symbol.0]
    }

    /// The first unknown that the value was computed from.
    pub fn root<'v>(&'v self, mut value: &'v Value) -> &'v Value {
        for _ in 0..DEEPEST_DERIVATION {
            match self.origin(value) {
                Some(Origin::Derived(operator, left, right)) if *operator != Operator::Other => {
                    value = if left.is_unknown() { left } else { right };
                }
                _ => break,
            }
        }
        value
    }

    /// An unknown value as a positive number times a product of unknowns, which are sorted.
    pub fn factors(&self, value: &Value) -> Option<(i64, Vec<Value>)> {
        self.factors_within(value, DEEPEST_DERIVATION)
            .filter(|(times, unit)| *times > 0 && !unit.is_empty())
    }

    fn factors_within(&self, value: &Value, depth: usize) -> Option<(i64, Vec<Value>)> {
        let whole = || Some((1, vec![value.clone()]));
        let (operator, left, right) = match (value, self.origin(value)) {
            (Value::Int(number), _) => return Some((*number, Vec::new())),
            (_, Some(Origin::Derived(operator, left, right))) if depth > 0 => {
                (operator, left, right)
            }
            (_, origin) => return origin.and(whole()),
        };
        let [left, right] = [left, right].map(|it| self.factors_within(it, depth - 1));
        let Some(((a, mut unit), (b, other))) = left.zip(right) else { return whole() };
        let times = match operator {
            Operator::Multiply => {
                unit.extend(other);
                unit.sort();
                a.checked_mul(b)
            }
            Operator::ShiftLeft if other.is_empty() && (0..32).contains(&b) => {
                a.checked_mul(1 << b)
            }
            Operator::Add if unit == other => a.checked_add(b),
            Operator::Subtract if unit == other => a.checked_sub(b),
            _ => None,
        };
        times.map_or_else(whole, |times| Some((times, unit)))
    }

    pub fn note_fact(&mut self, value: Value) {
        if value.is_unknown() {
            self.facts.insert(value);
        }
    }

    pub fn rounds_for(&self, count: &Value) -> i64 {
        if self.facts.contains(self.root(count)) {
            self.rounds.of_facts
        } else {
            self.rounds.of_others
        }
    }

    /// The same operation on the same values gives the same unknown.
    pub fn derived(&mut self, operator: Operator, left: &Value, right: &Value) -> Value {
        let key = (operator, left.clone(), right.clone());
        Value::Unknown(self.derived.get(&key).copied().unwrap_or_else(|| {
            let symbol = self.add(Origin::Derived(operator, left.clone(), right.clone()));
            self.derived.insert(key, symbol);
            symbol
        }))
    }

    /// An operation on numbers, known or not.
    pub fn combine(&mut self, operator: Operator, left: &Value, right: &Value) -> Value {
        use Operator::*;
        match (operator, left, right) {
            (_, &Value::Int(a), &Value::Int(b)) if let Some(value) = operator.apply(a, b) => {
                Value::Int(value)
            }
            (Greater, ..) => self.combine(Less, right, left),
            (Equal | Less, ..) if left == right => (operator == Equal).into(),
            (Equal, known, unknown) if !known.is_unknown() && unknown.is_unknown() => {
                self.derived(Equal, unknown, known)
            }
            (Add | Subtract, same, Value::Int(0)) | (Multiply, same, Value::Int(1))
                if same.is_unknown() =>
            {
                same.clone()
            }
            (Multiply, Value::Int(0), _) | (Multiply, _, Value::Int(0)) => Value::Int(0),
            _ => self.derived(operator, left, right),
        }
    }

    /// The value, if it is known or follows from the assumptions.
    pub fn assumed(&self, value: &Value) -> Option<Value> {
        self.assumed_within(value, DEEPEST_DERIVATION)
    }

    fn assumed_within(&self, value: &Value, depth: usize) -> Option<Value> {
        if !value.is_unknown() {
            return Some(value.clone());
        }
        if let Some(assumed) = self.assumed.get(value) {
            return Some(assumed.clone());
        }
        let Origin::Derived(operator, left, right) = self.origin(value)? else { return None };
        let is_null = matches!(right, Value::Int(0) | Value::None);
        if *operator == Operator::Equal && is_null && self.nonzero.contains(left) {
            return Some(false.into());
        }
        let depth = depth.checked_sub(1)?;
        match (operator, self.assumed_within(left, depth)?, self.assumed_within(right, depth)?) {
            (_, Value::Int(left), Value::Int(right)) => operator.apply(left, right).map(Value::Int),
            (Operator::Equal, left, right) => Some((left == right).into()),
            _ => None,
        }
    }

    pub fn assumed_truth(&self, value: &Value) -> Option<bool> {
        let is_true = |value| !matches!(value, Value::Int(0) | Value::None);
        self.assumed(value).map(is_true).or(self.nonzero.contains(value).then_some(true))
    }

    pub fn assume(&mut self, unknown: &Value, value: Value) {
        if self.assumed(unknown).is_none() {
            self.assumed.insert(unknown.clone(), value);
        }
    }

    pub fn assume_truth(&mut self, value: &Value, mut holds: bool) {
        let mut value = value.clone();
        while let Some(Origin::Derived(Operator::Equal, inner, Value::Int(0))) = self.origin(&value)
        {
            (value, holds) = (inner.clone(), !holds);
        }
        match self.origin(&value) {
            Some(Origin::Derived(operator @ (Operator::Equal | Operator::Less), left, right)) => {
                let equal = self.assumed(right).filter(|_| holds && *operator == Operator::Equal);
                if let Some(known) = equal {
                    self.assume(&left.clone(), known);
                }
                self.assume(&value, holds.into());
            }
            _ if holds => _ = self.nonzero.insert(value),
            _ => self.assume(&value, Value::Int(0)),
        }
    }

    /// A length or count, which is `usual` unless something else was assumed.
    pub fn count(&mut self, value: &Value, usual: i64) -> i64 {
        self.assume(value, Value::Int(usual));
        self.assumed(value).and_then(|value| value.int()).unwrap_or(usual)
    }

    /// If the condition compares a counter with an unknown bound, puts that a few rounds away.
    /// Returns whether an earlier round did so. A bound that is new in each round would never be met.
    pub fn bound_loop(&mut self, condition: &Value) -> bool {
        let (test, is_negated) = match self.origin(condition) {
            Some(Origin::Derived(Operator::Equal, inner, Value::Int(0))) => (inner, true),
            _ => (condition, false),
        };
        let Some(Origin::Derived(Operator::Less, low, high)) = self.origin(test) else {
            return false;
        };
        let (low, high) = if is_negated { (high, low) } else { (low, high) };
        let distance =
            self.rounds_for(if low.is_unknown() { low } else { high }) - i64::from(is_negated);
        match (self.assumed(low), self.assumed(high)) {
            (Some(Value::Int(at)), None) => {
                self.assume(&high.clone(), Value::Int(at.saturating_add(distance)));
            }
            (None, Some(Value::Int(at))) => {
                self.assume(&low.clone(), Value::Int(at.saturating_sub(distance)));
            }
            _ => return true,
        }
        false
    }
}
