//! Values that the code around an entry point made.

use crate::prelude::*;

/// How far the members of an entry point's arguments are objects of their own.
const DEEPEST_OUTSIDE: usize = 3;

impl<'a> Machine<'a> {
    /// What a caller out of sight passes for the parameters after the first `given`.
    pub(super) fn outside_arguments(
        &mut self,
        function: &'a Function,
        given: usize,
    ) -> Vec<Passed> {
        let wanted = function
            .parameters
            .iter()
            .take_while(|it| it.variadic.is_none() || !self.program.is_python);
        let mut arguments = Vec::new();
        for parameter in wanted.skip(given).collect::<Vec<_>>() {
            let typed = ResolvedType::of(&parameter.kind, self.program);
            let value = self.outside_value(typed, 0);
            let cell = self.heap.typed_cell(
                value.clone(),
                Location::Outside(parameter.name.clone()),
                typed.layout(),
            );
            let is_place = value.object().is_none() || parameter.kind.reference.is_some();
            arguments.push(Operand { cell: is_place.then_some(cell), value }.into());
        }
        arguments
    }

    /// Code out of sight may have set those of the cells that still hold nothing.
    pub(super) fn fill_blanks(&mut self, cells: Vec<Cell>) {
        for cell in cells {
            let value = self.heap.get(cell);
            let is_blank = match (&value, self.heap.kind(&value)) {
                (_, Some(Kind::SmartPointer(smart))) => smart.share.is_none(),
                (_, Some(Kind::List(_) | Kind::Map(_))) => {
                    self.heap.length(&value) == Value::Int(0)
                }
                (Value::Text(text), _) => text.is_empty(),
                _ => matches!(value, Value::None | Value::Int(0 | -1)),
            };
            if is_blank && !self.heap.layout(cell).is_const {
                let unknown = self.heap.guesses.outside();
                // A flag or a kind may be meant as it is, so conditions still go by it.
                if value.int().is_some() && self.heap.layout(cell).size != Some(8) {
                    self.heap.guesses.assume(&unknown, value);
                }
                self.heap.set(cell, unknown);
            }
        }
    }

    /// The same for the members of an object, and of the objects that it holds.
    pub(super) fn fill_blank_members(&mut self, object: &Value) {
        let mut cells = Vec::new();
        for value in self.reachable_from(object).1 {
            let Some(id) = value.object() else { continue };
            match &mut self.heap[id].kind {
                Kind::Record(_) | Kind::Instance(_) => cells.extend(self.heap[id].parts.values()),
                Kind::List(list) if list.fill.is_some() => {
                    list.fill = None;
                    cells.extend(&list.items);
                }
                _ => {}
            }
        }
        self.fill_blanks(cells);
    }

    /// A value of this type that the caller made.
    pub(super) fn outside_value(&mut self, typed: ResolvedType<'a>, depth: usize) -> Value {
        let pointee = if typed.is_pointer() { typed.inner() } else { typed };
        match self.class_of(pointee).filter(|_| depth < DEEPEST_OUTSIDE) {
            Some(class) if typed.is_pointer() => {
                let object = self.outside_object(&class.name, depth + 1);
                Value::Pointer(self.heap.cell(object, Location::Outside("".into())))
            }
            Some(class) => self.outside_object(&class.name, depth + 1),
            None => self.heap.guesses.outside(),
        }
    }

    pub(super) fn outside_object(&mut self, name: &'a Name, depth: usize) -> Value {
        let (program, file) = (self.program, self.frame.file);
        let id = self.heap.object(Kind::Record(program.class(name, file)));
        // Its owner destroys it, so we must not.
        self.heap[id].lifetime = Lifetime::Destroyed;
        for class in self.classes_named(name, file) {
            for field in &class.fields {
                let typed = ResolvedType::of(&field.kind, program);
                let depth = if self.heap.size() > 10_000 { DEEPEST_OUTSIDE } else { depth };
                let value = self.outside_value(typed, depth);
                let location = Location::Outside(field.name.clone());
                let cell = self.heap.typed_cell(value, location, typed.layout());
                self.heap[id].parts.insert(Key::Field(field.name.clone()), cell);
            }
        }
        Value::Object(id)
    }
}
