//! Conditions: followed where they can be evaluated, and otherwise guessed towards success.

use super::Round;
use super::guesses::ROUNDS;
use crate::branches::{Branch, Branches, Work, is_status, means_success, work_in};
use crate::prelude::*;
use crate::syntax::Switch;

/// The answer to give if the condition is unknown.
#[derive(Clone, Copy)]
pub enum Preference {
    /// This answer is given unless an earlier guess, or what such a condition usually gives, says
    /// otherwise.
    Weak(bool),
    /// This answer is always given, because the other branch is a failure.
    Strong(bool),
    /// This is a loop's condition, which may give another answer each time.
    Loop(bool),
}

impl Preference {
    fn value(self) -> bool {
        let (Self::Weak(value) | Self::Strong(value) | Self::Loop(value)) = self;
        value
    }

    fn negated(self) -> Self {
        match self {
            Self::Weak(value) => Self::Weak(!value),
            Self::Strong(value) => Self::Strong(!value),
            Self::Loop(value) => Self::Loop(!value),
        }
    }
}

/// What the condition gives when all goes well, to judge by its words.
fn usual_answer(condition: &Expression) -> Option<bool> {
    let is_named = |it: &Expression, test: fn(&str) -> bool| it.name().is_some_and(|it| test(it));
    let Form::Binary(Operator::Equal, left, right) = &condition.form else {
        return is_named(condition, is_status).then_some(false);
    };
    [(left, right), (right, left)].into_iter().find_map(|(one, other)| match other.form {
        Form::Null => Some(false),
        Form::Int(0) if is_named(one, is_status) => Some(true),
        _ if is_named(other, means_success) => Some(true),
        _ => is_named(one, is_status).then_some(false),
    })
}

impl<'a> Machine<'a> {
    /// Whether the value counts as true, or `None` if it is unknown.
    pub fn truth(&mut self, value: &Value) -> Option<bool> {
        let tested = self.tested(value);
        (!tested.is_unknown()).then_some(tested != Value::Int(0))
    }

    /// A number that is 0 if the value counts as false.
    pub fn tested(&mut self, value: &Value) -> Value {
        match (value, self.heap.kind(value)) {
            (Value::Int(_) | Value::Unknown(_), _) => value.clone(),
            (Value::Named(_), _) if self.program.is_python => value.clone(),
            (Value::None, _) => false.into(),
            (Value::Text(_), _) | (_, Some(Kind::List(_) | Kind::Map(_)))
                if self.program.is_python =>
            {
                self.heap.length(value)
            }
            (_, Some(Kind::SmartPointer(_))) => {
                let pointer = self.raw_pointer(value);
                self.tested(&pointer)
            }
            // Its class may define the conversion.
            (_, Some(Kind::Record(_))) => self.heap.unknown(),
            _ => true.into(),
        }
    }

    pub(super) fn preference_for(
        &self,
        Branches { then, otherwise, is_clamp }: Branches,
    ) -> Preference {
        let Round { number, is_endless } = self.frame.round;
        let overdue = is_endless.then_some(number + 1 - ROUNDS);
        // An endless loop is left in the end, by a failure only if nothing else has done it.
        let is_way_out = |it: Branch| it.ends_loop && overdue >= Some(it.fails.into());
        if is_way_out(then) != is_way_out(otherwise) {
            Preference::Strong(is_way_out(then))
        } else if is_clamp {
            // A guessed size must not reach the validator.
            Preference::Weak(false)
        } else if then.fails != otherwise.fails {
            Preference::Strong(otherwise.fails)
        } else if then.leaves != otherwise.leaves && then.work == Work::Nothing
            || then.leaves && !otherwise.leaves
        {
            Preference::Weak(otherwise.leaves)
        } else if then.work.min(otherwise.work) == Work::VendorCalls {
            // A loop may be there to take each way once, as over a model's different inputs.
            Preference::Weak(number != ROUNDS - 1)
        } else {
            Preference::Weak(then.work >= otherwise.work)
        }
    }

    pub fn decide(
        &mut self,
        condition: &'a Expression,
        preference: Preference,
    ) -> Pending<'_, bool> {
        self.nested(async move |this| match &condition.form {
            Form::Not(inner) => Ok(!this.decide(inner, preference.negated()).await?),
            Form::And(left, right) | Form::Or(left, right) => {
                let settles = matches!(condition.form, Form::Or(..));
                // The right side can still give the preferred answer, and may hold a call.
                let first = match preference {
                    Preference::Strong(value) if value == settles => Preference::Weak(value),
                    _ => preference,
                };
                if this.decide(left, first).await? == settles {
                    return Ok(settles);
                }
                this.decide(right, preference).await
            }
            _ => {
                let operand = this.evaluate(condition).await?;
                let value = this.as_scalar(&operand, condition.at).await?;
                let is_guess = this.truth(&value).is_none();
                this.note_condition(condition.at, is_guess);
                Ok(this.guess(&value, preference, usual_answer(condition)))
            }
        })
    }

    fn guess(&mut self, value: &Value, preference: Preference, usual: Option<bool>) -> bool {
        let value = self.tested(value);
        if !value.is_unknown() {
            return value != Value::Int(0);
        }
        let guesses = &mut self.heap.guesses;
        if let Preference::Loop(goes_on) = preference {
            self.world.notes.guessed_rounds = true;
            let is_counted = guesses.bound_loop(&value);
            return guesses.assumed_truth(&value).filter(|_| is_counted).unwrap_or(goes_on);
        }
        let answer = match (guesses.assumed_truth(&value), preference) {
            (Some(_), Preference::Strong(answer)) | (Some(answer), _) => return answer,
            (None, Preference::Weak(answer)) => usual.unwrap_or(answer),
            (None, _) => preference.value(),
        };
        guesses.assume_truth(&value, answer);
        self.world.notes.guessed_conditions += 1;
        answer
    }

    /// Evaluates `a && b`, `a || b` and Python's forms where their value is used.
    pub(super) async fn short_circuit(
        &mut self,
        (left, right): (&'a Expression, &'a Expression),
        settles: bool,
    ) -> Flow<Operand> {
        let first = self.evaluate(left).await?.value;
        let truth = self.truth(&first);
        let value = if truth == Some(settles) { first } else { self.evaluate(right).await?.value };
        Ok(match truth {
            None => self.unknown(),
            Some(_) if self.program.is_python => value.into(),
            Some(_) => self.truth(&value).map_or(value, Value::from).into(),
        })
    }

    pub(super) async fn choose(
        &mut self,
        [condition, then, otherwise]: [&'a Expression; 3],
    ) -> Flow<Operand> {
        let value = self.evaluate(condition).await?.value;
        let is_idle = work_in(then).max(work_in(otherwise)) == Work::Nothing;
        let preference = Preference::Weak(work_in(then) >= work_in(otherwise));
        let is_guess = self.truth(&value).is_none();
        self.note_condition(condition.at, is_guess);
        let holds = self.guess(&value, preference, usual_answer(condition));
        let chosen = self.evaluate(if holds { then } else { otherwise }).await?;
        if is_guess && is_idle && chosen.value.int().is_some() {
            // A guessed size or flag must not reach the validator.
            let unknown = self.heap.unknown();
            self.heap.guesses.assume(&unknown, chosen.value);
            return Ok(unknown.into());
        }
        Ok(chosen)
    }

    /// The first statement of the case to run.
    pub(super) async fn choose_case(&mut self, switch: &'a Switch) -> Flow<Option<usize>> {
        let value = self.evaluate(&switch.value).await?.value;
        let known = self.heap.guesses.assumed(&value);
        self.note_condition(switch.value.at, value.is_unknown());
        let (mut default, mut best) = (None, None::<((bool, Work), usize, Value)>);
        for &(ref label, start) in &switch.cases {
            let Some(label) = label else {
                default = Some(start);
                continue;
            };
            let label = self.evaluate(label).await?.value;
            if Some(&label) == known.as_ref() || label == value {
                return Ok(Some(start));
            }
            let later = switch.cases.iter().map(|(_, later)| *later).find(|&later| later > start);
            let case = Branch::of(&switch.body[start..later.unwrap_or(switch.body.len())]);
            let worth = (!case.fails, case.work);
            if (known.is_none() || label.is_unknown())
                && best.as_ref().is_none_or(|(best, ..)| worth > *best)
            {
                best = Some((worth, start, label));
            }
        }
        let Some(((true, _), start, label)) = best else { return Ok(default) };
        self.world.notes.guessed_conditions += 1;
        if !label.is_unknown() {
            self.heap.guesses.assume(&value, label);
        }
        Ok(Some(start))
    }
}
