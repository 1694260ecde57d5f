//! What the interpreter and its libraries share: the syntax, the values and the machine.

pub(crate) use crate::machine::heap::{
    Address, Binding, Cell, Closure, Heap, Key, Kind, Lifetime, Location, MOST_ITEMS, ObjectId,
    SmartPointer, StdObject, Value,
};
pub(crate) use crate::machine::types::{Layout, ResolvedType};
pub(crate) use crate::machine::{
    Access, CallSite, Flow, Frame, Jump, LibraryCall, Local, Machine, Operand, Passed, Pending,
    Stage, World,
};
pub(crate) use crate::program::Program;
pub(crate) use crate::syntax::{
    Class, Expression, Form, Function, Initial, Name, Operator, Parameter, Pattern, PythonClass,
    Reference, Statement, Type, Variable,
};
pub(crate) use crate::texts::{FileId, Position};
