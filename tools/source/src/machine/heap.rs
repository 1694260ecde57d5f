//! The program's values, variables and objects. Nothing is freed: the bound on steps bounds it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::{Index, IndexMut, Range};

use super::guesses::{Guesses, Symbol};
use crate::prelude::*;

/// Of a longer list, only the items that the program touches exist.
pub const MOST_ITEMS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell(pub usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(usize);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// Python's `None`. C's null pointer is `Int(0)`.
    None,
    Int(i64),
    Text(Name),
    /// An unknown value equals itself. All else about it is assumed in [`Guesses`].
    Unknown(Symbol),
    Address(Address),
    Pointer(Cell),
    /// A pointer into an array, or an iterator.
    Element(ObjectId, i64),
    Object(ObjectId),
    /// A C++ function, or the dotted name of something in a Python module that we cannot see.
    Named(Name),
}

/// A handle or memory that the vendor's library or `malloc` gave.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub base: u64,
    pub offset: Option<u64>,
    /// The size of what it points to.
    pub stride: Option<u8>,
}

struct Slot {
    value: Value,
    location: Location,
    layout: Layout,
}

#[derive(Clone)]
pub enum Location {
    Variable(Name),
    /// A name that the program never declared, or a parameter of an entry point.
    Outside(Name),
    Part(ObjectId, Key),
    /// Memory whose contents we do not keep.
    Memory(Address),
    Nowhere,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Field(Name),
    Item(Value),
}

pub struct Object<'a> {
    pub kind: Kind<'a>,
    pub parts: BTreeMap<Key, Cell>,
    /// The cell in which it was first stored, which gives it its name.
    location: Option<Cell>,
    /// It may have parts that we did not see it get.
    pub is_open: bool,
    pub lifetime: Lifetime,
    /// Where its destructor counts as called from.
    pub made_at: Option<Position>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Live,
    /// It ends with the statement, unless something takes it over.
    Temporary,
    Destroyed,
}

#[derive(Clone)]
pub enum Kind<'a> {
    /// A C++ object. A pair has no class.
    Record(Option<&'a Class>),
    /// What the program has stored through an unknown value or a raw address.
    Pointee(Value),
    List(List<'a>),
    /// A map, with the type of its values.
    Map(Option<ResolvedType<'a>>),
    /// `unique_ptr`, `shared_ptr` or `weak_ptr`.
    SmartPointer(SmartPointer),
    /// What smart pointers share.
    ControlBlock {
        owners: u32,
        pointer: Value,
        deleter: Option<Value>,
        at: Position,
    },
    Closure(Closure<'a>),
    /// A function with its first arguments.
    Bound(Value, Vec<Passed>),
    /// A call of a generator function, which has not begun.
    Generator(Closure<'a>, Vec<Passed>),
    PythonClass(&'a PythonClass, Vec<Value>),
    Instance(ObjectId),
    /// The result of `super()`: an instance, and the class after which lookups start.
    Super(ObjectId, ObjectId),
    Module,
    /// Something of the standard library, whose state is in its fields.
    StdObject(StdObject),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StdObject {
    Thread,
    /// A thread whose end waits for it.
    Future,
    Pool,
    Lock,
    Guard,
    Event,
    Semaphore,
    ExitStack,
}

#[derive(Clone)]
pub struct List<'a> {
    /// The first items. The length may be greater.
    pub items: Vec<Cell>,
    pub length: Cell,
    /// What the other items hold, if that is known.
    pub fill: Option<Value>,
    pub element: Option<ResolvedType<'a>>,
    /// It is a C++ initializer that has no type yet.
    pub is_braces: bool,
}

#[derive(Clone, Default)]
pub struct SmartPointer {
    pub share: Option<ObjectId>,
    pub deleter: Option<Value>,
    pub is_weak: bool,
}

#[derive(Clone)]
pub struct Closure<'a> {
    pub function: &'a Function,
    pub captured: Vec<Local>,
    pub binding: Binding,
    /// The Python class that it was defined in.
    pub class: Option<ObjectId>,
}

/// What a Python function gets first when it is looked up on an instance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Instance,
    Class,
    Nothing,
    Property,
}

#[derive(Default)]
pub struct Heap<'a> {
    slots: Vec<Slot>,
    objects: Vec<Object<'a>>,
    pointees: HashMap<Value, ObjectId>,
    /// Unknown values that were copied before anything showed them to be structures.
    copied: HashSet<Value>,
    /// A log of every write, so that a loop which is cut short can havoc what it changes.
    writes: Vec<Cell>,
    /// The first field or item that held each handle.
    pub holders: HashMap<u64, Cell>,
    pub guesses: Guesses,
    /// Work that no step of the program counts, such as going over a list. It counts towards the
    /// bound.
    pub extra_steps: usize,
}

impl Value {
    /// A value that is the same for every pointer into one allocation.
    pub fn identity(&self) -> Self {
        match *self {
            Self::Address(Address { base, .. }) => Self::Address(Address::at(base, None)),
            _ => self.clone(),
        }
    }

    pub fn int(&self) -> Option<i64> {
        if let Self::Int(value) = *self { Some(value) } else { None }
    }

    pub fn object(&self) -> Option<ObjectId> {
        if let Self::Object(id) = *self { Some(id) } else { None }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_) | Self::Named(_))
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Int(value.into())
    }
}

impl Address {
    pub fn at(base: u64, stride: Option<u8>) -> Self {
        Self { base, offset: Some(0), stride }
    }
}

impl<'a> Index<ObjectId> for Heap<'a> {
    type Output = Object<'a>;

    fn index(&self, id: ObjectId) -> &Object<'a> {
        &self.objects[id.0]
    }
}

impl IndexMut<ObjectId> for Heap<'_> {
    fn index_mut(&mut self, id: ObjectId) -> &mut Self::Output {
        &mut self.objects[id.0]
    }
}

impl<'a> Heap<'a> {
    pub fn size(&self) -> usize {
        self.slots.len() + 4 * self.objects.len() + self.extra_steps / 8
    }

    pub fn unknown(&mut self) -> Value {
        self.guesses.lost()
    }

    pub fn cell(&mut self, value: Value, location: Location) -> Cell {
        self.typed_cell(value, location, Layout::default())
    }

    pub fn typed_cell(&mut self, value: Value, location: Location, layout: Layout) -> Cell {
        self.slots.push(Slot { value: Value::None, location, layout });
        let cell = Cell(self.slots.len() - 1);
        self.store(cell, value);
        cell
    }

    pub fn get(&self, cell: Cell) -> Value {
        self.slots[cell.0].value.clone()
    }

    pub fn layout(&self, cell: Cell) -> Layout {
        self.slots[cell.0].layout
    }

    pub fn set(&mut self, cell: Cell, value: Value) {
        self.writes.push(cell);
        self.store(cell, value);
    }

    pub fn write_count(&self) -> usize {
        self.writes.len()
    }

    /// The cells that these writes changed, by their numbers in [`write_count`](Self::write_count).
    pub fn written(&self, writes: Range<usize>) -> Vec<Cell> {
        self.writes[writes].to_vec()
    }

    /// Stores an object without naming it after this cell.
    pub fn lend(&mut self, cell: Cell, id: ObjectId) {
        self.slots[cell.0].value = Value::Object(id);
    }

    fn store(&mut self, cell: Cell, value: Value) {
        let is_named =
            !matches!(self.slots[cell.0].location, Location::Nowhere | Location::Memory(_));
        match value {
            Value::Object(id) => _ = self[id].location.get_or_insert(cell),
            Value::Unknown(symbol) if is_named => _ = self.guesses.home(symbol).get_or_insert(cell),
            Value::Address(Address { base, .. })
                if matches!(self.slots[cell.0].location, Location::Part(..)) =>
            {
                self.holders.entry(base).or_insert(cell);
            }
            _ => {}
        }
        let slot = &mut self.slots[cell.0];
        slot.value = slot.layout.convert(value);
    }

    /// Forgets a number or a text, since something out of sight may have changed it. Handles and
    /// objects stay.
    pub fn havoc(&mut self, cell: Cell) {
        let is_plain = matches!(self.get(cell), Value::Int(_) | Value::Text(_) | Value::None);
        if is_plain && !self.layout(cell).is_const {
            self.slots[cell.0].value = self.unknown();
        }
        if let Location::Part(list, _) = self.slots[cell.0].location {
            self.set_fill(list, None);
        }
    }

    pub fn object(&mut self, kind: Kind<'a>) -> ObjectId {
        let parts = BTreeMap::new();
        self.objects.push(Object {
            kind,
            parts,
            location: None,
            is_open: false,
            lifetime: Lifetime::Live,
            made_at: None,
        });
        ObjectId(self.objects.len() - 1)
    }

    pub fn kind(&self, value: &Value) -> Option<&Kind<'a>> {
        value.object().map(|id| &self[id].kind)
    }

    pub fn field(&self, id: ObjectId, name: &str) -> Option<Cell> {
        self[id].parts.get(&Key::Field(name.into())).copied()
    }

    pub fn field_value(&self, id: ObjectId, name: &str) -> Option<Value> {
        self.field(id, name).map(|cell| self.get(cell))
    }

    pub fn set_field(&mut self, id: ObjectId, name: &str, value: Value) {
        let cell = self.part(id, Key::Field(name.into()));
        self.set(cell, value);
    }

    /// The cell of a field or an item. One that did not exist is made, with an unknown value.
    pub fn part(&mut self, id: ObjectId, key: Key) -> Cell {
        if let Some(&cell) = self[id].parts.get(&key) {
            return cell;
        }
        // Under an unknown index it may be any of the others.
        let is_outside = !matches!(key, Key::Item(Value::Unknown(_)))
            && match &self[id].kind {
                Kind::Pointee(value) => self.guesses.is_outside(value),
                Kind::Instance(_) => self[id].is_open,
                _ => false,
            };
        let value = if is_outside { self.guesses.outside() } else { self.unknown() };
        let cell = self.cell(value, Location::Part(id, key.clone()));
        self[id].parts.insert(key, cell);
        cell
    }

    pub fn pointee(&mut self, value: &Value) -> ObjectId {
        self.known_pointee(value).unwrap_or_else(|| {
            let id = self.object(Kind::Pointee(value.identity()));
            self.pointees.insert(value.identity(), id);
            id
        })
    }

    pub fn known_pointee(&self, value: &Value) -> Option<ObjectId> {
        self.pointees.get(&value.identity()).copied()
    }

    /// Copies an unknown value. If it has been given fields it is a structure, whose copy has
    /// fields of its own.
    pub fn copy_of_unknown(&mut self, value: Value) -> Value {
        let first = self.known_pointee(&value).and_then(|id| self[id].parts.keys().next());
        if matches!(first, Some(Key::Field(_))) {
            return self.copy_of_structure(&value);
        }
        self.copied.insert(value.clone());
        value
    }

    /// Separates the variable from its copies, before one of its fields is changed.
    pub fn unshare(&mut self, cell: Cell) -> Value {
        let value = self.get(cell);
        if self.copied.contains(&value) {
            self.slots[cell.0].value = self.copy_of_structure(&value);
        }
        self.get(cell)
    }

    fn copy_of_structure(&mut self, value: &Value) -> Value {
        let fields = self.known_pointee(value).map(|id| self[id].parts.clone()).unwrap_or_default();
        let copy =
            if self.guesses.is_outside(value) { self.guesses.outside() } else { self.unknown() };
        let id = self.pointee(&copy);
        for (key, field) in fields {
            let cell = self.part(id, key);
            self.set(cell, self.get(field));
        }
        copy
    }

    /// Every cell of an object.
    pub fn cells(&mut self, id: ObjectId) -> Vec<Cell> {
        let mut cells: Vec<_> = self[id].parts.values().copied().collect();
        match &self[id].kind {
            Kind::List(list) => cells.extend(list.items.iter().chain([&list.length])),
            Kind::Closure(it) => cells.extend(it.captured.iter().map(|local| local.cell)),
            _ => {}
        }
        self.extra_steps += cells.len();
        cells
    }

    /// The values that an object holds outside its cells.
    pub fn held(&self, id: ObjectId) -> Vec<Value> {
        let passed = |all: &[Passed]| all.iter().map(|it| it.value.clone()).collect::<Vec<_>>();
        match &self[id].kind {
            Kind::SmartPointer(smart) => smart.share.map(Value::Object).into_iter().collect(),
            Kind::ControlBlock { pointer, .. } => vec![pointer.clone()],
            Kind::Bound(function, first) => [passed(first), vec![function.clone()]].concat(),
            Kind::Generator(_, arguments) => passed(arguments),
            Kind::Instance(class) => vec![Value::Object(*class)],
            _ => Vec::new(),
        }
    }

    /// The cells from this one out to the variable that holds it.
    fn locations(&self, cell: Cell) -> impl Iterator<Item = &Location> {
        const DEEPEST: usize = 4;
        let outer = |location: &&Location| match location {
            Location::Part(id, _) => self[*id].location.map(|cell| &self.slots[cell.0].location),
            _ => None,
        };
        std::iter::successors(Some(&self.slots[cell.0].location), outer).take(DEEPEST)
    }

    /// Whether the cell surely lies in ordinary host memory.
    pub fn is_local(&self, cell: Cell) -> bool {
        self.locations(cell).all(|location| match location {
            Location::Outside(_) | Location::Memory(_) => false,
            Location::Part(id, _) => !matches!(self[*id].kind, Kind::Pointee(_)),
            Location::Variable(_) | Location::Nowhere => true,
        })
    }

    pub fn is_variable(&self, cell: Cell) -> bool {
        matches!(self.slots[cell.0].location, Location::Variable(_))
    }

    pub fn pointer_to(&self, cell: Cell) -> Value {
        match self.slots[cell.0].location {
            Location::Memory(address) => Value::Address(address),
            _ => Value::Pointer(cell),
        }
    }

    pub fn is_local_object(&self, id: ObjectId) -> bool {
        self[id].location.is_none_or(|cell| self.is_local(cell))
    }

    /// The variable in which an unknown value was first stored.
    pub fn home_of(&mut self, value: &Value) -> Option<Cell> {
        if let Value::Unknown(symbol) = *value { *self.guesses.home(symbol) } else { None }
    }

    /// The name of a cell for messages, such as `front.streams[1]`.
    pub fn label(&self, cell: Cell) -> Option<String> {
        let mut label = String::new();
        for location in self.locations(cell) {
            match location {
                Location::Variable(name) | Location::Outside(name) => label.insert_str(0, name),
                Location::Part(_, Key::Field(name)) => label.insert_str(0, &format!(".{name}")),
                Location::Part(_, Key::Item(Value::Int(at))) => {
                    label.insert_str(0, &format!("[{at}]"))
                }
                Location::Part(..) | Location::Memory(_) | Location::Nowhere => break,
            }
        }
        let label = label.trim_start_matches('.');
        (!label.is_empty() && !label.starts_with('[')).then(|| label.to_owned())
    }
}
