//! Conditions: followed where they can be evaluated, and otherwise guessed towards success.

use super::Round;
use super::chooser::Turn;
use crate::branches::{Branch, Branches, Work, is_status, means_success, work_in};
use crate::prelude::*;
use crate::syntax::{If, Switch};
use crate::walk::Node;

/// The answer to give if the condition is unknown.
#[derive(Clone, Copy)]
pub enum Preference {
    /// This answer is given unless an earlier guess, or what such a condition usually gives, says
    /// otherwise.
    Weak(bool),
    /// This answer is given unless an earlier guess says otherwise.
    Firm(bool),
    /// This answer is always given, because the other branch is a failure.
    Strong(bool),
    /// This is a loop's condition, which may give another answer each time.
    Loop(bool),
}

impl Preference {
    fn value(self) -> bool {
        let (Self::Weak(value) | Self::Firm(value) | Self::Strong(value) | Self::Loop(value)) =
            self;
        value
    }

    fn negated(self) -> Self {
        match self {
            Self::Weak(value) => Self::Weak(!value),
            Self::Firm(value) => Self::Firm(!value),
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

/// Whether this answer says that a call has failed, to judge by the condition's words.
fn usual_failure(condition: &Expression, answer: bool) -> bool {
    match &condition.form {
        Form::Not(inner) => usual_failure(inner, !answer),
        _ => usual_answer(condition) == Some(!answer),
    }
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

    fn preference_for(&self, Branches { then, otherwise, is_clamp }: Branches) -> Preference {
        let Round { number, is_endless } = self.frame.round;
        let rounds = self.heap.guesses.rounds.of_others;
        let overdue = is_endless.then_some(number + 1 - rounds);
        // An endless loop is left in the end, by a failure only if nothing else has done it.
        let is_way_out = |it: Branch| it.ends_loop && overdue >= Some(it.fails.into());
        if is_way_out(then) != is_way_out(otherwise) {
            Preference::Strong(is_way_out(then))
        } else if is_clamp {
            // A guessed size must not reach the validator.
            Preference::Weak(false)
        } else if then.fails != otherwise.fails {
            Preference::Strong(otherwise.fails)
        } else if is_endless && then.ends_loop && !otherwise.ends_loop && then.work == Work::Nothing
        {
            // A `ret` here may say that there is another frame, and so be no status.
            Preference::Firm(false)
        } else if then.leaves != otherwise.leaves && then.work == Work::Nothing
            || then.leaves && !otherwise.leaves
        {
            Preference::Weak(otherwise.leaves)
        } else if then.work.min(otherwise.work) == Work::VendorCalls {
            // A loop may be there to take each way once, as over a model's different inputs.
            Preference::Weak(number == 0 || number != rounds - 1)
        } else {
            Preference::Weak(then.work >= otherwise.work)
        }
    }

    /// Chooses a branch, and runs it once the condition's temporaries, after the first `kept`, are gone.
    pub(super) async fn run_if(&mut self, it: &'a If, kept: usize) -> Flow {
        let (count, overruled) = (self.world.chooser.count, self.world.chooser.overruled);
        let holds = self.decide(&it.condition, self.preference_for(it.branches)).await?;
        self.end_temporaries(kept).await?;
        let (then, otherwise) =
            ((&it.then, it.branches.then), (&it.otherwise, it.branches.otherwise));
        let ((block, taken), (missed, other)) =
            if holds { (then, otherwise) } else { (otherwise, then) };
        let chooser = &mut self.world.chooser;
        let is_guessed = chooser.count != count;
        chooser.has_failed |= chooser.overruled != overruled && taken.fails;
        chooser.condition = Some(&it.condition);
        if is_guessed {
            chooser.note_branches([missed, block]);
        }
        chooser.miss(
            Node::Block(missed),
            other.fails || usual_failure(&it.condition, !holds),
            is_guessed,
        );
        if block.is_empty() {
            return Ok(());
        }
        let outer = self.guard;
        if is_guessed && !other.fails && !other.leaves {
            self.guard = chooser.guard(outer);
        }
        let result = self.block(block).await;
        self.guard = outer;
        result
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
                let count = this.world.chooser.count;
                if this.decide(left, first).await? == settles {
                    let is_guessed = this.world.chooser.count != count;
                    this.world.chooser.miss(Node::Expression(right), false, is_guessed);
                    return Ok(settles);
                }
                this.decide(right, preference).await
            }
            _ => {
                let operand = this.evaluate(condition).await?;
                let value = this.as_scalar(&operand, condition.at).await?;
                let is_guess = this.truth(&value).is_none();
                this.note_condition(condition.at, is_guess);
                Ok(this.guess(&value, preference, condition))
            }
        })
    }

    fn guess(&mut self, value: &Value, preference: Preference, condition: &Expression) -> bool {
        let value = self.tested(value);
        if !value.is_unknown() {
            return value != Value::Int(0);
        }
        let fork = self.fork(Node::Expression(condition).id());
        let (guesses, chooser) = (&mut self.heap.guesses, &mut self.world.chooser);
        if let Preference::Loop(goes_on) = preference {
            self.world.notes.guessed_rounds = true;
            let is_counted = guesses.bound_loop(&value);
            return guesses.assumed_truth(&value).filter(|_| is_counted).unwrap_or(goes_on);
        }
        let tested = guesses.root(&value).clone();
        let usual = match (guesses.assumed_truth(&value), preference) {
            (Some(_), Preference::Strong(answer)) => return chooser.guess(fork, answer, tested),
            (Some(answer), _) => {
                chooser.recall(tested);
                return answer;
            }
            (None, Preference::Weak(answer)) => usual_answer(condition).unwrap_or(answer),
            (None, _) => preference.value(),
        };
        let answer = chooser.guess(fork, usual, tested);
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
        let value = if truth == Some(settles) {
            self.world.chooser.miss(Node::Expression(right), false, false);
            first
        } else {
            self.evaluate(right).await?.value
        };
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
        let holds = self.guess(&value, preference, condition);
        if !is_idle {
            self.world.chooser.miss(
                Node::Expression(if holds { otherwise } else { then }),
                false,
                is_guess,
            );
        }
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
        let fork = self.fork(Node::Expression(&switch.value).id());
        let (mut chosen, mut default, mut best) = (None, None, None::<((bool, bool, Work), usize)>);
        let mut cases = Vec::new();
        for (way, (label, start)) in switch.cases.iter().enumerate() {
            let later =
                switch.cases[way..].iter().map(|(_, later)| *later).find(|later| later > start);
            let code = &switch.body[*start..later.unwrap_or(switch.body.len())];
            let label = match label {
                Some(label) => Some(self.evaluate(label).await?.value),
                None => None,
            };
            let is_open = known.is_none() || label.as_ref().is_some_and(Value::is_unknown);
            let case = if is_open { Branch::of(code) } else { Branch::default() };
            let worth = (!case.fails, !case.surely_fails, case.work);
            match &label {
                None => default = Some(way),
                Some(label) if Some(label) == known.as_ref() || *label == value => {
                    chosen = chosen.or(Some(way))
                }
                Some(_) if is_open && best.is_none_or(|(best, _)| worth > best) => {
                    best = Some((worth, way))
                }
                Some(_) => {}
            }
            cases.push((code, label, is_open, case.fails, case.surely_fails));
        }
        let chooser = &mut self.world.chooser;
        // A table of `return 4;` has no case that looks like success.
        let has_no_better = default.is_some_and(|way| cases[way].3);
        let usual = best
            .filter(|((works, may_work, _), _)| *works || *may_work && has_no_better)
            .map(|(_, way)| way);
        let guessed =
            chooser.way(fork).filter(|&way| cases.get(way).is_some_and(|it| it.2)).or(usual);
        let taken = chosen.or(guessed).or(default);
        for (way, &(code, _, is_open, _, fails)) in
            cases.iter().enumerate().filter(|(way, _)| Some(*way) != taken)
        {
            if is_open && chosen.is_none() {
                chooser.offer(Node::Block(code), fails, Turn { fork, way, is_failure: false });
            } else {
                chooser.miss(Node::Block(code), false, false);
            }
        }
        let tested = self.heap.guesses.root(&value).clone();
        let other =
            (0..cases.len()).rfind(|&way| Some(way) != taken && cases[way].2 && !cases[way].4);
        match other.filter(|_| chosen.is_none()) {
            Some(way) => chooser.note_guess(Turn { fork, way, is_failure: false }, tested),
            None => chooser.recall(tested),
        }
        if let Some((_, label, .., fails)) =
            guessed.filter(|_| chosen.is_none()).map(|way| &cases[way])
        {
            chooser.has_failed |= *fails && guessed != usual;
            self.world.notes.guessed_conditions += 1;
            // The default's value is one that no case has.
            let label = label.clone().unwrap_or(Value::Int(i64::MIN));
            if !label.is_unknown() {
                self.heap.guesses.assume(&value, label);
            }
        }
        Ok(taken.map(|way| switch.cases[way].1))
    }
}
