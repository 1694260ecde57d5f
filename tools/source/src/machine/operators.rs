//! Arithmetic on numbers, pointers, text and lists; casts; `sizeof`.

use crate::prelude::*;

const LONGEST_TEXT: usize = 4096;
/// Stands for a structure's size, so that the items of an array from `malloc` stay apart.
const MADE_UP_STRIDE: u8 = u8::MAX;

impl<'a> Machine<'a> {
    pub(super) fn apply(&mut self, operator: Operator, left: &Operand, right: &Operand) -> Value {
        // `stream >> variable` reads into the variable.
        if let (Operator::ShiftRight, true, Some(cell)) =
            (operator, left.value.is_unknown(), right.cell)
            && matches!(&right.value, Value::Int(0) | Value::Text(_))
            && !self.frame.counters.contains(&cell)
        {
            self.heap.havoc(cell);
        }
        self.operate(operator, &left.value, &right.value)
    }

    /// C does arithmetic on narrow integers in 32 bits, however wide the result's variable is.
    pub(super) fn wrapped(&self, value: Value, computed: &'a Expression) -> Value {
        match value {
            Value::Int(number)
                if !(0..=i32::MAX.into()).contains(&number) && !self.program.is_python =>
            {
                match self.is_signed_32(computed) {
                    Some(true) => Value::Int((number as i32).into()),
                    Some(false) => Value::Int((number as u32).into()),
                    None => value,
                }
            }
            _ => value,
        }
    }

    /// Whether the expression is an `int` or an `unsigned`. `None` if it is wider, or we cannot tell.
    fn is_signed_32(&self, it: &'a Expression) -> Option<bool> {
        use Operator::*;
        match &it.form {
            Form::Int(value) => i32::try_from(*value).ok().map(|_| true),
            Form::Cast(kind, _) => ResolvedType::of(kind, self.program).layout().is_signed_32(),
            Form::Binary(ShiftLeft | ShiftRight, left, _) => self.is_signed_32(left),
            Form::Binary(
                Add | Subtract | Multiply | Divide | Remainder | BitAnd | BitOr | BitXor,
                left,
                right,
            ) => Some(self.is_signed_32(left)? & self.is_signed_32(right)?),
            _ => self.heap.layout(self.cell_named(it)?).is_signed_32(),
        }
    }

    /// The variable or field that the expression names, found without running any of it.
    fn cell_named(&self, it: &Expression) -> Option<Cell> {
        match &it.form {
            Form::Name(name) => self.variable(name),
            Form::Member(object, name) => {
                self.heap.field(self.heap.get(self.cell_named(object)?).object()?, name)
            }
            Form::Dereference(pointer) => {
                match self.raw_pointer(&self.heap.get(self.cell_named(pointer)?)) {
                    Value::Pointer(cell) => Some(cell),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub fn operate(&mut self, operator: Operator, left: &Value, right: &Value) -> Value {
        use Operator::*;
        if let (Value::Int(a), Value::Int(b), Divide | Remainder) = (left, right, operator)
            && self.program.is_python
            && (*a < 0 || *b < 0)
        {
            // Python rounds down, and C towards zero.
            let quotient =
                a.checked_div(*b).map(|it| it - i64::from(a % b != 0 && (*a < 0) != (*b < 0)));
            let value = quotient.map(|it| {
                if operator == Divide { it } else { a.wrapping_sub(it.wrapping_mul(*b)) }
            });
            return value.map_or_else(|| self.heap.unknown(), Value::Int);
        }
        if operator == In {
            let found = match (left, right) {
                (Value::Text(part), Value::Text(whole)) => Some(whole.contains(&**part)),
                (_, Value::Object(id)) => self.heap.contains(*id, left),
                _ => None,
            };
            return found.map_or_else(|| self.heap.guesses.derived(In, left, right), Value::from);
        }
        let (left, right) = (self.decayed(left), self.decayed(right));
        let backwards = |by: i64| if operator == Subtract { by.wrapping_neg() } else { by };
        match (operator, &left, &right) {
            (Add, Value::Int(_) | Value::Unknown(_), Value::Address(_) | Value::Element(..)) => {
                self.operate(Add, &right, &left)
            }
            (Add | Subtract, Value::Address(address), Value::Int(_) | Value::Unknown(_)) => {
                let is_pageable = self.world.acl.is_pageable(address.base);
                let stride = address.stride.or(is_pageable.then_some(MADE_UP_STRIDE));
                let bytes =
                    right.int().zip(stride).map(|(by, it)| backwards(by).wrapping_mul(it.into()));
                let multiple = || {
                    Some(
                        backwards(self.in_units(address.base, &right)?)
                            .wrapping_mul(stride?.into()),
                    )
                };
                let bytes = bytes.or(right.int().filter(|&by| by == 0)).or_else(multiple);
                let offset =
                    address.offset.zip(bytes).and_then(|(at, by)| at.checked_add_signed(by));
                Value::Address(Address { offset, ..*address })
            }
            (Add | Subtract, &Value::Element(list, index), by)
                if let Some(Value::Int(by)) = self.heap.guesses.assumed(by) =>
            {
                Value::Element(list, index.wrapping_add(backwards(by)))
            }
            (Add, Value::Pointer(_), Value::Int(0)) => left,
            (Subtract | Less | Greater, &Value::Element(one, a), &Value::Element(other, b))
                if one == other =>
            {
                self.operate(operator, &Value::Int(a), &Value::Int(b))
            }
            (Add, Value::Text(a), Value::Text(b)) if a.len() + b.len() < LONGEST_TEXT => {
                Value::Text(format!("{a}{b}").into())
            }
            (Add, Value::Object(_), Value::Object(_))
                if self.is_whole(&left) && self.is_whole(&right) =>
            {
                let values = [self.heap.values(&left), self.heap.values(&right)].concat();
                self.heap.list_of(values)
            }
            (Multiply, Value::Object(_), count) if self.is_whole(&left) => {
                self.repeated(&left, count)
            }
            (Equal, Value::Address(a), Value::Address(b)) if a.base != b.base => false.into(),
            (Equal, Value::Address(a), Value::Address(b)) => match a.offset.zip(b.offset) {
                Some((a, b)) => (a == b).into(),
                None => self.heap.unknown(),
            },
            (Equal, Value::Object(_), Value::Object(_))
                if left != right && !self.is_instance(&left) =>
            {
                self.heap.unknown()
            }
            (Equal, ..) if !left.is_unknown() && !right.is_unknown() => (left == right).into(),
            (Equal, Value::Named(_), Value::Int(0)) if !self.program.is_python => false.into(),
            (Greater, Value::Address(_), Value::Int(0)) => true.into(),
            _ => self.heap.guesses.combine(operator, &left, &right),
        }
    }

    fn is_instance(&self, value: &Value) -> bool {
        matches!(self.heap.kind(value), Some(Kind::Instance(_) | Kind::PythonClass(..)))
    }

    /// Whether it is a list of which we have every item.
    fn is_whole(&mut self, value: &Value) -> bool {
        matches!(self.heap.kind(value), Some(Kind::List(_)))
            && self.heap.length(value).int().is_some_and(|length| length < MOST_ITEMS as i64)
    }

    fn repeated(&mut self, list: &Value, count: &Value) -> Value {
        let [only] = &self.heap.values(list)[..] else { return self.heap.unknown() };
        let id = self.heap.new_list(count.clone(), None);
        self.heap.set_fill(id, Some(only.clone()));
        Value::Object(id)
    }

    /// In C++ an array or a smart pointer, as an operand, is a pointer.
    pub fn decayed(&mut self, value: &Value) -> Value {
        match self.raw_pointer(value) {
            Value::Object(id) if !self.program.is_python && self.heap.list(id).is_some() => {
                Value::Element(id, 0)
            }
            value => value,
        }
    }

    pub(super) async fn cast(
        &mut self,
        kind: &'a Type,
        operand: Operand,
        at: Position,
    ) -> Flow<Operand> {
        let typed = ResolvedType::of(kind, self.program);
        // The grammar cannot tell `(size) - 1` from a cast.
        if !typed.is_scalar()
            && (self.variable(typed.name()).is_some() || self.awaits_declaration(typed.name()))
        {
            return Ok(self.unknown());
        }
        if typed.reference.is_some() || (typed.name() == "void" && typed.pointers == 0) {
            return Ok(operand);
        }
        let value = self.converted(typed, operand, at).await?;
        Ok(self.temporary(value))
    }

    pub(super) fn size_or_unknown(&mut self, size: Option<u8>, name: &Name) -> Value {
        let unknown =
            || self.heap.guesses.derived(Operator::Other, &Value::Text(name.clone()), &Value::None);
        size.map_or_else(unknown, |size| Value::Int(size.into()))
    }

    pub(super) async fn size_of_type(&mut self, kind: &'a Type) -> Flow<Value> {
        let mut typed = ResolvedType::of(kind, self.program);
        self.declare_globals(&kind.name).await?;
        if let Some(cell) = self.variable(&kind.name).filter(|_| kind.pointers == 0) {
            // The grammar cannot tell `sizeof(list[0])` from a type either.
            let mut operand = self.read(cell);
            for _ in &kind.lengths {
                operand =
                    self.index(operand, Value::Int(0), super::Access::Address, self.here()).await?;
            }
            return Ok(self.size_of(&operand));
        }
        let mut count = Value::Int(1);
        while let Some(Some(length)) = typed.lengths.first() {
            let length = self.evaluate(length).await?.value;
            (count, typed) = (self.operate(Operator::Multiply, &count, &length), typed.inner());
        }
        let size = self.size_or_unknown(typed.layout().size, &typed.named.name);
        Ok(self.operate(Operator::Multiply, &size, &count))
    }

    pub(super) fn size_of(&mut self, operand: &Operand) -> Value {
        let size = match operand.value.object().and_then(|id| self.heap.list(id)?.element) {
            Some(element) => {
                let size = self.size_or_unknown(element.layout().size, &element.named.name);
                let length = self.heap.length(&operand.value);
                return self.operate(Operator::Multiply, &size, &length);
            }
            None => operand.cell.and_then(|cell| match self.heap.pointer_to(cell) {
                Value::Address(address) => address.stride,
                _ => self.heap.layout(cell).size,
            }),
        };
        size.map_or_else(|| self.heap.unknown(), |size| Value::Int(size.into()))
    }
}
