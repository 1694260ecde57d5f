//! The one tree that C, C++ and Python are all turned into.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::branches::Branches;
use super::texts::Position;

pub type Name = Rc<str>;

/// Deeper syntax counts as unknown, so that no input can exhaust the stack.
pub const DEEPEST_SYNTAX: usize = 120;

pub struct Expression {
    pub at: Position,
    pub form: Form,
}

type Operand = Box<Expression>;

pub enum Form {
    /// Something that we do not compute. Its parts are still evaluated.
    Unknown(Vec<Expression>),
    /// Stands for arguments that were left out.
    Ellipsis,
    Int(i64),
    Bool(bool),
    Null,
    Text(Name),
    Name(Name),
    /// `scope::name`, with only the innermost scope.
    Scoped(Name, Name),
    Member(Operand, Name),
    Index(Operand, Operand),
    Slice(Operand, Option<Operand>, Option<Operand>),
    Call(Box<Call>),
    Not(Operand),
    Binary(Operator, Operand, Operand),
    And(Operand, Operand),
    Or(Operand, Operand),
    Choice(Operand, Operand, Operand),
    Assign(Operand, Option<Operator>, Operand),
    /// `x++` and `x--`
    PostStep(Operand, i64),
    AddressOf(Operand),
    Dereference(Operand),
    Cast(Box<Type>, Operand),
    SizeOfType(Box<Type>),
    SizeOf(Operand),
    /// Braces in C++; a list, tuple or set in Python.
    List(Vec<Argument>),
    /// Braces in which an item says where it goes, as in `{ [KIND] = value }`.
    Designated(Vec<(Option<Expression>, Expression)>),
    Dictionary(Vec<(Expression, Expression)>),
    Function(Box<Function>),
    Class(Box<PythonClass>),
    Decorated(Vec<Expression>, Operand),
    New(Box<Type>, Vec<Argument>),
    Delete(Operand),
    /// A block whose value is that of its last statement.
    Block(Vec<Statement>),
    Yield(Operand),
    /// An import, by its index in [`Program::imports`](super::program::Program::imports).
    Import(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Equal,
    Less,
    Greater,
    In,
    /// An operator that gives no integer, such as Python's `/`.
    Other,
}

pub struct Call {
    pub callee: Expression,
    /// The callee read as a type, with its template arguments.
    pub as_type: Option<Type>,
    pub arguments: Vec<Argument>,
    /// The variable that keeps the result, as it is written.
    pub receiver: Option<Name>,
    /// The pyACL function that the text names, for when we have not seen its alias assigned.
    pub vendor_path: Option<Name>,
}

pub struct Argument {
    pub name: Option<Name>,
    pub value: Expression,
    /// `*list`, `**dictionary` or `pack...`
    pub is_spread: bool,
}

#[derive(Default)]
pub struct Type {
    /// The name, without its namespace.
    pub name: Name,
    pub is_std: bool,
    /// Its outermost length is that of a `std::array`.
    pub is_std_array: bool,
    pub is_const: bool,
    pub arguments: Vec<Type>,
    pub pointers: u8,
    pub reference: Option<Reference>,
    /// An array's lengths, outermost first.
    pub lengths: Vec<Option<Expression>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reference {
    Lvalue,
    Rvalue,
}

pub enum Statement {
    Evaluate(Expression),
    Declare(Box<Variable>),
    /// `auto [a, b] = value`
    Unpack(Vec<Name>, Expression),
    Block(Vec<Statement>),
    If(Box<If>),
    Loop(Box<Loop>),
    ForEach(Box<ForEach>),
    Switch(Box<Switch>),
    Try(Box<Try>),
    With(Box<With>),
    Return(Option<Expression>),
    Throw(Option<Expression>),
    Break,
    Continue,
    Goto(Name),
    Label(Name),
    /// `from module import *`
    ImportAll(Expression),
    /// An ellipsis.
    Elided,
}

pub struct Variable {
    pub name: Name,
    pub at: Position,
    pub kind: Type,
    pub initial: Initial,
    pub is_static: bool,
}

pub enum Initial {
    Nothing,
    Value(Expression),
    Arguments(Vec<Argument>),
}

pub struct If {
    pub condition: Expression,
    pub then: Vec<Statement>,
    pub otherwise: Vec<Statement>,
    pub branches: Branches,
}

pub struct Loop {
    pub at: Position,
    pub condition: Expression,
    pub tests_first: bool,
    pub step: Option<Expression>,
    pub body: Vec<Statement>,
    /// The `else` block of a Python loop.
    pub afterwards: Vec<Statement>,
}

pub struct ForEach {
    pub target: Pattern,
    pub items: Expression,
    pub body: Vec<Statement>,
    pub afterwards: Vec<Statement>,
}

pub enum Pattern {
    Declared(Name, Type),
    Unpacked(Vec<Name>),
    Assigned(Expression),
}

pub struct Switch {
    pub value: Expression,
    /// Each case's value, or none for the default, and its first statement in `body`.
    pub cases: Vec<(Option<Expression>, usize)>,
    pub body: Vec<Statement>,
}

#[derive(Default)]
pub struct Try {
    pub body: Vec<Statement>,
    pub handlers: Vec<Handler>,
    pub otherwise: Vec<Statement>,
    pub finally: Vec<Statement>,
}

pub struct Handler {
    /// The exception types that it names. With none it takes all.
    pub catches: Vec<Name>,
    pub body: Vec<Statement>,
}

pub struct With {
    pub manager: Expression,
    pub target: Option<Pattern>,
    pub body: Vec<Statement>,
}

#[derive(Default)]
pub struct Function {
    pub name: Name,
    /// Its class or namespace.
    pub owner: Option<Name>,
    pub at: Position,
    pub parameters: Vec<Parameter>,
    pub returns: Type,
    /// A constructor's `: member(value)`.
    pub initializers: Vec<(Name, Vec<Argument>)>,
    /// This is `None` if the function is only declared, or deleted.
    pub body: Option<Vec<Statement>>,
    pub captures: Captures,
    /// The names that a Python function assigns.
    pub locals: Vec<Name>,
    pub is_generator: bool,
    pub mentions: Mentions,
}

#[derive(Default)]
pub struct Parameter {
    pub name: Name,
    pub kind: Type,
    pub default: Option<Expression>,
    pub variadic: Option<Variadic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variadic {
    Positional,
    Named,
}

/// What a lambda copies. All else is shared with the function that made it.
#[derive(Default)]
pub struct Captures {
    pub copies_by_default: bool,
    /// It can use the object of the method that made it.
    pub has_this: bool,
    pub shared: Vec<Name>,
    pub copied: Vec<(Name, Expression)>,
}

/// What a stretch of code refers to.
#[derive(Clone, Default)]
pub struct Mentions {
    pub names: BTreeSet<Name>,
    pub has_vendor_call: bool,
}

/// A C++ class.
pub struct Class {
    pub name: Name,
    pub at: Position,
    pub bases: Vec<Name>,
    pub fields: Vec<Variable>,
}

/// A Python class.
pub struct PythonClass {
    pub bases: Vec<Expression>,
    pub body: Function,
    /// The annotated names in order, which are the fields of a data class.
    pub annotated: Vec<Name>,
}

impl Expression {
    pub fn new(at: Position, form: Form) -> Self {
        Self { at, form }
    }

    pub fn call(callee: Self, arguments: Vec<Argument>) -> Self {
        let call = Call { callee, as_type: None, arguments, receiver: None, vendor_path: None };
        Self::new(call.callee.at, Form::Call(Box::new(call)))
    }

    /// An operator as both languages spell it. `!=`, `<=` and `>=` become negations.
    pub fn binary(at: Position, sign: &str, left: Self, right: Self) -> Self {
        let (left, right) = (Box::new(left), Box::new(right));
        let negated = match sign {
            "&&" | "and" => return Self::new(at, Form::And(left, right)),
            "||" | "or" => return Self::new(at, Form::Or(left, right)),
            "!=" | "not_eq" | "is not" => Operator::Equal,
            "<=" => Operator::Greater,
            ">=" => Operator::Less,
            "not in" => Operator::In,
            _ => return Self::new(at, Form::Binary(Operator::spelled(sign), left, right)),
        };
        Self::new(at, Form::Not(Box::new(Self::new(at, Form::Binary(negated, left, right)))))
    }

    pub fn unary(at: Position, sign: &str, operand: Self) -> Self {
        let constant = |value| Self::new(at, Form::Int(value));
        match (sign, &operand.form) {
            ("-", Form::Int(value)) => constant(value.wrapping_neg()),
            ("-", _) => Self::binary(at, "-", constant(0), operand),
            ("~" | "compl", _) => Self::binary(at, "^", constant(-1), operand),
            ("!" | "not", _) => Self::new(at, Form::Not(Box::new(operand))),
            _ => operand,
        }
    }

    /// Its last word, if it is a name.
    pub fn name(&self) -> Option<&Name> {
        match &self.form {
            Form::Name(name) | Form::Scoped(_, name) | Form::Member(_, name) => Some(name),
            _ => None,
        }
    }

    /// Notes that `name` keeps the result, if this is a call.
    pub fn kept_in(mut self, name: &str) -> Self {
        let mut inner = &mut self;
        loop {
            match &mut inner.form {
                Form::Cast(_, operand) => inner = operand,
                Form::Call(call) => break call.receiver = Some(name.into()),
                _ => break,
            }
        }
        self
    }
}

impl From<Expression> for Argument {
    fn from(value: Expression) -> Self {
        Self { name: None, value, is_spread: false }
    }
}

impl Operator {
    pub fn spelled(sign: &str) -> Self {
        match sign {
            "+" => Self::Add,
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            "%" => Self::Remainder,
            "**" => Self::Power,
            "<<" => Self::ShiftLeft,
            ">>" => Self::ShiftRight,
            "&" => Self::BitAnd,
            "|" => Self::BitOr,
            "^" => Self::BitXor,
            "==" | "is" => Self::Equal,
            "<" => Self::Less,
            ">" => Self::Greater,
            "in" => Self::In,
            _ => Self::Other,
        }
    }

    /// `None` where the result is undefined or no integer.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        let small = || u32::try_from(right).ok();
        match self {
            Self::Add => Some(left.wrapping_add(right)),
            Self::Subtract => Some(left.wrapping_sub(right)),
            Self::Multiply => Some(left.wrapping_mul(right)),
            Self::Divide => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
            Self::Power => left.checked_pow(small()?),
            Self::ShiftLeft => left.checked_shl(small()?),
            Self::ShiftRight => left.checked_shr(small()?),
            Self::BitAnd => Some(left & right),
            Self::BitOr => Some(left | right),
            Self::BitXor => Some(left ^ right),
            Self::Equal => Some((left == right).into()),
            Self::Less => Some((left < right).into()),
            Self::Greater => Some((left > right).into()),
            Self::In | Self::Other => None,
        }
    }
}

impl Mentions {
    pub fn absorb(&mut self, inner: &Self) {
        self.names.extend(inner.names.iter().cloned());
        self.has_vendor_call |= inner.has_vendor_call;
    }
}

/// The value of an integer literal of either language, without its sign or suffix.
pub fn integer(literal: &str) -> Option<i64> {
    let digits: String = literal.to_ascii_lowercase().replace(['\'', '_'], "");
    let digits = digits.trim_end_matches(['u', 'l', 'z']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', b'o', ..] => (&digits[2..], 8),
        [b'0', _, ..] => (&digits[1..], 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
}

/// Whether `word` is in `list`, whose words are parted by spaces.
pub fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
